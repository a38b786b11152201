#include "profile/query/scan.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/bits.h"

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
        to = number_within(query->to_ns, start, now);
    }
    from = number_within(from, start, to);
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

size_t scan_passes(const struct scan *window, struct scan passes[static SCAN_MAX_PASSES])
{
    const struct profile *profile = window->profile;
    size_t count = 1;
    passes[0] = *window;
    if (!(profile->processes.measured & (MEASURED_RESIDENT | MEASURED_GPU_MEMORY)))
        return count;
    if (!window->from_start) {
        passes[count] = *window;
        passes[count].from_start = true;
        passes[count].ignored = ~scan_standing(&window->query);
        passes[0].ignored = ~passes[count++].ignored;
    }
    if (window->basis.to_ns < profile->now_ns) {
        passes[count - 1].ignored |= METRICS_AT_PEAK;
        passes[count] = *window;
        passes[count].from_start = true;
        passes[count].basis.to_ns = profile->now_ns;
        passes[count++].ignored = ~METRICS_AT_PEAK;
    }
    return count;
}

static const struct slice *part_in_view(const struct scan *scan)
{
    uint32_t label = scan->query.label;
    return label ? slice_of_label(scan->profile, scan->slice, label) : scan->slice;
}

static void enter_slice(struct scan *scan, bool by_owner)
{
    const struct slice *part = part_in_view(scan);
    struct span bytes = by_owner ? slice_by_owner(part) : buffer_span(&part->entries);
    scan->entry.end = bytes.data;
    scan->end = bytes.data + bytes.size;
}

struct scan scan_one_slice(const struct profile *profile, const struct slice *slice)
{
    struct scan scan = {.profile = profile, .next_slice = SIZE_MAX, .slice = slice, .sign = 1};
    enter_slice(&scan, false);
    return scan;
}

/* How many times the current slice counts. */
static int64_t sign_of_slice(const struct scan *scan)
{
    const struct slice *slice = scan->slice;
    /* The slices of several collectors overlap; each counts where its middle is. */
    int64_t middle = slice->end_ns - (slice->end_ns - slice->start_ns) / 2;
    bool inside = middle <= scan->basis.to_ns && (middle > scan->basis.from_ns || scan->from_start);
    bool sealed = slice != &scan->profile->open;
    return scan->slices == SLICES_OF_WINDOW ? inside
           : scan->slices == SLICES_SEALED  ? sealed
                                            : inside - sealed;
}

bool scan_next_slice(struct scan *scan)
{
    while ((scan->slice = slice_at(scan->profile, scan->next_slice))) {
        scan->next_slice++;
        scan->sign = sign_of_slice(scan);
        if (scan->sign) {
            enter_slice(scan, scan->by_owner);
            return true;
        }
    }
    return false;
}

size_t scan_bytes(struct scan scan)
{
    size_t bytes = 0;
    do
        bytes += (size_t)(scan.end - scan.entry.end);
    while (scan_next_slice(&scan));
    return bytes;
}

/* Most entries are passed over, so this reads no more of them than it must. */
static const uint8_t *find_among(const uint8_t *entry, const uint8_t *end, const uint64_t *stacks)
{
    while (entry < end) {
        const uint8_t *at = entry;
        slice_varint(&at);
        size_t size = slice_varint(&at);
        const uint8_t *next = at + size;
        if (bits_has(stacks, slice_varint(&at)))
            break;
        entry = next;
    }
    return entry;
}

bool scan_next_among(struct scan *scan, const uint64_t *stacks)
{
    do {
        scan->entry.end = find_among(scan->entry.end, scan->end, stacks);
        if (!scan_next(scan))
            return false;
    } while (!bits_has(stacks, scan->entry.stack));
    return true;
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
    if (!scan->query.process)
        return part_in_view(scan)->total;
    struct cost total = {0};
    enter_slice(scan, true);
    while (scan_next_in_slice(scan))
        slice_add_entry(&scan->entry, total.values);
    return total;
}

struct basis scan_basis(const struct profile *profile, const struct query *query)
{
    struct scan scan = scan_start(profile, query);
    struct scan passes[SCAN_MAX_PASSES];
    for (size_t i = 0, count = scan_passes(&scan, passes); i < count; i++) {
        while (scan_next_slice(&passes[i])) {
            struct cost total = scan_slice_total(&passes[i]);
            for (int metric = 0; metric < METRIC_COUNT; metric++)
                if (!(passes[i].ignored & METRIC_BIT(metric)))
                    number_grow(&scan.basis.total.values[metric], total.values[metric]);
        }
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
    return MIN(MAX(share, 0), 1) * (double)trend->count;
}

void scan_add_to_trend(const struct scan *scan, struct trend *trend, struct trend_amounts amounts)
{
    if (!trend->count)
        return;
    double from = position_of(scan, trend, scan->slice->start_ns);
    double to = position_of(scan, trend, scan->slice->end_ns);
    size_t step = (size_t)MIN(from, (double)trend->count - 1);
    do {
        double inside = MIN(to, (double)step + 1) - MAX(from, (double)step);
        double share = to > from ? inside / (to - from) : 1;
        trend->cpu[step] += (float)(share * (double)amounts.cpu_ns);
        trend->wait[step] += (float)(share * (double)amounts.wait_ns);
        trend->memory[step] += (float)(share * (double)amounts.bytes);
        trend->gpu_memory[step] += (float)(share * (double)amounts.gpu_bytes);
    } while ((double)++step < to);
}

void scan_add_entry_to_trend(const struct scan *scan, struct trend *trend)
{
    scan_add_to_trend(scan, trend,
                      (struct trend_amounts){slice_sum(&scan->entry, METRICS_CPU),
                                             slice_sum(&scan->entry, METRICS_WAIT),
                                             slice_sum(&scan->entry, METRIC_BIT(METRIC_LIVE)),
                                             slice_sum(&scan->entry, METRIC_BIT(METRIC_GPU_LIVE))});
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
        trend->gpu_memory[step] += step ? trend->gpu_memory[step - 1] : 0;
    }
}
