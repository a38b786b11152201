#include "report/short_lists.h"

#include <stdlib.h>

#include "base/text.h"
#include "profile/model/scope.h"
#include "profile/query/tasks.h"

#define MAX_TIME_ROWS 10
#define MAX_FUNCTION_ROWS 5
#define MAX_PEAK_ROWS 4
#define MAX_MINOR_ROWS 3
#define FIGURE_WIDTH 7
#define MAX_WHERE_WIDTH 30
#define MAX_SOURCE_WIDTH 100
/* A wait matters from this share of the run, and memory from these amounts. */
#define NOTABLE_WAIT 0.05
#define NOTABLE_BYTES (5 * BYTES_PER_MB)
#define NOTABLE_BYTES_PER_S (50 * BYTES_PER_MB)
/* A list ends at the row that has this share of its first. */
#define MINOR_SHARE 0.05

struct entry {
    struct place place;
    int64_t amount;
    /* NULL for suspended tasks. */
    const struct row *row;
};

/* The entries with the largest amounts, in order. */
struct top {
    struct entry entries[MAX_TIME_ROWS];
    size_t count, capacity;
    double least;
};

static void offer(struct top *top, struct entry entry)
{
    if (entry.amount <= 0 || (double)entry.amount < top->least)
        return;
    size_t at = top->count;
    top->count += top->count < top->capacity;
    for (; at && top->entries[at - 1].amount < entry.amount; at--)
        if (at < top->capacity)
            top->entries[at] = top->entries[at - 1];
    if (at < top->capacity)
        top->entries[at] = entry;
}

static struct top top_of(const struct table *table, int64_t (*amount)(const struct row *),
                         size_t capacity, double least)
{
    struct top top = {.capacity = capacity, .least = least};
    for (size_t i = 0; i < table->count; i++)
        offer(&top, (struct entry){table->rows[i]->place, amount(table->rows[i]), table->rows[i]});
    return top;
}

static void drop_minor(struct top *top)
{
    while (top->count && (double)top->entries[top->count - 1].amount <
                             MINOR_SHARE * (double)top->entries[0].amount)
        top->count--;
}

/* From its package, or from the folder that the program started in; else with one folder. */
static const char *short_path(const struct profile *profile, const char *file)
{
    if (strncmp(file, "<frozen importlib.", strlen("<frozen importlib.")) == 0)
        return "<importlib>";
    if (scope_is_installed(file))
        return (const char *)scope_package_of(file).data;
    const char *folder =
        profile_process_count(profile) ? profile_process_at(profile, 0)->directory : "";
    size_t size = strlen(folder);
    if (size && strncmp(file, folder, size) == 0 && file[size] == '/')
        return file + size + 1;
    const char *slash = file[0] == '/' ? strrchr(file, '/') : NULL;
    const char *before = slash ? memrchr(file, '/', (size_t)(slash - file)) : NULL;
    return before ? before + 1 : file;
}

/* As "shop/views.py:31". Release with free(). */
static char *where_of(const struct digest *digest, const struct place *place)
{
    const char *path = short_path(digest->profile, place->file);
    char *where = place->line ? alloc_format("%s:%u", path, place->line) : alloc_format("%s", path);
    if (text_width(span_of(where)) <= MAX_WHERE_WIDTH)
        return where;
    char *cut = alloc_format("...%s", text_tail(span_of(where), MAX_WHERE_WIDTH - 3).data);
    free(where);
    return cut;
}

static int where_width(const struct digest *digest, const struct top *top)
{
    int width = (int)strlen("WHERE");
    for (size_t i = 0; i < top->count; i++) {
        char *where = where_of(digest, &top->entries[i].place);
        width = (int)number_max(width, text_width(span_of(where)));
        free(where);
    }
    return width;
}

void short_add_source(struct page *page, const char *statement)
{
    struct span head = text_head(span_of(statement), MAX_SOURCE_WIDTH);
    page_add(page, "%.*s%s", (int)head.size, statement, statement[head.size] ? "..." : "");
}

static void add_where(struct page *page, const struct digest *digest, const struct top *top,
                      const struct entry *entry)
{
    char *where = where_of(digest, &entry->place);
    page_add(page, " ");
    page_cell(page, where, -where_width(digest, top));
    page_add(page, "  ");
    free(where);
}

/* What stands in for the source of a place that has none. */
static const char *explain(const struct place *place)
{
    if (strcmp(place->file, MARKER_INTERPRETER) == 0)
        return "(start-up and teardown)";
    if (strcmp(place->file, MARKER_NATIVE_THREADS) == 0)
        return "(threads that libraries started)";
    return place->kind == FRAME_PYTHON ? place->function : "";
}

static void end_with_line(struct page *page, struct digest *digest, const struct top *top,
                          const struct entry *entry, enum page_style style)
{
    const char *statement = statements_get(&digest->statements, &entry->place);
    add_where(page, digest, top, entry);
    short_add_source(page, *statement ? statement : explain(&entry->place));
    page_end_line(page, style);
}

/* False if the list is empty, or there is no room for all of it. */
static bool start_list(struct page *page, const struct top *top, const char *title)
{
    if (!top->count || !page_has_rows(page, 2 + top->count))
        return false;
    page_heading(page, title);
    return true;
}

static int64_t busy_time(const struct cost *cost)
{
    return number_add(cost_cpu(cost), cost->values[METRIC_GPU]);
}

static int64_t busy_of(const struct row *row)
{
    return busy_time(&row->cost);
}

static double percent_of(int64_t part, int64_t whole)
{
    return whole > 0 ? 100 * (double)part / (double)whole : 0;
}

static void add_percent(struct page *page, double percent)
{
    page_add(page, " %3.0f%%", percent);
}

static const struct time_kind {
    enum metric metric;
    const char *title, *words;
} time_kinds[] = {
    {METRIC_PYTHON, "PYTHON", "interpreting Python"},
    {METRIC_NATIVE, "NATIVE", "in native code"},
    {METRIC_SYSTEM, "SYSTEM", "in the kernel"},
    {METRIC_GPU, "GPU", "on the GPU"},
};

static size_t time_kind_count(const struct basis *basis)
{
    return COUNT_OF(time_kinds) - !basis->total.values[METRIC_GPU];
}

static void add_times(struct page *page, const struct basis *basis, const struct cost *cost)
{
    add_percent(page, percent_of(busy_time(cost), busy_time(&basis->total)));
    for (size_t i = 0; i < time_kind_count(basis); i++) {
        int64_t time_ns = cost->values[time_kinds[i].metric];
        page_cell(page, time_ns >= NS_PER_MS ? cell_duration(time_ns).text : "", FIGURE_WIDTH);
    }
}

static void write_verdict(struct page *page, const struct digest *digest, const struct entry *first)
{
    const struct table *lines = &digest->lines;
    const struct cost *total = &lines->basis.total;
    const struct time_kind *chief = time_kinds;
    for (size_t i = 1; i < COUNT_OF(time_kinds); i++)
        if (first->row->cost.values[time_kinds[i].metric] > first->row->cost.values[chief->metric])
            chief = &time_kinds[i];
    page_end_line(page, PAGE_PLAIN);
    page_add(page, "The program used %s of CPU time", cell_duration(cost_cpu(total)).text);
    if (total->values[METRIC_GPU])
        page_add(page, " and %s of GPU time", cell_duration(total->values[METRIC_GPU]).text);
    char *where = where_of(digest, &first->place);
    page_add(page, ". The largest part, %.0f%%, went to %s",
             percent_of(first->amount, busy_time(total)), where);
    free(where);
    if (first->place.kind == FRAME_PYTHON && first->place.function[0] != '<')
        page_add(page, " in %s", first->place.function);
    bool most = first->row->cost.values[chief->metric] > first->amount / 2;
    if (first->row->cost.values[METRIC_GPU_WAIT] > first->amount / 2)
        page_add(page, ", mostly waiting for the GPU.");
    else
        page_add(page, "%s%s.", most ? ", mostly " : "", most ? chief->words : "");
    int64_t outside = 0;
    for (size_t i = 0; lines->query.scope == SCOPE_YOURS && i < lines->count; i++)
        number_grow(&outside, lines->rows[i]->place.yours ? 0 : busy_of(lines->rows[i]));
    if (outside > busy_time(total) / 4)
        page_add(page, " For %.0f%%, no line of yours was on the stack.",
                 percent_of(outside, busy_time(total)));
    page_end_paragraph(page, PAGE_BOLD);
}

static double least_time(const struct table *table)
{
    return table->query.threshold_percent / 100 * (double)busy_time(&table->basis.total);
}

void short_write_time(struct page *page, struct digest *digest)
{
    const struct table *lines = &digest->lines;
    struct top top = top_of(lines, busy_of, MAX_TIME_ROWS, least_time(lines));
    /* Time that is spread thin still has a largest part. */
    if (!top.count)
        top = top_of(lines, busy_of, MAX_MINOR_ROWS, 0);
    if (!top.count)
        return;
    write_verdict(page, digest, top.entries);
    page_add(page, "SHARE");
    for (size_t i = 0; i < time_kind_count(&lines->basis); i++)
        page_cell(page, time_kinds[i].title, FIGURE_WIDTH);
    page_add(page, "  %-*s  SOURCE", where_width(digest, &top), "WHERE");
    page_end_line(page, PAGE_DIM);
    struct cost rest = {0};
    size_t others = 0;
    for (size_t i = 0; i < lines->count; i++) {
        size_t at = 0;
        while (at < top.count && top.entries[at].row != lines->rows[i])
            at++;
        if (at == top.count && busy_of(lines->rows[i])) {
            cost_add(&rest, &lines->rows[i]->cost);
            others++;
        }
    }
    for (const struct entry *entry = top.entries; entry < top.entries + top.count; entry++) {
        add_times(page, &lines->basis, &entry->row->cost);
        end_with_line(page, digest, &top, entry, entry->row->hot ? PAGE_HOT : PAGE_PLAIN);
    }
    if (others) {
        add_times(page, &lines->basis, &rest);
        page_add(page, "  on %zu other line%s", others, others == 1 ? "" : "s");
        page_end_line(page, PAGE_DIM);
    }
}

void short_write_gpu(struct page *page, struct digest *digest)
{
    for (size_t i = 0; i < digest->gpu_section_count; i++) {
        const struct gpu_section *section = &digest->gpu_sections[i];
        struct top top = {.capacity = MAX_PEAK_ROWS};
        for (size_t at = 0; at < section->peak.lines.count; at++) {
            const struct peak_line *line = &section->peak.lines.items[at];
            offer(&top, (struct entry){line->row->place, line->amount, line->row});
        }
        if (!start_list(page, &top, section->title))
            continue;
        for (const struct entry *entry = top.entries; entry < top.entries + top.count; entry++) {
            page_cell(page, digest_gpu_amount(section, entry->amount).text, FIGURE_WIDTH);
            end_with_line(page, digest, &top, entry, PAGE_PLAIN);
        }
    }
}

/* A module's total says nothing, and a lambda's is in that of the function around it. */
static int64_t total_of(const struct row *row)
{
    const char *dot = strrchr(row->place.function, '.');
    bool named = (dot ? dot[1] : row->place.function[0]) != '<';
    return row->place.yours && named ? row->total_cpu_ns : 0;
}

void short_write_functions(struct page *page, struct digest *digest)
{
    const struct table *functions = &digest->functions;
    struct top top = top_of(functions, total_of, MAX_FUNCTION_ROWS, least_time(functions));
    if (top.count < 2 ||
        !start_list(page, &top, "Your functions by CPU time, with all that they call"))
        return;
    for (const struct entry *entry = top.entries; entry < top.entries + top.count; entry++) {
        add_percent(page, percent_of(entry->amount, cost_cpu(&functions->basis.total)));
        page_cell(page, cell_duration(entry->amount).text, FIGURE_WIDTH);
        add_where(page, digest, &top, entry);
        short_add_source(page, entry->place.function);
        page_end_line(page, PAGE_PLAIN);
    }
}

static const char *main_wait(const struct row *row)
{
    static const char *const words[] = {
        [METRIC_WAIT_IO] = "for I/O",          [METRIC_WAIT_SLEEP] = "asleep",
        [METRIC_WAIT_LOCK] = "for a lock",     [METRIC_WAIT_GIL] = "for the GIL",
        [METRIC_WAIT_RUNNABLE] = "for a core",
    };
    int chief = METRIC_WAIT_IO;
    for (int metric = chief; metric <= METRIC_WAIT_RUNNABLE; metric++)
        chief = row->cost.values[metric] > row->cost.values[chief] ? metric : chief;
    return words[chief];
}

static int64_t wait_of(const struct row *row)
{
    return cost_wait(&row->cost);
}

/* Most waits in a library alone are those of idle pools. */
static int64_t own_wait_of(const struct row *row)
{
    return row->place.yours ? wait_of(row) : 0;
}

static void write_awaits(struct page *page, struct digest *digest, double least)
{
    struct tasks tasks = {0};
    struct top top = {.capacity = MAX_MINOR_ROWS, .least = least};
    tasks_query(&tasks, digest->profile, &digest->lines.query);
    for (size_t i = 0; i < tasks.groups.count; i++) {
        struct place place = profile_line(digest->profile, tasks.groups.items[i].line_id);
        if (place.yours)
            offer(&top, (struct entry){place, tasks.groups.items[i].wait_ns, NULL});
    }
    tasks_free(&tasks);
    if (!start_list(page, &top, "Where tasks were suspended, summed over tasks"))
        return;
    for (const struct entry *entry = top.entries; entry < top.entries + top.count; entry++) {
        page_cell(page, cell_duration(entry->amount).text, FIGURE_WIDTH);
        end_with_line(page, digest, &top, entry, PAGE_PLAIN);
    }
}

void short_write_waits(struct page *page, struct digest *digest)
{
    const struct table *lines = &digest->lines;
    double least = NOTABLE_WAIT * (double)(lines->basis.to_ns - lines->basis.from_ns);
    bool any_line = lines->query.scope == SCOPE_ALL || !digest_has_yours(digest);
    struct top top = top_of(lines, any_line ? wait_of : own_wait_of, MAX_MINOR_ROWS, least);
    if (start_list(page, &top, "Where threads waited, summed over threads")) {
        for (const struct entry *entry = top.entries; entry < top.entries + top.count; entry++) {
            page_cell(page, cell_duration(entry->amount).text, FIGURE_WIDTH);
            page_cell(page, main_wait(entry->row), -(int)strlen("for the GIL"));
            end_with_line(page, digest, &top, entry, PAGE_PLAIN);
        }
    }
    write_awaits(page, digest, least);
}

static int64_t at_peak_of(const struct row *row)
{
    return row->cost.values[METRIC_AT_PEAK];
}

static int64_t live_of(const struct row *row)
{
    return row->cost.values[METRIC_LIVE];
}

static int64_t allocated_of(const struct row *row)
{
    return row->cost.values[METRIC_ALLOC];
}

static int64_t copied_of(const struct row *row)
{
    return row->cost.values[METRIC_COPY];
}

static void write_bytes(struct page *page, struct digest *digest, struct top top, const char *title)
{
    drop_minor(&top);
    if (!start_list(page, &top, title))
        return;
    for (const struct entry *entry = top.entries; entry < top.entries + top.count; entry++) {
        page_cell(page, cell_bytes((double)entry->amount, false).text, FIGURE_WIDTH);
        end_with_line(page, digest, &top, entry, PAGE_PLAIN);
    }
}

static void write_peak(struct page *page, struct digest *digest)
{
    const struct peak *peak = &digest->peak;
    struct top top = top_of(&peak->table, at_peak_of, MAX_PEAK_ROWS, NOTABLE_BYTES);
    drop_minor(&top);
    char *title = digest_peak_title(digest);
    bool started = start_list(page, &top, title);
    free(title);
    if (!started)
        return;
    char *parts = digest_rss_parts(digest, &peak->rss.parts, peak->rss.bytes);
    page_add(page, "%s", parts);
    page_end_paragraph(page, PAGE_DIM);
    free(parts);
    static const char touched[] = "first touched by";
    bool any_touched = false;
    for (size_t i = 0; i < top.count; i++)
        any_touched |= row_is_first_touch(top.entries[i].row, true);
    for (const struct entry *entry = top.entries; entry < top.entries + top.count; entry++) {
        page_cell(page, cell_bytes((double)entry->amount, false).text, FIGURE_WIDTH);
        if (any_touched)
            page_cell(page, row_is_first_touch(entry->row, true) ? touched : "held by",
                      (int)strlen(touched));
        end_with_line(page, digest, &top, entry, PAGE_PLAIN);
    }
}

void short_write_memory(struct page *page, struct digest *digest)
{
    const struct table *lines = &digest->lines;
    double traffic = NOTABLE_BYTES_PER_S * (1 + basis_seconds(&lines->basis));
    write_peak(page, digest);
    write_bytes(page, digest, top_of(lines, live_of, MAX_MINOR_ROWS, NOTABLE_BYTES),
                "Allocated and not freed by the end, resident or not");
    write_bytes(page, digest, top_of(lines, allocated_of, MAX_MINOR_ROWS, traffic),
                "Allocated in all, freed or not");
    write_bytes(page, digest, top_of(lines, copied_of, MAX_MINOR_ROWS, traffic), "Copied");
}
