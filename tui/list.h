/* A view's rows, with a selection that follows its row from one refresh to the next. */
#pragma once

#include "profile/query/table.h"
#include "tui/keys.h"
#include "tui/pen.h"

struct item;
struct screen;

typedef void item_drawer(struct screen *screen, const struct item *item, struct pen *pen);

struct item {
    /* The same for this row in every refresh; 0 for one that cannot be selected. */
    uint64_t key;
    item_drawer *draw;
    /* What a search looks at; without it, the place and its source. */
    const char *text;
    /* Where Enter, Source and the editor go. `place.file` is NULL for nowhere. */
    struct place place;
    uint32_t line_id;
    struct row *row;
    struct table *table;
    /* Bits of enum measured that its table has and this row lacks. */
    unsigned unmeasured;
    /* Its part of the page's subject, from 0 to 1, on a page with `shares`. */
    double share;
    /* For `draw`. */
    const void *data;
};

/* Empty when zeroed. */
struct list {
    ARRAY(struct item) items;
    ARRAY(char *) texts;
    size_t selected, top;
    /* 0 until the user moves; so long, the first row is selected, whichever that is. */
    uint64_t followed;
    /* Shows no selection: moving scrolls, and the top row counts as selected. */
    bool scrolls;
    /* Puts the selection in the middle when it is next drawn. */
    bool centre;
    /* Columns of text scrolled off to the left. */
    int skipped;
    /* Where it was last drawn. */
    struct area area;
};

static inline uint64_t list_key(uint32_t section, uint32_t id)
{
    return (uint64_t)(section + 1) << 32 | id;
}

void list_clear(struct list *list);
void list_free(struct list *list);
/* Takes an allocated text, which lasts until the list is cleared. */
const char *list_keep(struct list *list, char *text);
void list_add_title(struct list *list, const char *text);
void list_add_note(struct list *list, const char *text);
/* Finds the selection again once the rows have been added. */
void list_settle(struct list *list);

/* NULL when nothing is. */
const struct item *list_selected(const struct list *list);
void list_select(struct list *list, size_t index);
void list_move(struct list *list, long rows);
/* How far a request moves among `count` rows, of which `height` are in view; 0 for not at all. */
long list_rows_moved(enum request request, int height, size_t count);
/* False if it is not a request to move. */
bool list_request(struct list *list, enum request request);
/* The selectable row at a point of the screen. */
bool list_find(const struct list *list, int y, int x, size_t *index);

/* Scrolls so that the selection is in `area`; the rows there are `top` to list_end - 1. */
void list_place(struct list *list, struct area area);
size_t list_end(const struct list *list);
