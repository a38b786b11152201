#include "profile/query/label_choice.h"

#include <ctype.h>
#include <stdlib.h>

/* Beyond this depth each level takes one column, not two; and beyond three times that, none. */
#define WIDE_LEVELS 4

static size_t height_with(const struct label_table *table, size_t limit)
{
    size_t height = 0;
    for (size_t i = 0; i < table->sections.count; i++) {
        size_t count = table->sections.items[i].count;
        height += 1 + (count > limit ? limit + 1 : count);
    }
    return height;
}

size_t label_choice_share(const struct label_table *table, size_t height, size_t least)
{
    size_t limit = least;
    while (limit < height && height_with(table, limit + 1) <= height)
        limit++;
    return limit;
}

struct candidate {
    double key;
    size_t place;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->key != b->key ? NUMBER_ORDER(b->key, a->key) : NUMBER_ORDER(a->place, b->place);
}

static size_t count_unchosen(const struct label_row *row)
{
    size_t count = 0;
    for (; row && !row->chosen; row = row->parent)
        count++;
    return count;
}

size_t label_choice_make(const struct label_table *table, const struct label_section *section,
                         size_t limit)
{
    struct candidate *candidates = alloc_resize(NULL, section->count, sizeof *candidates);
    for (size_t i = 0; i < section->count; i++) {
        struct label_row *row = section->rows[i];
        double figure = label_column_get(table->order)->value(&row->cost);
        row->chosen = false;
        /* Otherwise one long chain of imports, each with the same cost, would take every row. */
        candidates[i] = (struct candidate){figure / (1 + row->depth), i};
    }
    qsort(candidates, section->count, sizeof *candidates, compare_candidates);
    size_t chosen = 0;
    for (size_t i = 0; i < section->count && chosen < limit; i++) {
        struct label_row *row = section->rows[candidates[i].place];
        if (chosen + count_unchosen(row) > limit ||
            !label_columns_filled(&row->cost, table->basis.measured))
            continue;
        for (; row && !row->chosen; row = row->parent, chosen++)
            row->chosen = true;
    }
    free(candidates);
    return section->count - chosen;
}

char *label_choice_title(const struct label_section *section)
{
    char *title = alloc_format("%ss", section->kind);
    title[0] = (char)toupper((unsigned char)title[0]);
    return title;
}

int label_choice_indent(const struct label_row *row)
{
    return (int)(number_min(row->depth, WIDE_LEVELS) + number_min(row->depth, 3L * WIDE_LEVELS));
}
