#include "tui/views/source_index.h"

#include "base/text.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    PANEL_FROM_WIDTH = 190,
    PANEL_WIDTH = 36,
    FUNCTIONS_FROM_ROWS = 10,
};

void source_index_refresh(struct source_index *index, struct screen *screen)
{
    table_query(&index->files, screen->profile, &screen->query, TABLE_FILES);
    table_query(&index->functions, screen->profile, &screen->query, TABLE_FUNCTIONS);
    size_t kept = 0;
    for (size_t i = 0; i < index->files.count; i++) {
        struct row *file = index->files.rows[i];
        if (file->place.kind == FRAME_PYTHON &&
            (file->place.yours || file->active || screen->query.scope == SCOPE_ALL))
            index->files.rows[kept++] = file;
    }
    index->files.count = kept;
}

void source_index_free(struct source_index *index)
{
    table_free(&index->files);
    table_free(&index->functions);
    free(index->links.items);
}

/* The count of files when the open one has no cost. */
static size_t position(const struct source_index *index)
{
    size_t at = 0;
    while (at < index->files.count && index->files.rows[at]->id != index->file_id)
        at++;
    return at;
}

uint32_t source_index_neighbour(const struct source_index *index, int direction)
{
    size_t count = index->files.count, at = position(index);
    if (count == 0)
        return 0;
    return index->files.rows[at == count ? 0 : (at + count + (size_t)direction) % count]->id;
}

static double share(const struct table *table, const struct row *row)
{
    return 100 * table_time_share(table, row);
}

static void draw_entry(struct pen *pen, enum style style, const char *name, double percent,
                       bool in_panel)
{
    if (in_panel) {
        pen_format(pen, STYLE_PYTHON, " %3.0f%% ", percent);
        pen_fit_tail(pen, style, name);
    } else if (text_width(span_of(name)) + 7 <= pen_room(pen) || style == STYLE_HEADING_SORTED) {
        pen_format(pen, style, " %s %.0f%% ", name, percent);
    } else {
        pen_fit(pen, STYLE_FAINT, " …");
        pen_take(pen, pen_room(pen));
    }
}

/* Notes that what `pen` has drawn since `start` leads to `place`. */
static void add_link(struct source_index *index, const struct pen *pen, int start,
                     struct place place)
{
    ARRAY_PUSH(index->links, (struct source_link){{pen->y, start, 1, pen->x - start}, place});
}

struct place source_index_place_at(const struct source_index *index, int y, int x)
{
    for (size_t i = 0; i < index->links.count; i++)
        if (area_contains(index->links.items[i].area, y, x))
            return index->links.items[i].place;
    return (struct place){0};
}

/* `area` is one row for a strip, or has a row for each entry. */
static void draw_files(struct source_index *index, struct screen *screen, struct area area,
                       bool in_panel)
{
    struct pen pen = pen_at(&screen->theme, area, 0);
    size_t open = position(index), before = in_panel ? (size_t)area.height / 2 : 1;
    size_t first = open < index->files.count && open > before ? open - before : 0;
    int row = 1;
    pen_text(&pen, in_panel ? STYLE_STRONG : STYLE_FAINT, first > 0 ? " Files … " : " Files ");
    if (open == index->files.count && index->file_id) {
        struct place place = profile_file(screen->profile, index->file_id);
        pen = in_panel ? pen_at(&screen->theme, area, row++) : pen;
        draw_entry(&pen, STYLE_HEADING_SORTED, catalog_name(&screen->catalog, place), 0, in_panel);
    }
    for (size_t i = first; i < index->files.count; i++) {
        const struct row *file = index->files.rows[i];
        pen = in_panel ? pen_at(&screen->theme, area, row++) : pen;
        if (pen_room(&pen) == 0)
            return;
        int start = pen.x;
        draw_entry(&pen, i == open ? STYLE_HEADING_SORTED : STYLE_PLAIN,
                   catalog_name(&screen->catalog, file->place), share(&index->files, file),
                   in_panel);
        add_link(index, &pen, start, file->place);
    }
}

static void draw_functions(struct source_index *index, struct screen *screen, struct area area,
                           bool in_panel)
{
    struct pen pen = pen_at(&screen->theme, area, 0);
    pen_text(&pen, in_panel ? STYLE_STRONG : STYLE_FAINT, " Functions ");
    int row = 1;
    for (size_t i = 0; i < index->functions.count; i++) {
        const struct row *function = index->functions.rows[i];
        if (function->place.file_id != index->file_id)
            continue;
        pen = in_panel ? pen_at(&screen->theme, area, row++) : pen;
        if (pen_room(&pen) == 0)
            return;
        int start = pen.x;
        draw_entry(&pen, STYLE_PLAIN, catalog_function(&screen->catalog, function->place).text,
                   share(&index->functions, function), in_panel);
        add_link(index, &pen, start, function->place);
    }
}

void source_index_draw(struct source_index *index, struct screen *screen, struct area *area)
{
    index->links.count = 0;
    if (area->width < PANEL_FROM_WIDTH) {
        draw_files(index, screen, area_take_top(area, area->height > 3), false);
        draw_functions(index, screen, area_take_bottom(area, area->height >= FUNCTIONS_FROM_ROWS),
                       false);
        return;
    }
    area->width -= PANEL_WIDTH + 1;
    struct area panel = {area->y, area->x + area->width, area->height, PANEL_WIDTH};
    for (int row = 0; row < panel.height; row++) {
        struct pen pen = pen_at(&screen->theme, panel, row);
        pen_text(&pen, STYLE_FAINT, "│");
    }
    panel.x++;
    int file_rows = (int)MIN(index->files.count + 2, (size_t)panel.height / 2);
    draw_files(index, screen, area_take_top(&panel, file_rows), true);
    area_take_top(&panel, 1);
    draw_functions(index, screen, panel, true);
}
