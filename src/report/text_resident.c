#include "report/text_resident.h"

#include <stdlib.h>

#define FIGURE_WIDTH 9
#define MAX_LINES 10

static void write_parts(struct page *page, const struct digest *digest,
                        const struct rss_parts *parts, int64_t total)
{
    char *text = digest_rss_parts(digest, parts, total);
    page_add(page, "%s", text);
    page_end_paragraph(page, PAGE_PLAIN);
    free(text);
}

static void write_figure(struct page *page, struct digest *digest, struct cell figure,
                         const char *lead, const struct place *place)
{
    char *where = page_where(place);
    page_cell(page, figure.text, FIGURE_WIDTH);
    page_add(page, "  %s%s  %s", lead, where, statements_get(&digest->statements, place));
    page_end_line(page, PAGE_PLAIN);
    free(where);
}

static void write_line(struct page *page, struct digest *digest, const struct row *row,
                       bool at_peak)
{
    int64_t bytes = row->cost.values[at_peak ? METRIC_AT_PEAK : METRIC_RESIDENT];
    write_figure(page, digest, cell_bytes((double)bytes, false),
                 row_is_first_touch(row, at_peak) ? "first touched by " : "", &row->place);
}

static void write_paths(struct page *page, const struct digest *digest,
                        const struct peak_line *line)
{
    for (size_t rank = 0; rank < line->path_count; rank++) {
        char *path = digest_peak_path(digest, line, rank);
        page_add(page, "%*s%s", FIGURE_WIDTH + 5, "", path);
        page_end_line(page, PAGE_DIM);
        free(path);
    }
}

static void write_more(struct page *page, struct cell figure, size_t count)
{
    page_cell(page, figure.text, FIGURE_WIDTH);
    page_add(page, "  on %zu more", count - MAX_LINES);
    page_end_line(page, PAGE_DIM);
}

static void write_rest(struct page *page, struct row *const *rows, size_t count, enum metric metric)
{
    int64_t bytes = 0;
    for (size_t i = MAX_LINES; i < count; i++)
        number_grow(&bytes, rows[i]->cost.values[metric]);
    if (bytes)
        write_more(page, cell_bytes((double)bytes, false), count);
}

static void write_peak(struct page *page, struct digest *digest)
{
    const struct peak *peak = &digest->peak;
    char *title = digest_peak_title(digest);
    page_heading(page, title);
    free(title);
    write_parts(page, digest, &peak->rss.parts, peak->rss.bytes);
    for (size_t i = 0; i < peak->lines.count && i < MAX_LINES; i++) {
        const struct peak_line *line = &peak->lines.items[i];
        write_line(page, digest, line->row, true);
        write_paths(page, digest, line);
    }
    write_rest(page, peak->table.rows, peak->lines.count, METRIC_AT_PEAK);
}

static void write_end(struct page *page, struct digest *digest)
{
    struct table *lines = &digest->lines;
    char *title = digest_end_title(digest);
    page_heading(page, title);
    free(title);
    write_parts(page, digest, &digest->summary.rss, digest->summary.rss.total);
    column_sort(lines, COLUMN_RESIDENT, false);
    size_t count = 0;
    for (; count < lines->count; count++) {
        if ((double)lines->rows[count]->cost.values[METRIC_RESIDENT] < BYTES_PER_MB)
            break;
        if (count < MAX_LINES)
            write_line(page, digest, lines->rows[count], false);
    }
    write_rest(page, lines->rows, count, METRIC_RESIDENT);
}

void text_resident_write(struct page *page, struct digest *digest)
{
    if (digest->peak.rss.bytes)
        write_peak(page, digest);
    if (digest_tells_of_end(digest))
        write_end(page, digest);
}

void text_resident_write_gpu(struct page *page, struct digest *digest)
{
    for (size_t i = 0; i < digest->gpu_section_count; i++) {
        const struct gpu_section *section = &digest->gpu_sections[i];
        int64_t rest = 0;
        page_heading(page, section->title);
        for (size_t at = 0; at < section->peak.lines.count; at++) {
            const struct peak_line *line = &section->peak.lines.items[at];
            if (at >= MAX_LINES) {
                number_grow(&rest, line->amount);
                continue;
            }
            write_figure(page, digest, digest_gpu_amount(section, line->amount), "",
                         &line->row->place);
            write_paths(page, digest, line);
        }
        if (rest)
            write_more(page, digest_gpu_amount(section, rest), section->peak.lines.count);
    }
}

void text_resident_write_brief(struct page *page, struct digest *digest)
{
    const struct row *row = digest->peak.lines.count ? digest->peak.lines.items[0].row : NULL;
    if (!row || row->cost.values[METRIC_AT_PEAK] < RESIDENT_MUCH_BYTES)
        return;
    page_add(page, "At the peak:");
    write_line(page, digest, row, true);
}
