#include "profile/scan.h"

#include <math.h>
#include <stdlib.h>

struct query query_default(const struct profile *profile)
{
    return (struct query){
        .window = WINDOW_WHOLE_RUN,
        .scope = profile_scope(profile),
        .threshold_percent = THRESHOLD_DEFAULT_PERCENT,
    };
}

/* The sealed slices, then the open one, then NULL. */
static const struct slice *slice_at(const struct profile *profile, size_t index)
{
    size_t count = profile->history.slices.count;
    if (index == count)
        return &profile->open;
    return index < count ? profile->history.slices.items[index] : NULL;
}

/* The border nearest to `time_ns` among those from `low_ns` to `high_ns`; `fallback` if none. */
static int64_t nearest_border(const struct profile *profile, int64_t time_ns, int64_t low_ns,
                              int64_t high_ns, int64_t fallback)
{
    int64_t best = fallback;
    const struct slice *slice;
    for (size_t i = 0; (slice = slice_at(profile, i)); i++) {
        int64_t border = slice->end_ns;
        if (border >= low_ns && border <= high_ns &&
            llabs(border - time_ns) < llabs(best - time_ns))
            best = border;
    }
    return best;
}

static void place_window(const struct profile *profile, const struct query *query,
                         struct basis *basis)
{
    int64_t start = profile->start_ns, now = profile->now_ns, from = start, to = now;
    if (query->window == WINDOW_RECENT) {
        from = now - WINDOW_RECENT_NS;
    } else if (query->window == WINDOW_SINCE_MARK && profile->mark_ns) {
        from = profile->mark_ns;
    } else if (query->window == WINDOW_RANGE) {
        from = query->from_ns;
        to = number_min(number_max(query->to_ns, start), now);
    }
    from = number_min(number_max(from, start), to);
    basis->to_ns = nearest_border(profile, to, start + 1, now, now);
    /* A window with any length keeps at least one slice. */
    basis->from_ns = nearest_border(profile, from, start, basis->to_ns - (from < to), start);
}

struct scan scan_start(const struct profile *profile, const struct query *query)
{
    struct scan scan = {.profile = profile, .query = *query};
    place_window(profile, query, &scan.basis);
    scan.from_start = scan.basis.from_ns == profile->start_ns;
    const struct process *process = profile_process(profile, query->process);
    scan.basis.measured = process ? process->measured : profile->processes.measured;
    return scan;
}

bool scan_next_slice(struct scan *scan)
{
    while ((scan->slice = slice_at(scan->profile, scan->next_slice))) {
        scan->next_slice++;
        /* The slices of several collectors overlap; each counts where its middle is. */
        int64_t middle = scan->slice->end_ns - (scan->slice->end_ns - scan->slice->start_ns) / 2;
        if (middle > scan->basis.to_ns || (middle <= scan->basis.from_ns && !scan->from_start))
            continue;
        struct span bytes = buffer_span(&scan->slice->entries);
        scan->entry.end = bytes.data;
        scan->end = bytes.data + bytes.size;
        return true;
    }
    return false;
}

uint32_t scan_thread(const struct scan *scan)
{
    uint32_t thread = scan->entry.thread;
    if (thread <= THREAD_SHORT_LIVED)
        return thread;
    const struct process *process = profile_process(scan->profile, scan->entry.process);
    return profile_thread(process, thread) ? thread : THREAD_SHORT_LIVED;
}

struct cost scan_slice_total(struct scan *scan)
{
    if (!scan_is_narrowed(scan))
        return scan->slice->total;
    struct cost total = {0};
    while (scan_next_in_slice(scan))
        slice_add_entry(&scan->entry, total.values);
    return total;
}

struct basis scan_basis(const struct profile *profile, const struct query *query)
{
    struct scan scan = scan_start(profile, query);
    while (scan_next_slice(&scan)) {
        struct cost total = scan_slice_total(&scan);
        cost_add(&scan.basis.total, &total);
    }
    return scan.basis;
}

void scan_begin_trend(struct trend *trend, size_t points)
{
    *trend = (struct trend){.count = points < TREND_MAX_POINTS ? points : TREND_MAX_POINTS};
}

/* In steps from the start of the window. */
static double position_of(const struct scan *scan, const struct trend *trend, int64_t time_ns)
{
    double share = (double)(time_ns - scan->basis.from_ns) /
                   (double)number_max(scan->basis.to_ns - scan->basis.from_ns, 1);
    return fmin(fmax(share, 0), 1) * (double)trend->count;
}

void scan_add_to_trend(const struct scan *scan, struct trend *trend, int64_t cpu_ns,
                       int64_t wait_ns, int64_t bytes)
{
    if (!trend->count)
        return;
    double from = position_of(scan, trend, scan->slice->start_ns);
    double to = position_of(scan, trend, scan->slice->end_ns);
    size_t step = (size_t)fmin(from, (double)trend->count - 1);
    do {
        double inside = fmin(to, (double)step + 1) - fmax(from, (double)step);
        double share = to > from ? inside / (to - from) : 1;
        trend->cpu[step] += (float)(share * (double)cpu_ns);
        trend->wait[step] += (float)(share * (double)wait_ns);
        trend->memory[step] += (float)(share * (double)bytes);
    } while ((double)++step < to);
}

void scan_add_entry_to_trend(const struct scan *scan, struct trend *trend)
{
    scan_add_to_trend(scan, trend, slice_sum(&scan->entry, METRICS_CPU),
                      slice_sum(&scan->entry, METRICS_WAIT),
                      slice_sum(&scan->entry, METRIC_BIT(METRIC_LIVE)));
}

void scan_finish_trend(const struct scan *scan, struct trend *trend, double start_bytes)
{
    int64_t window_ns = scan->basis.to_ns - scan->basis.from_ns;
    float to_percent = window_ns ? 100.0F * (float)trend->count / (float)window_ns : 0;
    for (size_t step = 0; step < trend->count; step++) {
        trend->cpu[step] *= to_percent;
        trend->wait[step] *= to_percent;
        start_bytes += trend->memory[step];
        trend->memory[step] = (float)start_bytes;
    }
}
