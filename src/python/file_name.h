/* Turns a code object's file name into an absolute path, or a name in angle brackets.
 *
 * Context: anywhere but a signal handler. */
#pragma once

#include <limits.h>

#include "base/span.h"

#define FILE_NAME_SIZE (2 * PATH_MAX + 4)

/* A relative name is tried from `first_directory`, where the program started, then from the current
 * one. The result may point into `name` or `buffer`. */
struct span file_name_resolve(struct span name, const char *first_directory,
                              char buffer[FILE_NAME_SIZE]);

/* Where another process looks for files. Its directories are as it sees them, under `root`. */
struct file_places {
    const char *root, *first_directory, *directory;
};

struct span file_name_resolve_in(struct span name, struct file_places places,
                                 char buffer[FILE_NAME_SIZE]);
