#include "report/text_labels.h"

#include <stdlib.h>

#include "base/text.h"
#include "profile/query/label_choice.h"

/* A blank row and the columns' titles; and for each kind its title, a label and the rest. */
#define HEAD_ROWS 2
#define LEAST_SECTION_ROWS 3

/* Keeps the kinds that have something to show, as many as fit. Returns the rows that each gets. */
static size_t choose(struct label_table *table, size_t height, size_t limit, int64_t least_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->sections.count; i++) {
        struct label_section section = table->sections.items[i];
        if (HEAD_ROWS + (kept + 1) * LEAST_SECTION_ROWS <= height &&
            label_time(&section.rows[0]->cost) >= least_ns &&
            label_choice_make(table, &section, 1) < section.count)
            table->sections.items[kept++] = section;
    }
    table->sections.count = kept;
    size_t most = HEAD_ROWS + kept * (limit + 2);
    return kept ? label_choice_share(table, (height < most ? height : most) - HEAD_ROWS, 1) : 0;
}

static unsigned choose_columns(const struct page *page, const struct label_table *table)
{
    unsigned filled = 0;
    int64_t name_width = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct label_row *row = table->rows[i];
        if (!row->chosen)
            continue;
        filled |= label_columns_filled(&row->cost, table->basis.measured);
        name_width =
            number_max(name_width, label_choice_indent(row) + text_width(span_of(row->label.name)));
    }
    return label_columns_fit(filled, LABEL_TIME, page_room(page) - 2, (int)name_width);
}

static void write_row(struct page *page, const struct label_row *row, unsigned columns,
                      unsigned measured)
{
    for (int id = 0; id < LABEL_COLUMN_COUNT; id++)
        if (columns >> id & 1)
            page_cell(page, label_column_cell(id, &row->cost, measured).text,
                      label_column_get(id)->width);
    page_add(page, "  %*s", label_choice_indent(row), "");
    page_path(page, row->label.name, 0);
    page_end_line(page, PAGE_PLAIN);
}

static void write_section(struct page *page, const struct label_section *section, unsigned columns,
                          unsigned measured)
{
    char *title = label_choice_title(section);
    page_add(page, "%s", title);
    page_end_line(page, PAGE_BOLD);
    free(title);
    size_t left_out = 0;
    for (size_t i = 0; i < section->count; i++) {
        if (section->rows[i]->chosen)
            write_row(page, section->rows[i], columns, measured);
        else
            left_out++;
    }
    if (!left_out)
        return;
    page_add(page, "   ... %zu more", left_out);
    page_end_line(page, PAGE_DIM);
}

void text_labels_write(struct page *page, const struct profile *profile, size_t height,
                       size_t limit, int64_t least_ns)
{
    struct label_table table = {0};
    labels_query(&table, profile, &page->options->query, LABEL_TIME);
    size_t rows = choose(&table, height, limit, least_ns);
    for (size_t i = 0; i < table.sections.count; i++)
        label_choice_make(&table, &table.sections.items[i], rows < limit ? rows : limit);
    for (size_t i = 0; i < table.count; i++)
        table.rows[i]->chosen &= label_time(&table.rows[i]->cost) >= least_ns;
    unsigned columns = choose_columns(page, &table);
    if (table.sections.count) {
        page_end_line(page, PAGE_PLAIN);
        for (int id = 0; id < LABEL_COLUMN_COUNT; id++)
            if (columns >> id & 1)
                page_cell(page, label_column_get(id)->title, label_column_get(id)->width);
        page_add(page, "  LABEL");
        page_end_line(page, PAGE_DIM);
    }
    for (size_t i = 0; i < table.sections.count; i++)
        write_section(page, &table.sections.items[i], columns, table.basis.measured);
    labels_table_free(&table);
}
