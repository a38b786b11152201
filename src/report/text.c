/* The text report and the brief one; declared in report.h. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "profile/query/listing.h"
#include "profile/query/sparkline.h"
#include "report/diff_report.h"
#include "report/digest.h"
#include "report/format.h"
#include "report/page.h"
#include "report/text.h"
#include "report/text_labels.h"
#include "report/text_resident.h"

#define MAX_LABELS_OF_KIND 25
#define NUMBER_WIDTH 5
#define LEAST_TEXT_WIDTH 33

/* The columns that fit. */
struct layout {
    bool shown[COLUMN_USUAL_COUNT];
};

static bool is_empty_column(enum column_id id, const struct table *table)
{
    for (size_t i = 0; column_measured(id, &table->basis) && i < table->count; i++)
        if (column_cell(id, table->rows[i], &table->basis, true).text[0])
            return false;
    return true;
}

static bool only_repeats(enum column_id id, const struct table *table)
{
    bool (*has_news)(const struct row *) = column_get(id)->has_news;
    for (size_t i = 0; has_news && column_measured(id, &table->basis) && i < table->count; i++)
        if (has_news(table->rows[i]))
            return false;
    return has_news != NULL;
}

/* Empty columns go first, then minor ones, until `text_width` is left. */
static struct layout choose_columns(const struct page *page, const struct table *table,
                                    int text_width, bool drop_empty)
{
    struct layout layout;
    int ranks[COLUMN_USUAL_COUNT], room = page_room(page) - 1 - text_width;
    for (int id = 0; id < COLUMN_USUAL_COUNT; id++) {
        bool empty = is_empty_column(id, table);
        ranks[id] = column_get(id)->drop_order + (empty ? 100 : 0);
        layout.shown[id] = !(empty && drop_empty) && !only_repeats(id, table) &&
                           !column_is_foreign(id, &table->basis);
        room -= layout.shown[id] ? column_get(id)->width + 1 : 0;
    }
    for (int left = COLUMN_USUAL_COUNT; room < 0 && left > 2; left--) {
        int worst = 0;
        for (int id = 1; id < COLUMN_USUAL_COUNT; id++)
            worst = ranks[id] > ranks[worst] ? id : worst;
        room += layout.shown[worst] ? column_get(worst)->width + 1 : 0;
        layout.shown[worst] = false;
        ranks[worst] = -1;
    }
    return layout;
}

static int aligned_width(enum column_id id)
{
    return column_get(id)->format ? column_get(id)->width : -column_get(id)->width;
}

static void add_titles(struct page *page, const struct layout *layout)
{
    page_add(page, " ");
    for (int id = 0; id < COLUMN_USUAL_COUNT; id++)
        if (layout->shown[id])
            page_cell(page, column_get(id)->title, aligned_width(id));
}

/* `row` may be NULL. Without colour, a star marks it as hot. */
static void add_cells(struct page *page, const struct layout *layout, const struct row *row,
                      const struct basis *basis)
{
    page_add(page, row && row->hot && !page->options->color ? "*" : " ");
    for (int id = 0; id < COLUMN_USUAL_COUNT; id++) {
        struct cell cell = {""};
        if (row)
            cell = column_cell(id, row, basis, page->options->ascii);
        if (layout->shown[id])
            page_cell(page, cell.text, aligned_width(id));
    }
}

static enum page_style style_of(const struct row *row)
{
    return row && row->hot ? PAGE_HOT : PAGE_PLAIN;
}

void text_write_remark(struct page *page, const struct digest *digest, const struct remark *remark)
{
    page_add(page, "%s%s", remark->kind == REMARK_WARNING ? "! " : "", remark->text);
    if (remark->kind == REMARK_MEMORY) {
        const struct trend *trend = &digest->summary.trend;
        char bars[SPARKLINE_SIZE(TEXT_MEMORY_POINTS)];
        sparkline_from_zero(bars, trend->memory, trend->count, page->options->ascii);
        page_add(page, "  %s", bars);
    }
    page_end_paragraph(page, remark->kind == REMARK_WARNING ? PAGE_WARNING : PAGE_PLAIN);
}

static void write_head(struct page *page, const struct digest *digest)
{
    page_add(page, "pytop: %s", digest->title);
    page_end_line(page, PAGE_BOLD);
    for (size_t i = 0; i < digest->remarks.count; i++)
        text_write_remark(page, digest, &digest->remarks.items[i]);
}

static void write_source(struct page *page, struct digest *digest, const struct layout *layout,
                         const struct row *file)
{
    struct listing listing = {0};
    listing_make(&listing, digest->profile, &digest->lines, file->id,
                 digest_reduces(digest, file, page->options->reduced));
    add_titles(page, layout);
    page_add(page, " %*s  SOURCE", NUMBER_WIDTH, "LINE");
    page_end_line(page, PAGE_DIM);
    for (size_t i = 0; i < listing.items.count; i++) {
        const struct listing_item *item = &listing.items.items[i];
        const char *text = statements_line(&digest->statements, file->id, item->number);
        add_cells(page, layout, item->row, &digest->lines.basis);
        if (item->gap)
            page_cell(page, "...", NUMBER_WIDTH);
        else
            page_add(page, " %*u  %s", NUMBER_WIDTH, item->number,
                     *text || !item->row ? text : item->row->place.function);
        page_end_line(page, item->gap ? PAGE_DIM : style_of(item->row));
    }
    listing_free(&listing);
}

static void write_functions(struct page *page, const struct digest *digest,
                            const struct layout *layout, const struct row *file)
{
    const struct table *functions = &digest->functions;
    bool titled = false;
    for (size_t i = 0; i < functions->count; i++) {
        const struct row *row = functions->rows[i];
        if (row->place.file_id != file->id || !row->active)
            continue;
        if (!titled) {
            page_end_line(page, PAGE_PLAIN);
            add_titles(page, layout);
            page_add(page, " %*s  %s  FUNCTION", NUMBER_WIDTH, "LINE",
                     column_get(COLUMN_TOTAL_CPU)->title);
            page_end_line(page, PAGE_DIM);
            titled = true;
        }
        add_cells(page, layout, row, &functions->basis);
        page_add(page, " %*.0u ", NUMBER_WIDTH, row->place.line);
        page_cell(page, column_cell(COLUMN_TOTAL_CPU, row, &functions->basis, true).text,
                  column_get(COLUMN_TOTAL_CPU)->width);
        page_add(page, "  %s", row->place.function);
        page_end_line(page, style_of(row));
    }
}

static void write_file(struct page *page, struct digest *digest, const struct layout *layout,
                       const struct row *file)
{
    const char *note = digest_source_note(digest, file);
    page_end_line(page, PAGE_PLAIN);
    page_path(page, file->place.file, (int)strlen(": 100% of the time"));
    page_add(page, ": %.0f%% of the time", 100 * table_time_share(&digest->files, file));
    page_end_line(page, PAGE_BOLD);
    page_add(page, "%s", note);
    page_end_paragraph(page, PAGE_WARNING);
    write_source(page, digest, layout, file);
    if (file->place.yours || digest->lines.query.scope == SCOPE_ALL)
        write_functions(page, digest, layout, file);
}

static int where_width(struct row *const *rows, size_t count)
{
    int width = (int)strlen("WHERE");
    for (size_t i = 0; i < count; i++) {
        char *where = page_where(&rows[i]->place);
        width = (int)number_max(width, text_width(span_of(where)));
        free(where);
    }
    return width;
}

static void add_place(struct page *page, struct digest *digest, const struct place *place,
                      int width)
{
    char *where = page_where(place);
    page_add(page, " ");
    page_cell(page, where, -width);
    page_add(page, "  %s", statements_get(&digest->statements, place));
    free(where);
}

static void write_top_memory(struct page *page, struct digest *digest)
{
    struct table *lines = &digest->lines;
    column_sort(lines, COLUMN_NET, false);
    size_t count = 0;
    while (count < lines->count && count < DIGEST_TOP_LINES &&
           (double)lines->rows[count]->cost.values[METRIC_LIVE] >= BYTES_PER_MB)
        count++;
    if (count)
        page_heading(page, "Top lines by net memory");
    for (size_t i = 0; i < count; i++) {
        const struct row *row = lines->rows[i];
        page_cell(page, cell_bytes((double)row->cost.values[METRIC_LIVE], true).text, 9);
        add_place(page, digest, &row->place, where_width(lines->rows, count));
        page_end_line(page, PAGE_PLAIN);
    }
}

static void write_leaks(struct page *page, struct digest *digest)
{
    if (digest->leaks.all.count)
        page_heading(page, "Likely leaks");
    for (size_t i = 0; i < digest->leaks.all.count; i++) {
        const struct leak_story *story = &digest->leaks.all.items[i];
        const struct leak *leak = &story->leak;
        struct place place = profile_line(digest->profile, leak->line_id);
        page_add(page, " %3.0f%% %+8.*f MB/s", floor(100 * leak->likelihood),
                 leak->bytes_per_s < 0.1 * BYTES_PER_MB ? 4 : 2, leak->bytes_per_s / BYTES_PER_MB);
        add_place(page, digest, &place, 0);
        page_end_line(page, story->state == LEAK_STOPPED ? PAGE_PLAIN : PAGE_WARNING);
        if (story->state != LEAK_GROWING) {
            page_add(page, "      %s", leak_story_course(story).text);
            page_end_line(page, PAGE_PLAIN);
        }
        page_add(page, "      %s",
                 leak_story_types(story, digest->profile, OBJECT_TYPES_KEPT).text);
        page_end_line(page, PAGE_PLAIN);
    }
}

bool report_text(FILE *out, struct profile *profile, const struct report_options *options)
{
    struct page page = {.out = out, .options = options};
    struct digest digest;
    digest_make(&digest, profile, options, TEXT_MEMORY_POINTS);
    write_head(&page, &digest);
    struct layout layout =
        choose_columns(&page, &digest.lines, NUMBER_WIDTH + 3 + LEAST_TEXT_WIDTH, false);
    for (size_t i = 0; i < digest.files.count; i++)
        write_file(&page, &digest, &layout, digest.files.rows[i]);
    if (!digest.files.count && digest.summary.basis.measured) {
        page_add(&page, "No line reached the threshold.");
        page_end_paragraph(&page, PAGE_PLAIN);
    }
    text_labels_write(&page, profile, SIZE_MAX, MAX_LABELS_OF_KIND, 0);
    text_resident_write_gpu(&page, &digest);
    text_resident_write(&page, &digest);
    write_top_memory(&page, &digest);
    write_leaks(&page, &digest);
    digest_free(&digest);
    return page_finish(&page);
}

bool report_brief(FILE *out, struct profile *profile, const struct report_options *options)
{
    struct page page = {.out = out, .options = options};
    struct digest digest;
    digest_make(&digest, profile, options, TEXT_MEMORY_POINTS);
    write_head(&page, &digest);
    text_resident_write_brief(&page, &digest);
    struct table *top = &digest.lines;
    size_t count = 0;
    for (size_t i = 0; i < top->count && count < DIGEST_TOP_LINES; i++)
        if (top->rows[i]->active)
            top->rows[count++] = top->rows[i];
    top->count = count;
    int width = where_width(top->rows, count);
    struct layout layout = choose_columns(&page, top, width + LEAST_TEXT_WIDTH, true);
    if (count) {
        add_titles(&page, &layout);
        page_add(&page, "  %-*s  SOURCE", width, "WHERE");
        page_end_line(&page, PAGE_DIM);
    }
    for (size_t i = 0; i < count; i++) {
        add_cells(&page, &layout, top->rows[i], &top->basis);
        add_place(&page, &digest, &top->rows[i]->place, width);
        page_end_line(&page, style_of(top->rows[i]));
    }
    digest_free(&digest);
    return page_finish(&page);
}

const struct format text_format = {
    .name = "text",
    .extension = ".txt",
    .help = "annotated source, or a diff",
    .write = report_text,
    .write_diff = diff_report_text,
};
