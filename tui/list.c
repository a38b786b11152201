#include "tui/list.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    SCROLL_MARGIN = 2,
    SIDEWAYS_STEP = 16,
};

void list_clear(struct list *list)
{
    for (size_t i = 0; i < list->texts.count; i++)
        free(list->texts.items[i]);
    list->texts.count = 0;
    list->items.count = 0;
}

void list_free(struct list *list)
{
    list_clear(list);
    free(list->texts.items);
    free(list->items.items);
}

const char *list_keep(struct list *list, char *text)
{
    ARRAY_PUSH(list->texts, text);
    return text;
}

static void draw_title(struct screen *screen, const struct item *item, struct pen *pen)
{
    (void)screen;
    pen_format(pen, STYLE_STRONG, " %s ", item->text);
    pen_repeat(pen, STYLE_FAINT, "─", pen_room(pen) - 1);
}

static void draw_note(struct screen *screen, const struct item *item, struct pen *pen)
{
    (void)screen;
    pen_take(pen, 3);
    pen_fit(pen, STYLE_FAINT, item->text);
}

void list_add_title(struct list *list, const char *text)
{
    ARRAY_PUSH(list->items, (struct item){.draw = draw_title, .text = text});
}

void list_add_note(struct list *list, const char *text)
{
    ARRAY_PUSH(list->items, (struct item){.draw = draw_note, .text = text});
}

static bool selectable(const struct list *list, long index)
{
    return index >= 0 && (size_t)index < list->items.count &&
           (list->scrolls || list->items.items[index].key != 0);
}

/* The first selectable row from `index` on in `direction`, or else the other way. */
static size_t nearest(const struct list *list, long index, long direction)
{
    long count = (long)list->items.count;
    index = MAX(0, MIN(index, count - 1));
    for (int turn = 0; turn < 2; turn++, direction = -direction)
        for (long at = index; at >= 0 && at < count; at += direction)
            if (selectable(list, at))
                return (size_t)at;
    return 0;
}

void list_settle(struct list *list)
{
    for (size_t i = 0; list->followed && i < list->items.count; i++) {
        if (list->items.items[i].key == list->followed) {
            list->selected = i;
            return;
        }
    }
    list->selected = nearest(list, list->followed ? (long)list->selected : 0, 1);
}

const struct item *list_selected(const struct list *list)
{
    return selectable(list, (long)list->selected) ? &list->items.items[list->selected] : NULL;
}

void list_select(struct list *list, size_t index)
{
    list->selected = index;
    if (selectable(list, (long)index))
        list->followed = list->items.items[index].key ?: UINT64_MAX;
}

void list_move(struct list *list, long rows)
{
    long index = (long)list->selected + rows;
    if (list->scrolls)
        index = MIN(index, (long)list->items.count - list->area.height);
    list_select(list, nearest(list, index, rows < 0 ? -1 : 1));
}

long list_rows_moved(enum request request, int height, size_t count)
{
    long page = MAX(1, height - 1), all = (long)count + 1;
    const long rows[REQUEST_COUNT] = {
        [REQUEST_UP] = -1,          [REQUEST_DOWN] = 1,     [REQUEST_PAGE_UP] = -page,
        [REQUEST_PAGE_DOWN] = page, [REQUEST_FIRST] = -all, [REQUEST_LAST] = all,
    };
    return rows[request];
}

bool list_request(struct list *list, enum request request)
{
    long rows = list_rows_moved(request, list->area.height, list->items.count);
    if (request == REQUEST_LEFT)
        list->skipped = MAX(0, list->skipped - SIDEWAYS_STEP);
    else if (request == REQUEST_RIGHT)
        list->skipped = MIN(SOURCE_LINE_COLUMNS, list->skipped + SIDEWAYS_STEP);
    else if (rows != 0)
        list_move(list, rows);
    else
        return false;
    return true;
}

bool list_find(const struct list *list, int y, int x, size_t *index)
{
    *index = list->top + (size_t)(y - list->area.y);
    return !list->scrolls && area_contains(list->area, y, x) && selectable(list, (long)*index);
}

void list_place(struct list *list, struct area area)
{
    long selected = (long)list->selected, top = (long)list->top;
    long margin = MIN(SCROLL_MARGIN, (area.height - 1) / 2);
    if (list->scrolls)
        top = selected;
    else if (list->centre)
        top = selected - area.height / 2;
    else
        top = MAX(MIN(top, selected - margin), selected + margin + 1 - area.height);
    list->top = (size_t)MAX(0, MIN(top, (long)list->items.count - area.height));
    list->centre = false;
    list->area = area;
}

size_t list_end(const struct list *list)
{
    return MIN(list->items.count, list->top + (size_t)list->area.height);
}
