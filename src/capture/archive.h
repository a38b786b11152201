/* One member of a zip archive, as zipimport reads them: stored or deflated, perhaps behind a #!
 * line. */
#pragma once

#include "base/buffer.h"

/* Appends the member to `out`. False if it is absent, damaged or larger than `limit`. */
bool archive_read(int fd, size_t file_size, const char *name, size_t limit, struct buffer *out);
