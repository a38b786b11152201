/* The standard library by name, for code whose path does not say where it is from. */
#pragma once

#include "base/span.h"

/* True for a top-level module or package that some supported CPython has as Python files. */
bool standard_library_has(struct span name);
