/* A series over time, in bars of any height. */
#pragma once

#include "tui/pen.h"

struct chart {
    const float *values;
    size_t count;
    /* The values at the bottom and at the top. */
    double low, high;
    enum style style;
};

/* From zero, or from the lowest value if that is negative, to the highest or to `least_high`. */
struct chart chart_of(const float *values, size_t count, double least_high, enum style style);

/* Stretches the series over `width` columns. `level` counts rows from the bottom. */
void chart_draw_row(const struct chart *chart, struct pen *pen, int width, int level, int height);
/* With an axis on the left that names the top and the bottom. */
void chart_draw(const struct chart *chart, const struct theme *theme, struct area area,
                const char *high, const char *low);

#define CHART_AXIS_WIDTH 10
