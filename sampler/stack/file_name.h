/* Turns a code object's file name into an absolute path, or a name in angle brackets.
 *
 * Context: the sampler thread. */
#pragma once

#include <limits.h>

#include "base/span.h"

#define FILE_NAME_SIZE (2 * PATH_MAX + 4)

/* A relative name is tried from `first_directory`, where the program started, then from the current
 * one. The result may point into `name` or `buffer`. */
struct span file_name_resolve(struct span name, const char *first_directory,
                              char buffer[FILE_NAME_SIZE]);
