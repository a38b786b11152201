/* The call tree as a flame graph that hangs from its root. */
#include "profile/query/flame.h"
#include "base/text.h"
#include "tui/items.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

struct flame_page {
    struct flame flame;
    enum flame_weight weight;
    /* Stacks. `followed` counts once the user has moved. */
    uint32_t zoom, followed;
    bool moved, folded;
    ARRAY(uint32_t) earlier_zooms;
    uint32_t selected;
    /* The level in the first row, and where the graph was last drawn. */
    int top;
    struct area area;
};

static const struct {
    const char *name;
    unsigned needs;
} weights[] = {
    [FLAME_CPU] = {"CPU time", MEASURED_TIME},
    [FLAME_WALL] = {"wall time", MEASURED_TIME},
    [FLAME_LIVE] = {"live memory", MEASURED_MEMORY},
    [FLAME_ALLOC] = {"bytes allocated", MEASURED_MEMORY},
    [FLAME_GPU] = {"GPU time", MEASURED_GPU},
    [FLAME_RESIDENT] = {"resident memory", MEASURED_RESIDENT},
    [FLAME_AT_PEAK] = {"resident memory at the peak", MEASURED_RESIDENT},
};

static const struct flame_node *node_at(const struct flame_page *state, uint32_t index)
{
    return &state->flame.nodes.items[index];
}

static bool is_empty(const struct flame_page *state)
{
    return state->flame.nodes.count == 0 || node_at(state, 0)->total <= 0;
}

static int level_of(const struct flame_page *state, uint32_t index)
{
    return (int)(node_at(state, index)->depth - node_at(state, 0)->depth);
}

static uint32_t widest_child(const struct flame_page *state, uint32_t index)
{
    uint32_t best = node_at(state, index)->first_child;
    for (uint32_t child = best; child; child = node_at(state, child)->next_sibling)
        if (node_at(state, child)->total > node_at(state, best)->total)
            best = child;
    return best;
}

/* The deepest of your lines on the widest path, so a framework's levels need not be passed. */
static uint32_t first_selection(const struct flame_page *state)
{
    uint32_t chosen = 0;
    for (uint32_t index = 0; (index = widest_child(state, index));)
        if (node_at(state, index)->place.yours)
            chosen = index;
    return chosen;
}

/* The list holds just the selected frame, for Source, the editor and the drill-down. */
static void select_node(struct screen *screen, struct page *page, uint32_t index)
{
    struct flame_page *state = page->state;
    state->selected = index;
    list_clear(&page->list);
    if (!is_empty(state)) {
        uint32_t line_id = node_at(state, index)->line_id;
        ARRAY_PUSH(page->list.items,
                   line_id ? items_leading_to(screen, line_id, 0) : (struct item){0});
    }
}

static void move_to(struct screen *screen, struct page *page, uint32_t index)
{
    struct flame_page *state = page->state;
    state->moved = true;
    state->followed = node_at(state, index)->stack;
    select_node(screen, page, index);
}

/* The followed frame; when that has become too narrow, its nearest caller. */
static uint32_t find_followed(const struct screen *screen, const struct flame_page *state)
{
    for (uint32_t stack = state->followed; stack;
         stack = flame_parent_stack(screen->profile, stack))
        for (uint32_t i = 0; i < state->flame.nodes.count; i++)
            if (node_at(state, i)->stack == stack)
                return i;
    return 0;
}

static void refresh(struct screen *screen, struct page *page)
{
    struct flame_page *state = page->state;
    (state->folded ? flame_query_folded : flame_query)(&state->flame, screen->profile,
                                                       &screen->query, state->weight, state->zoom,
                                                       1.0 / MAX(1, screen->area.width));
    if (is_empty(state))
        select_node(screen, page, 0);
    else
        select_node(screen, page,
                    state->moved ? find_followed(screen, state) : first_selection(state));
}

static struct area box_of(const struct flame_page *state, uint32_t index)
{
    const struct flame_node *node = node_at(state, index);
    double scale = state->area.width / (double)node_at(state, 0)->total;
    int left = (int)lround((double)node->offset * scale);
    int right = (int)lround((double)(node->offset + node->total) * scale);
    int row = level_of(state, index) - state->top;
    return (struct area){state->area.y + row, state->area.x + left,
                         row >= 0 && row < state->area.height, right - left};
}

static bool matches(struct screen *screen, const struct flame_node *node, const char *needle)
{
    return needle[0] && node->stack && catalog_match(&screen->catalog, node->place, needle);
}

static enum style style_of(struct screen *screen, const struct flame_node *node)
{
    if (matches(screen, node, screen->search.text))
        return STYLE_MATCH;
    if (screen->filter.text[0] && !matches(screen, node, screen->filter.text))
        return STYLE_FAINT;
    if (node->place.kind == FRAME_LABEL)
        return STYLE_FLAME_LABEL;
    enum style style = node->place.yours ? STYLE_FLAME_OWN : STYLE_FLAME_LIBRARY;
    if (node->line_id && node->place.kind != FRAME_PYTHON)
        style = STYLE_FLAME_NATIVE;
    return style + node->depth % 2;
}

static void draw_node(struct screen *screen, const struct flame_page *state, uint32_t index)
{
    const struct flame_node *node = node_at(state, index);
    struct pen pen = pen_at(&screen->theme, box_of(state, index), 0);
    if (pen_room(&pen) == 0)
        return;
    enum style style = index == state->selected ? STYLE_FLAME_SELECTED : style_of(screen, node);
    pen_clear(&pen, style);
    pen_text(&pen, style, "▏");
    if (pen_room(&pen) < 2)
        return;
    if (!node->stack) {
        pen_text(&pen, style, "all");
    } else if (node->place.kind == FRAME_NATIVE) {
        pen_format(&pen, style, "[%s]", catalog_function(&screen->catalog, node->place).text);
    } else {
        pen_fit(&pen, style, catalog_function(&screen->catalog, node->place).text);
        int room = pen_room(&pen) - 1;
        if (catalog_where_least_width(&screen->catalog, node->place) <= room)
            pen_format(&pen, style, " %s",
                       catalog_where_within(&screen->catalog, node->place, room).text);
    }
}

static struct cell amount(const struct flame_page *state, int64_t weight)
{
    bool bytes = weights[state->weight].needs & (MEASURED_MEMORY | MEASURED_RESIDENT);
    return bytes ? cell_bytes((double)weight, false) : cell_duration(weight);
}

static void draw_legend(const struct flame_page *state, struct pen pen)
{
    pen_clear(&pen, STYLE_HEADING);
    pen_format(&pen, STYLE_HEADING, " By %s: %s%s", weights[state->weight].name,
               amount(state, state->flame.total).text, state->zoom ? ", zoomed" : "");
    if (state->folded)
        pen_text(&pen, STYLE_HEADING, ", folded");
    if (state->top > 0)
        pen_format(&pen, STYLE_HEADING, ", %d above", state->top);
    struct pen key = pen_take_end(&pen, pen_room(&pen) > 38 ? 37 : 0);
    pen_text(&key, STYLE_FLAME_OWN, " your code ");
    pen_text(&key, STYLE_FLAME_LIBRARY, " library ");
    pen_text(&key, STYLE_FLAME_NATIVE, " [native] ");
    pen_text(&key, STYLE_FLAME_LABEL, " label ");
}

static void draw_selection(struct screen *screen, const struct flame_page *state, struct area area)
{
    const struct flame_node *node = node_at(state, state->selected);
    struct pen pen = pen_at(&screen->theme, area, 0);
    pen_format(&pen, STYLE_STRONG, " %s  ", node->stack ? node->place.function : "all");
    pen_field(&pen, "total ", STYLE_PLAIN, "%s (%.0f%%)", amount(state, node->total).text,
              100 * (double)node->total / (double)MAX(1, state->flame.total));
    pen_field(&pen, "own ", STYLE_PLAIN, "%s", amount(state, node->self).text);
    pen = pen_at(&screen->theme, area, 1);
    if (!node->stack)
        return;
    pen_format(&pen, STYLE_ACCENT, " %s  ", catalog_where(&screen->catalog, node->place).text);
    if (node->place.kind == FRAME_PYTHON)
        items_draw_statement(screen, node->place, &pen);
}

static void draw(struct screen *screen, struct page *page, struct area area)
{
    struct flame_page *state = page->state;
    struct pen legend = pen_at(&screen->theme, area_take_top(&area, area.height > 2), 0);
    if (is_empty(state)) {
        bool measured = state->flame.basis.measured & weights[state->weight].needs;
        draw_legend(state, legend);
        items_draw_empty(screen, area,
                         measured ? "Nothing to draw in this window. T shows wall time."
                                  : "This is not measured. P shows CPU time.");
        return;
    }
    draw_selection(screen, state, area_take_bottom(&area, area.height > 6 ? 2 : 0));
    int level = level_of(state, state->selected), margin = area.height / 3;
    int levels = 1;
    for (uint32_t i = 0; i < state->flame.nodes.count; i++)
        levels = MAX(levels, level_of(state, i) + 1);
    state->top = MAX(MIN(state->top, level - margin), level + margin + 1 - area.height);
    state->top = MAX(0, MIN(state->top, levels - area.height));
    state->area = area;
    draw_legend(state, legend);
    for (uint32_t i = 0; i < state->flame.nodes.count; i++)
        draw_node(screen, state, i);
}

/* The nearest frame on the same level to the right, or to the left. */
static uint32_t beside(const struct flame_page *state, int direction)
{
    const struct flame_node *from = node_at(state, state->selected);
    uint32_t best = state->selected;
    int64_t least = INT64_MAX;
    for (uint32_t i = 0; i < state->flame.nodes.count; i++) {
        int64_t distance = (node_at(state, i)->offset - from->offset) * direction;
        if (node_at(state, i)->depth == from->depth && distance > 0 && distance < least) {
            least = distance;
            best = i;
        }
    }
    return best;
}

static uint32_t climb(const struct flame_page *state, long levels)
{
    uint32_t index = state->selected;
    for (; levels > 0 && index; levels--)
        index = node_at(state, index)->parent;
    for (; levels < 0 && widest_child(state, index); levels++)
        index = widest_child(state, index);
    return index;
}

static bool search(struct screen *screen, struct page *page, int offset)
{
    const struct flame_page *state = page->state;
    size_t count = is_empty(state) ? 0 : state->flame.nodes.count;
    for (size_t step = offset != 0; step < count + (offset != 0) && count > 0; step++) {
        uint32_t index = (state->selected + (offset < 0 ? count - step : step)) % count;
        if (matches(screen, node_at(state, index), screen->search.text)) {
            move_to(screen, page, index);
            return true;
        }
    }
    return false;
}

/* Asked for again, it is the next kind. */
static enum flame_weight memory_weight(const struct screen *screen, enum flame_weight former)
{
    if (!(screen->run.measured & MEASURED_RESIDENT))
        return FLAME_LIVE;
    if (former == FLAME_RESIDENT)
        return FLAME_AT_PEAK;
    if (former == FLAME_AT_PEAK && screen->run.measured & MEASURED_MEMORY)
        return FLAME_LIVE;
    return former == FLAME_LIVE || screen_memory_column(screen) == COLUMN_RESIDENT ? FLAME_RESIDENT
                                                                                   : FLAME_LIVE;
}

static bool reweigh(struct screen *screen, struct flame_page *state, enum request request)
{
    if (request >= REQUEST_SORT_CPU && request <= REQUEST_SORT_WALL) {
        const enum flame_weight named[] = {FLAME_CPU, memory_weight(screen, state->weight),
                                           FLAME_WALL};
        state->weight = named[request - REQUEST_SORT_CPU];
    } else if (request == REQUEST_SORT_NEXT || request == REQUEST_SORT_PREVIOUS) {
        size_t step = request == REQUEST_SORT_NEXT ? 1 : COUNT_OF(weights) - 1;
        do
            state->weight = (state->weight + step) % COUNT_OF(weights);
        while (state->weight != FLAME_CPU &&
               !(screen->run.measured & weights[state->weight].needs));
    } else {
        return false;
    }
    return true;
}

static bool zoom(struct screen *screen, struct page *page, enum request request)
{
    struct flame_page *state = page->state;
    if (request == REQUEST_BACK && state->earlier_zooms.count > 0) {
        state->zoom = state->earlier_zooms.items[--state->earlier_zooms.count];
    } else if (request == REQUEST_ENTER && state->selected != 0) {
        move_to(screen, page, state->selected);
        ARRAY_PUSH(state->earlier_zooms, state->zoom);
        state->zoom = state->followed;
    } else {
        return false;
    }
    return true;
}

static bool request(struct screen *screen, struct page *page, enum request request)
{
    struct flame_page *state = page->state;
    state->folded ^= request == REQUEST_FOLD;
    if (request == REQUEST_FOLD || reweigh(screen, state, request) || zoom(screen, page, request)) {
        screen_refresh(screen);
        return true;
    }
    long rows = list_rows_moved(request, state->area.height, state->flame.nodes.count);
    if (is_empty(state))
        return false;
    if (request == REQUEST_LEFT || request == REQUEST_RIGHT)
        move_to(screen, page, beside(state, request == REQUEST_RIGHT ? 1 : -1));
    else if (rows != 0)
        move_to(screen, page, climb(state, -rows));
    else
        return false;
    return true;
}

static bool click(struct screen *screen, struct page *page, int y, int x)
{
    const struct flame_page *state = page->state;
    for (uint32_t i = 0; !is_empty(state) && i < state->flame.nodes.count; i++) {
        if (!area_contains(box_of(state, i), y, x))
            continue;
        if (i == state->selected && state->moved)
            request(screen, page, REQUEST_ENTER);
        else
            move_to(screen, page, i);
        break;
    }
    return true;
}

static void close_page(struct page *page)
{
    struct flame_page *state = page->state;
    flame_free(&state->flame);
    free(state->earlier_zooms.items);
}

const struct view flame_view = {
    .title = "Flame",
    .hints =
        "Enter zoom\tEsc out\tz fold\tP CPU\tT wall\tM memory\t/ search\t" HINT_SOURCE "w window\t"
        "Space pause\t",
    .state_size = sizeof(struct flame_page),
    .refresh = refresh,
    .draw = draw,
    .request = request,
    .click = click,
    .search = search,
    .close = close_page,
};
