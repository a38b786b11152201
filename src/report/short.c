/* The report that a headless run prints; declared in report.h. */
#include <stdlib.h>

#include "base/text.h"
#include "profile/model/marks.h"
#include "report/digest.h"
#include "report/page.h"
#include "report/short_lists.h"
#include "report/text.h"
#include "report/text_labels.h"

#define MAX_ROWS 100
/* These are rows of the terminal, so a narrow one holds fewer remarks. */
#define MAX_HEAD_ROWS 22
#define MAX_FOOT_ROWS 7
#define MAX_TITLE_WIDTH 200
#define MAX_LABEL_ROWS 22
#define MAX_LABELS_OF_KIND 5
/* A label matters from this much time, and from one part in this many of the CPU time. */
#define NOTABLE_LABEL_NS (50 * NS_PER_MS)
#define NOTABLE_LABEL_PARTS 20

/* So that a program with many leaks still shows what limits trust in its figures. */
static const size_t most_of_topic[TOPIC_COUNT] = {[TOPIC_GENERAL] = SIZE_MAX,
                                                  [TOPIC_LEAK] = 3,
                                                  [TOPIC_LOOP] = 2,
                                                  [TOPIC_HINT] = 2,
                                                  [TOPIC_EVENT] = 3};

static void write_head(struct page *page, struct digest *digest)
{
    struct span title = text_head(span_of(digest->title), MAX_TITLE_WIDTH);
    page_add(page, "pytop: %.*s%s", (int)title.size, digest->title,
             digest->title[title.size] ? "..." : "");
    page_end_line(page, PAGE_BOLD);
    size_t shown[TOPIC_COUNT] = {0}, left_out = digest->remarks_left_out;
    for (size_t i = 0; i < digest->remarks.count; i++) {
        const struct remark *remark = &digest->remarks.items[i];
        if (page->rows >= MAX_HEAD_ROWS || shown[remark->topic]++ >= most_of_topic[remark->topic]) {
            left_out++;
            continue;
        }
        text_write_remark(page, digest, remark);
        struct place place = profile_line(digest->profile, remark->line_id);
        const char *statement = remark->line_id ? statements_get(&digest->statements, &place) : "";
        if (*statement) {
            page_add(page, "    ");
            short_add_source(page, statement);
            page_end_line(page, PAGE_DIM);
        }
    }
    if (left_out) {
        page_add(page, "! and %zu more, which the whole report has", left_out);
        page_end_line(page, PAGE_WARNING);
    }
}

static void write_labels(struct page *page, const struct digest *digest)
{
    int64_t part_ns = cost_cpu(&digest->summary.basis.total) / NOTABLE_LABEL_PARTS;
    text_labels_write(page, digest->profile, MAX_LABEL_ROWS, MAX_LABELS_OF_KIND,
                      number_max(part_ns, NOTABLE_LABEL_NS));
}

static void write_foot(struct page *page, const struct digest *digest)
{
    page_end_line(page, PAGE_PLAIN);
    page_add(page, "For annotated source, add -o report.txt or -o report.html. To explore, add "
                   "-o run.pytop, then run pytop --open run.pytop.");
    page_end_paragraph(page, PAGE_DIM);
    if (digest->lines.query.scope == SCOPE_ALL)
        return;
    char *yours = marks_describe(digest->profile);
    page_add(page,
             "A library's cost is on the line of yours that called it; --profile-all shows "
             "its own lines. Yours are %s.",
             yours);
    page_end_paragraph(page, PAGE_DIM);
    free(yours);
}

bool report_short(FILE *out, struct profile *profile, const struct report_options *options)
{
    struct page page = {.out = out, .options = options, .row_limit = MAX_ROWS - MAX_FOOT_ROWS};
    struct digest digest;
    digest_make(&digest, profile, options, TEXT_MEMORY_POINTS);
    write_head(&page, &digest);
    short_write_time(&page, &digest);
    short_write_gpu(&page, &digest);
    write_labels(&page, &digest);
    short_write_functions(&page, &digest);
    short_write_waits(&page, &digest);
    short_write_memory(&page, &digest);
    page.row_limit = MAX_ROWS;
    write_foot(&page, &digest);
    digest_free(&digest);
    return page_finish(&page);
}
