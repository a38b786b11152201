/* Writes a file so that a reader finds its old content or all of the new, never a part. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* False leaves the cause in errno. */
typedef bool output_writer(FILE *out, const void *context);

/* Whether output_file_write could write there. Changes nothing. */
bool output_file_check(const char *path, struct error *error);

/* Replaces `path` atomically, keeping its links and mode; a device or a pipe is written in place.
 */
bool output_file_write(const char *path, output_writer *writer, const void *context,
                       struct error *error);
