/* The labels of a text report. */
#pragma once

#include "report/page.h"

/* Writes at most `height` rows, blank ones and titles included, and at most `limit` labels of a
 * kind. One that took less than `least_ns` is only counted. */
void text_labels_write(struct page *page, const struct profile *profile, size_t height,
                       size_t limit, int64_t least_ns);
