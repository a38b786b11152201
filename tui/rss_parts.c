#include "tui/rss_parts.h"

#include "profile/query/resident.h"

enum {
    /* Figures are padded to this, so that the rows break in the same places as they change. */
    FIGURE_WIDTH = 7,
    LEAST_LIST_ROWS = 3,
};

static struct pen next_row(const struct screen *screen, struct area *area)
{
    return pen_at(&screen->theme, area_take_top(area, area->height > LEAST_LIST_ROWS), 0);
}

void rss_parts_draw(const struct screen *screen, struct area *area, const char *label,
                    const struct rss_parts *parts, int64_t total)
{
    struct resident_part named[RESIDENT_MAX_PARTS];
    size_t count = resident_name_parts(screen->profile, parts, total, named);
    struct pen pen = next_row(screen, area);
    pen_format(&pen, STYLE_KEY, " %s ", label);
    pen_format(&pen, STYLE_STRONG, "%*s ", FIGURE_WIDTH, cell_bytes((double)total, false).text);
    int indent = pen.x - area->x;
    for (size_t i = 0; i < count; i++) {
        if (pen_room(&pen) < (int)strlen("+ ") + FIGURE_WIDTH + 1 + (int)strlen(named[i].name)) {
            pen = next_row(screen, area);
            pen_take(&pen, indent);
        }
        pen_text(&pen, STYLE_FAINT, !i ? "= " : named[i].bytes < 0 ? "- " : "+ ");
        int64_t size = named[i].bytes < 0 ? -named[i].bytes : named[i].bytes;
        pen_format(&pen, STYLE_MEMORY, "%*s ", FIGURE_WIDTH, cell_bytes((double)size, false).text);
        pen_format(&pen, STYLE_PLAIN, "%s  ", named[i].name);
    }
}
