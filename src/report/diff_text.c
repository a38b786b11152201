/* A comparison as text; declared in diff_report.h. */
#include <stdlib.h>

#include "profile/query/statements.h"
#include "report/diff_report.h"
#include "report/page.h"

#define MAX_ROWS 25
/* A few rows of noise show that the rest was looked at. */
#define MAX_NOISE_ROWS 3

static bool is_real(const struct diff_change *change)
{
    return change->verdict == DIFF_BETTER || change->verdict == DIFF_WORSE;
}

static enum page_style style_of(const struct diff_change *change)
{
    return change->verdict == DIFF_WORSE    ? PAGE_HOT
           : change->verdict == DIFF_BETTER ? PAGE_GOOD
                                            : PAGE_DIM;
}

static void add_figures(struct page *page, const char *title, const struct diff_text *text,
                        const char *verdict)
{
    page_cell(page, title, -5);
    page_cell(page, text->before, 8);
    page_cell(page, text->after, 8);
    page_cell(page, text->change, 9);
    page_cell(page, text->percent, 6);
    page_cell(page, verdict, -6);
}

static void add_change(struct page *page, enum diff_measure measure,
                       const struct diff_change *change)
{
    struct diff_text text = diff_describe(measure, change);
    add_figures(page, diff_measure_title(measure), &text, diff_verdict_name(change->verdict));
}

static void write_titles(struct page *page, const char *heading)
{
    page_heading(page, heading);
    add_figures(page, "", &(struct diff_text){"BEFORE", "AFTER", "CHANGE", ""}, "");
    page_end_line(page, PAGE_DIM);
}

static void add_subject(struct page *page, const struct diff *diff, const struct diff_row *row,
                        bool line)
{
    struct place place = row->after.file ? row->after : row->before;
    struct statements statements = {.profile = row->after.file ? diff->after : diff->before};
    const char *text = line ? statements_get(&statements, &place) : "";
    if (!line)
        place.line = 0;
    char *where = page_where(&place);
    page_add(page, " %s", where);
    if (!row->after.file)
        page_add(page, " (gone)");
    else if (line && row->before.file && row->before.line != row->after.line)
        page_add(page, " (was %u)", row->before.line);
    page_add(page, "  %s", *text ? text : place.function);
    free(where);
    statements_free(&statements);
}

/* One line for each real change, or else one for the first that is noise. Returns whether there was
 * a real one. */
static bool write_row(struct page *page, const struct diff *diff, const struct diff_row *row,
                      bool line, size_t *noise_rows)
{
    bool real = false;
    for (int measure = 0; measure < DIFF_MEASURE_COUNT; measure++)
        real |= is_real(&row->changes[measure]);
    for (int measure = 0; measure < DIFF_MEASURE_COUNT; measure++) {
        const struct diff_change *change = &row->changes[measure];
        if (real ? !is_real(change) : change->verdict != DIFF_NOISE)
            continue;
        if (!real && ++*noise_rows > MAX_NOISE_ROWS)
            break;
        add_change(page, measure, change);
        add_subject(page, diff, row, line);
        page_end_line(page, style_of(change));
        if (!real)
            break;
    }
    return real;
}

static void write_rows(struct page *page, const struct diff *diff, const char *title,
                       const struct diff_row *rows, size_t count, bool lines)
{
    size_t real_rows = 0, noise_rows = 0, at = 0;
    write_titles(page, title);
    for (; at < count && real_rows < MAX_ROWS; at++)
        real_rows += write_row(page, diff, &rows[at], lines, &noise_rows);
    if (at < count)
        page_add(page, " %zu more, with smaller changes or none", count - at);
    else if (!real_rows)
        page_add(page, " no change beyond noise");
    page_end_paragraph(page, PAGE_PLAIN);
}

static void write_side(struct page *page, const char *name, const struct profile *profile)
{
    struct run run = profile_run(profile);
    char *command = profile_command_text(run.command);
    page_add(page, "%-7s %7s  %s", name, cell_duration(run.now_ns - run.start_ns).text, command);
    page_end_line(page, PAGE_PLAIN);
    free(command);
    for (size_t i = 0; i < profile_notice_count(profile); i++) {
        const struct notice *notice = profile_notice_at(profile, i);
        if (notice->kind == NOTICE_INFO)
            continue;
        page_add(page, "! %s", notice->text);
        page_end_paragraph(page, PAGE_WARNING);
    }
}

bool diff_report_text(FILE *out, const struct diff *diff, const struct report_options *options)
{
    struct page page = {.out = out, .options = options};
    write_side(&page, "before:", diff->before);
    write_side(&page, "after:", diff->after);
    write_titles(&page, "Totals");
    for (int measure = 0; measure < DIFF_MEASURE_COUNT; measure++) {
        if (!diff_is_shown(&diff->totals[measure]))
            continue;
        add_change(&page, measure, &diff->totals[measure]);
        page_end_line(&page, style_of(&diff->totals[measure]));
    }
    if (diff->labels.count)
        write_rows(&page, diff, "Labels", diff->labels.items, diff->labels.count, false);
    write_rows(&page, diff, "Functions", diff->functions.items, diff->functions.count, false);
    write_rows(&page, diff, "Lines", diff->lines.items, diff->lines.count, true);
    return page_finish(&page);
}
