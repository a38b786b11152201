/* Telling a call into C from a call to Python code. */
#pragma once

#include "python/call_sites.h"
#include "python/reader.h"

/* Whether the callee of `site`, which may be NULL, is C rather than a Python function, method or
 * class. `values` is a copy of the frame's value stack. */
bool py_call_is_native(struct py_reader *reader, struct py_call_site *site, const uintptr_t *values,
                       size_t count);
