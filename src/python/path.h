/* Following a path of names from an object, as "request.url_rule.rule". */
#pragma once

#include <stdatomic.h>

#include "python/object.h"

/* Where each step of each path was last found. They only save time: each use checks the name. Any
 * threads may share them. Start with them zeroed. */
struct py_hints {
    _Atomic uint16_t places[1024];
};

/* A step is a key of a dict, a digit for a tuple, and otherwise an attribute in the object's own
 * dict or slots. A NULL path leads to the object itself. 0 if a step leads nowhere. */
uintptr_t py_path(struct py_reader *reader, struct py_hints *hints, uintptr_t object,
                  const char *path);
