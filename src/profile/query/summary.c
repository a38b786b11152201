#include "profile/query/summary.h"

#include <math.h>

#include "profile/query/scan.h"

/* Sums for a least-squares line through the memory level, each slice weighted by its length. */
struct fit {
    double weight, time, level, time_squared, product;
};

static void fit_add(struct fit *fit, double from_s, double to_s, double before, double after)
{
    double weight = to_s - from_s, time = (from_s + to_s) / 2, level = (before + after) / 2;
    fit->weight += weight;
    fit->time += weight * time;
    fit->level += weight * level;
    fit->time_squared += weight * (time * time + weight * weight / 12);
    fit->product += weight * (time * level + weight * (after - before) / 12);
}

static double fit_slope(const struct fit *fit)
{
    double spread = fit->weight * fit->time_squared - fit->time * fit->time;
    return spread > 0 ? (fit->weight * fit->product - fit->time * fit->level) / spread : 0;
}

static double seconds_in(const struct basis *basis, int64_t time_ns)
{
    return (double)(time_ns - basis->from_ns) / (double)NS_PER_S;
}

/* The history shows a peak only if a slice ends on it. */
static void raise_to_known_peaks(struct summary *summary, const struct profile *profile,
                                 const struct query *query)
{
    bool whole = !query->process || profile->processes.last_id == 1;
    const struct process *only = profile_process(profile, query->process);
    if (whole) {
        summary->live_peak_bytes =
            number_max(summary->live_peak_bytes, model_peak(profile, LEDGER_LIVE, 0, SCOPE_ALL));
        summary->gpu_peak_bytes =
            number_max(summary->gpu_peak_bytes, model_peak(profile, LEDGER_GPU, 0, SCOPE_ALL));
    }
    if (!summary->memory_is_rss)
        summary->peak_bytes = summary->live_peak_bytes;
    /* The history also counts ended processes that linger, but only it can add up collectors. */
    else if (whole && profile->rss.peak.bytes)
        summary->peak_bytes = number_max(profile->rss.peak.bytes,
                                         profile->rss.collectors > 1 ? summary->peak_bytes : 0);
    else if (only && only->status.rss_peak_bytes <= INT64_MAX)
        summary->peak_bytes = number_max(summary->peak_bytes, (int64_t)only->status.rss_peak_bytes);
}

/* Memory is a level, so it is summed from the start of the run, and only by process. */
static void add_memory(struct summary *summary, const struct profile *profile, struct query query)
{
    query.thread = query.label = 0;
    struct scan window = scan_start(profile, &query), scan = window;
    scan.from_start = true;
    summary->memory_is_rss =
        scan.basis.measured & MEASURED_RESIDENT || !(scan.basis.measured & MEASURED_MEMORY);
    struct cost sum = {0};
    struct fit fit = {0};
    int64_t before_window = 0;
    scan_next_slice(&window);
    while (scan_next_slice(&scan)) {
        struct cost total = scan_slice_total(&scan);
        int64_t before = summary->memory_bytes;
        cost_add(&sum, &total);
        summary->rss = rss_parts_of(&sum, !query.process);
        summary->live_bytes = sum.values[METRIC_LIVE];
        summary->memory_bytes = summary->memory_is_rss ? summary->rss.total : summary->live_bytes;
        summary->live_peak_bytes = number_max(summary->live_peak_bytes, summary->live_bytes);
        summary->peak_bytes = number_max(summary->peak_bytes, summary->memory_bytes);
        /* One process's snapshot is of its highest; those of several are of different moments. */
        summary->gpu_peak_bytes =
            number_max(summary->gpu_peak_bytes,
                       sum.values[query.process ? METRIC_GPU_AT_PEAK : METRIC_GPU_LIVE]);
        int64_t change = number_add(summary->memory_bytes, -before);
        if (scan.slice != window.slice) {
            number_grow(&before_window, change);
            continue;
        }
        scan_next_slice(&window);
        scan_add_to_trend(&scan, &summary->trend, (struct trend_amounts){.bytes = change});
        /* What a process already had when it was met is no growth. */
        if (profile->processes.age_ns && scan.slice->start_ns <= profile->processes.attached_ns)
            continue;
        fit_add(&fit, seconds_in(&scan.basis, scan.slice->start_ns),
                seconds_in(&scan.basis, scan.slice->end_ns), (double)before,
                (double)summary->memory_bytes);
    }
    scan_finish_trend(&scan, &summary->trend, (double)before_window);
    summary->growth_bytes_per_s = profile->totals_only ? 0 : fit_slope(&fit);
    raise_to_known_peaks(summary, profile, &query);
}

/* A process that has just begun, or is too brief to be asked, has no say. */
static int64_t common_limit(const struct profile *profile, const struct query *query)
{
    const struct record_status *common = NULL;
    for (size_t i = 0; i < profile_process_count(profile); i++) {
        const struct process *process = profile_process_at(profile, i);
        bool in_view = query->process ? process->id == query->process
                                      : !process->end_ns || !profile->processes.live;
        if (!in_view || !process->status.limit_group)
            continue;
        if (common && common->limit_group != process->status.limit_group)
            return 0;
        common = &process->status;
    }
    return common && common->limit_bytes <= INT64_MAX ? (int64_t)common->limit_bytes : 0;
}

static size_t count_threads(const struct process *process)
{
    size_t count = 0;
    for (size_t i = 0; i < process->threads.count; i++)
        count += process->end_ns || process->threads.items[i].state != THREAD_ENDED;
    return count;
}

static void add_processes(struct summary *summary, const struct profile *profile,
                          const struct query *query)
{
    const struct processes *processes = &profile->processes;
    if (!query->process) {
        summary->samples = processes->samples;
        summary->dropped_samples = processes->dropped_samples;
        summary->flags = processes->flags & ~(unsigned)STATUS_RATE_LOWERED;
        summary->processes = processes->live ? 0 : processes->last_id - processes->members.count;
    }
    for (size_t i = 0; i < processes->members.count; i++) {
        const struct process *process = profile_process_at(profile, i);
        const struct record_status *status = &process->status;
        if (query->process && process->id != query->process)
            continue;
        if (!summary->python[0])
            summary->python = process->python;
        summary->samples += status->samples;
        summary->dropped_samples += status->dropped_samples;
        if (status->flags & STATUS_GPU_SCALED)
            summary->gpu_traced_share =
                fmin(summary->gpu_traced_share, (double)status->gpu_traced_ppm / 1e6);
        if (process->end_ns && processes->live && !query->process)
            continue;
        summary->processes++;
        summary->threads += count_threads(process);
        summary->flags |= (unsigned)status->flags;
        if (status->rate_hz && (!summary->rate_hz || status->rate_hz < summary->rate_hz))
            summary->rate_hz = (unsigned)status->rate_hz;
    }
}

void summary_query(struct summary *summary, const struct profile *profile,
                   const struct query *query, size_t trend_points)
{
    struct scan scan = scan_start(profile, query);
    *summary = (struct summary){.basis = scan_basis(profile, query),
                                .python = "",
                                .gpu_traced_share = 1,
                                .age_ns = profile->processes.age_ns,
                                .limit_bytes = common_limit(profile, query)};
    scan_begin_trend(&summary->trend, profile->totals_only ? 0 : trend_points);
    while (summary->trend.count && scan_next_slice(&scan)) {
        struct cost total = scan_slice_total(&scan);
        scan_add_to_trend(
            &scan, &summary->trend,
            (struct trend_amounts){.cpu_ns = cost_cpu(&total), .wait_ns = cost_wait(&total)});
    }
    add_memory(summary, profile, *query);
    add_processes(summary, profile, query);
}
