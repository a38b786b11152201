/* The account of the GPU: where it was idle, and who held its memory; declared in digest.h. */
#include <stdlib.h>

#include "report/digest.h"
#include "report/page.h"

/* A line with less than one part in this many of the idle time is not listed. */
#define LEAST_IDLE_PARTS 100

static void keep_section(struct digest *digest, struct gpu_section section)
{
    if (section.peak.lines.count) {
        digest->gpu_sections[digest->gpu_section_count++] = section;
        return;
    }
    free(section.title);
    peak_free(&section.peak);
}

static void add_held(struct digest *digest, const struct query *query, const char *id,
                     enum peak_moment moment)
{
    struct gpu_section section = {.id = id};
    peak_query(&section.peak, digest->profile, query, moment);
    section.title = peak_gpu_title(&section.peak, digest->profile, moment);
    keep_section(digest, section);
}

static void add_idle(struct digest *digest)
{
    const struct table *lines = &digest->lines;
    int64_t idle_ns = lines->basis.total.values[METRIC_GPU_IDLE];
    struct gpu_section section = {
        .id = "gpu-idle",
        .title = alloc_format("Where the host was while the GPU was idle, for %s%s",
                              gpu_use_mark(&digest->summary), cell_duration(idle_ns).text),
        .is_time = true,
    };
    struct table idle = {.basis = lines->basis,
                         .rows = alloc_resize(NULL, lines->count, sizeof(struct row *))};
    for (size_t i = 0; i < lines->count; i++)
        if (lines->rows[i]->cost.values[METRIC_GPU_IDLE] > idle_ns / LEAST_IDLE_PARTS)
            idle.rows[idle.count++] = lines->rows[i];
    column_sort(&idle, COLUMN_GPU_IDLE, false);
    for (size_t i = 0; i < idle.count; i++)
        ARRAY_PUSH(section.peak.lines,
                   (struct peak_line){.row = idle.rows[i],
                                      .amount = idle.rows[i]->cost.values[METRIC_GPU_IDLE]});
    table_free(&idle);
    keep_section(digest, section);
}

void digest_add_gpu_sections(struct digest *digest, const struct query *query)
{
    add_held(digest, query, "gpu-oom", MOMENT_GPU_OOM);
    add_idle(digest);
    add_held(digest, query, "gpu-peak", MOMENT_GPU_PEAK);
    add_held(digest, query, "gpu-end", MOMENT_GPU_END);
}

struct cell digest_gpu_amount(const struct gpu_section *section, int64_t amount)
{
    return section->is_time ? cell_duration(amount) : cell_bytes((double)amount, false);
}

char *digest_gpu_idle(const struct digest *digest, const struct query *query)
{
    double percent = gpu_use_idle_percent(&digest->summary.basis);
    if (percent < 0)
        return NULL;
    uint32_t line_id = percent >= 0.5 ? gpu_use_idlest_line(digest->profile, query) : 0;
    struct place place = profile_line(digest->profile, line_id);
    char *where = page_where(&place);
    char *text =
        alloc_format("GPU idle %.0f%%%s%s", percent, line_id ? ": " : "", line_id ? where : "");
    free(where);
    return text;
}

char *digest_gpu_memory(const struct digest *digest)
{
    const struct summary *summary = &digest->summary;
    const int64_t *total = summary->basis.total.values;
    int64_t spare = total[METRIC_GPU_SPARE];
    if (!(summary->basis.measured & MEASURED_GPU_MEMORY))
        return NULL;
    return alloc_format(
        "GPU memory %s, peak %s%s%s", cell_bytes((double)total[METRIC_GPU_LIVE], false).text,
        cell_bytes((double)summary->gpu_peak_bytes, false).text,
        spare ? ", reserved but unused " : "", spare ? cell_bytes((double)spare, false).text : "");
}

char *digest_gpu_failure(const struct digest *digest, const struct gpu_failures *failures)
{
    if (!failures->latest)
        return NULL;
    struct place place = profile_line(digest->profile, failures->line_id);
    char *where = page_where(&place);
    char *text = failures->count > 1 ? alloc_format("%s at %s (the last of %zu failures)",
                                                    failures->latest->text, where, failures->count)
                                     : alloc_format("%s at %s", failures->latest->text, where);
    free(where);
    return text;
}
