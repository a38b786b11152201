/* What the views share: adding, finding and drawing the rows of the page in front. */
#pragma once

#include "tui/screen.h"

/* Leaves out a row that the filter rejects, and then returns false. */
bool items_add(struct screen *screen, struct item item);
/* A row of `table` whose id is a line id, drawn as its cells, where it is, and its source. */
struct item items_of_line(struct table *table, struct row *row, uint32_t section);
/* A row that leads to a line. */
struct item items_leading_to(const struct screen *screen, uint32_t line_id, uint32_t section);
/* Adds a whole table in the screen's order, reduced if the screen is. */
void items_add_sorted(struct screen *screen, struct table *table,
                      struct item (*item_of)(struct table *, struct row *, uint32_t section));
/* For a page whose state is one table. */
void items_close_table(struct page *page);

bool items_match(struct screen *screen, const struct item *item, const char *needle);
/* Selects the next match, starting `offset` rows from the selection; backwards if negative. */
bool items_search(struct screen *screen, int offset);
bool items_search_list(struct screen *screen, int offset);

void items_draw(struct screen *screen, struct area area);
/* The parts of a row after its figures. */
void items_draw_where(struct screen *screen, struct place place, int width, struct pen *pen);
void items_draw_statement(struct screen *screen, struct place place, struct pen *pen);

/* Says why there are no rows: the session, the filter, or else `otherwise`. */
void items_draw_empty(struct screen *screen, struct area area, const char *otherwise);

/* As "MainThread" or "thread 4711". */
struct label items_thread_name(const struct process *process, uint32_t thread_id);
