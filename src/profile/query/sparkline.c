#include "profile/query/sparkline.h"

#include <math.h>
#include <string.h>

#define LEVELS 8

static const char *const bars[2][LEVELS] = {
    {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
    {"_", ".", ":", "-", "=", "+", "*", "#"},
};

void sparkline_write(char *out, const float *values, size_t count, double low, double high,
                     bool ascii)
{
    *out = 0;
    for (size_t i = 0; i < count; i++) {
        double share = high > low ? (values[i] - low) / (high - low) : 0;
        out = stpcpy(out, bars[ascii][lround(fmin(fmax(share, 0), 1) * (LEVELS - 1))]);
    }
}

void sparkline_from_zero(char *out, const float *values, size_t count, bool ascii)
{
    double high = 0;
    for (size_t i = 0; i < count; i++)
        high = fmax(high, values[i]);
    sparkline_write(out, values, count, 0, high, ascii);
}
