/* Questions to the loader about the libraries of this process.
 *
 * Context: a thread that holds none of the loader's locks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The path of the library that is so many after the first with `part` in its file's name, or NULL.
 * Valid while that stays loaded. */
const char *loaded_library(const char *part, size_t index);

/* The function as the first library defines it, or NULL. It passes over the executable, where
 * dlsym can find a stub that would lead back to a hook. */
void *loaded_definition(const char *name);
