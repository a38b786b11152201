/* Telling a call into C from a call to Python code. */
#pragma once

#include "python/call_sites.h"
#include "python/reader.h"

/* False for Python functions, methods and classes, and for anything unreadable. */
bool py_callee_is_native(struct py_reader *reader, uintptr_t callee);

/* The same for the callee of `site`, which may be NULL, in a copy of the frame's value stack. */
bool py_call_is_native(struct py_reader *reader, const struct py_call_site *site,
                       const uintptr_t *values, size_t count);
