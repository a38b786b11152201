/* Telling a call into C from a call to Python code. */
#pragma once

#include "python/reader.h"

/* False for Python functions, methods and classes, and for anything unreadable. */
bool py_callee_is_native(struct py_reader *reader, uintptr_t callee);
