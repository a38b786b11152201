#include "tui/chart.h"

#include <math.h>
#include <sys/param.h>

static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

enum {
    STEPS = COUNT_OF(bars) - 1
};

struct chart chart_of(const float *values, size_t count, double least_high, enum style style)
{
    struct chart chart = {.values = values, .count = count, .high = least_high, .style = style};
    for (size_t i = 0; i < count; i++) {
        chart.low = fmin(chart.low, values[i]);
        chart.high = fmax(chart.high, values[i]);
    }
    return chart;
}

void chart_draw_row(const struct chart *chart, struct pen *pen, int width, int level, int height)
{
    struct pen row = pen_take(pen, width);
    for (int x = 0; x < width && chart->count > 0 && chart->high > chart->low; x++) {
        double value = chart->values[(size_t)x * chart->count / (size_t)width];
        /* One step short of the top, so that it does not run into the row above. */
        long steps =
            lround((value - chart->low) / (chart->high - chart->low) * (height * STEPS - 1));
        steps = MAX(steps, 1) - level * STEPS;
        if (steps > 0)
            pen_repeat(&row, chart->style, bars[MIN(steps, STEPS)], 1);
        else
            pen_take(&row, 1);
    }
}

void chart_draw(const struct chart *chart, const struct theme *theme, struct area area,
                const char *high, const char *low)
{
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(theme, area, row);
        int level = area.height - 1 - row;
        pen_right(&pen, STYLE_FAINT, row == 0 ? high : level == 0 ? low : "", CHART_AXIS_WIDTH - 1);
        pen_text(&pen, STYLE_FAINT, "│");
        chart_draw_row(chart, &pen, pen_room(&pen) - 1, level, area.height);
    }
}
