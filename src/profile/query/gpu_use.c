#include "profile/query/gpu_use.h"

#include "profile/query/scan.h"
#include "profile/query/sums.h"

double gpu_use_idle_percent(const struct basis *basis)
{
    double idle = (double)basis->total.values[METRIC_GPU_IDLE];
    double all = idle + (double)basis->total.values[METRIC_GPU_BUSY];
    return all > 0 ? 100 * idle / all : -1;
}

uint32_t gpu_use_idlest_line(const struct profile *profile, const struct query *query)
{
    struct scan scan = scan_start(profile, query);
    if (!(scan.basis.measured & MEASURED_GPU_IDLE))
        return 0;
    struct frame_sums sums = sums_of_metrics(&scan, METRIC_BIT(METRIC_GPU_IDLE));
    const int64_t *by_frame = sums.of_metric[METRIC_GPU_IDLE];
    struct map by_line = {0};
    uint32_t idlest = 0;
    for (uint32_t frame = 1; by_frame && frame < profile->code.frames.count; frame++) {
        uint32_t line = profile->code.frames.items[frame].line;
        if (!by_frame[frame])
            continue;
        map_set(&by_line, line, number_add(map_get(&by_line, line), by_frame[frame]));
        if (map_get(&by_line, line) > map_get(&by_line, idlest))
            idlest = line;
    }
    map_free(&by_line);
    sums_free_frames(&sums);
    return idlest;
}

struct gpu_failures gpu_use_failures(const struct profile *profile, const struct query *query)
{
    struct gpu_failures failures = {0};
    for (size_t i = 0; i < profile->events.all.count; i++) {
        const struct logged_event *event = &profile->events.all.items[i];
        if (event->kind != EVENT_GPU_OOM || (query->process && event->process != query->process))
            continue;
        failures.count++;
        if (!failures.latest || event->start_ns >= failures.latest->start_ns)
            failures.latest = event;
    }
    if (failures.latest)
        failures.line_id = profile->code.frames.items[failures.latest->frame].line;
    return failures;
}

char *gpu_use_scaling(const struct summary *summary)
{
    if (!(summary->flags & STATUS_GPU_SCALED))
        return NULL;
    double percent = 100 * summary->gpu_traced_share;
    return alloc_format("GPU times (~) are scaled up from the %.*f%% of the time that was traced",
                        percent < 9.95 || percent >= 99.5, percent);
}
