/* A series as one row of text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SPARKLINE_SIZE(count) (3 * (count) + 1)

/* Writes one character a value, as UTF-8, into SPARKLINE_SIZE(count) bytes. Values up to `low` get
 * the lowest bar, and those from `high` the highest. */
void sparkline_write(char *out, const float *values, size_t count, double low, double high,
                     bool ascii);

/* The same from zero to the highest value. */
void sparkline_from_zero(char *out, const float *values, size_t count, bool ascii);
