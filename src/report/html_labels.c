#include "report/html_labels.h"

#include <limits.h>
#include <stdlib.h>

#include "profile/query/label_choice.h"

#define FIRST_ROWS 8

static json_t *row_object(const struct label_row *row, bool first, unsigned columns,
                          unsigned measured)
{
    json_t *cells = json_array();
    for (int id = 0; id < LABEL_COLUMN_COUNT; id++)
        if (columns >> id & 1)
            json_array_append_new(cells,
                                  json_string(label_column_cell(id, &row->cost, measured).text));
    return json_pack("{so sb si so}", "cells", cells, "first", first, "depth", (int)row->depth,
                     "name", json_from_bytes(span_of(row->label.name)));
}

static json_t *section_object(const struct label_table *table, const struct label_section *section,
                              unsigned columns, size_t limit)
{
    json_t *rows = json_array();
    bool *first = alloc_zeroed(section->count, sizeof *first);
    label_choice_make(table, section, FIRST_ROWS);
    for (size_t i = 0; i < section->count; i++)
        first[i] = section->rows[i]->chosen;
    size_t left_out = label_choice_make(table, section, limit);
    for (size_t i = 0; i < section->count; i++)
        if (section->rows[i]->chosen)
            json_array_append_new(
                rows, row_object(section->rows[i], first[i], columns, table->basis.measured));
    free(first);
    char *title = label_choice_title(section);
    json_t *object = json_pack("{so so sI}", "title", json_from_bytes(span_of(title)), "rows", rows,
                               "more", (json_int_t)left_out);
    free(title);
    return object;
}

json_t *html_labels_object(const struct profile *profile, const struct query *query, size_t limit)
{
    struct label_table table = {0};
    labels_query(&table, profile, query, LABEL_TIME);
    unsigned filled = 0;
    for (size_t i = 0; i < table.count; i++)
        filled |= label_columns_filled(&table.rows[i]->cost, table.basis.measured);
    unsigned columns = label_columns_fit(filled, LABEL_TIME, INT_MAX, 0);
    json_t *titles = json_array(), *kinds = json_array();
    for (int id = 0; id < LABEL_COLUMN_COUNT; id++)
        if (columns >> id & 1)
            json_array_append_new(titles, json_pack("{ss ss}", "title", label_column_get(id)->title,
                                                    "help", label_column_get(id)->help));
    for (size_t i = 0; i < table.sections.count; i++)
        json_array_append_new(kinds,
                              section_object(&table, &table.sections.items[i], columns, limit));
    labels_table_free(&table);
    return json_pack("{so so}", "columns", titles, "kinds", kinds);
}
