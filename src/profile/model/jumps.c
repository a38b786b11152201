#include "profile/model/jumps.h"

#include <stdio.h>
#include <stdlib.h>

#include "profile/model/model.h"

#define STEP_NS NS_PER_S
/* A program's start is no jump. */
#define FIRST_STEPS 3
/* A jump ends when it has been over for this long. */
#define CALM_NS (3 * NS_PER_S)

#define CPU_LEAST_POINTS 30
#define CPU_LEAST_RATIO 1.5
#define CPU_LEAST_STEPS 2
/* By then it is the usual level. */
#define CPU_LONGEST_NS (300 * NS_PER_S)

#define MEMORY_LEAST_BYTES (50 * BYTES_PER_MB)
#define MEMORY_LEAST_SHARE 0.2
/* A rise goes on while each new high adds this part of it. */
#define MEMORY_PARTS 20

/* A frame of the line that gained most of these metrics during the event. */
static uint32_t top_frame(const struct profile *profile, const struct logged_event *event,
                          uint64_t metrics)
{
    struct map by_line = {0};
    uint32_t top = 0;
    for (size_t i = profile->history.slices.count; i--;) {
        const struct slice *slice = profile->history.slices.items[i];
        struct span bytes = buffer_span(&slice->entries);
        if (slice->end_ns <= event->start_ns)
            break;
        for (struct slice_entry entry = {.end = bytes.data};
             slice->start_ns < event->end_ns && entry.end < bytes.data + bytes.size;) {
            entry = slice_read(entry.end);
            int64_t amount = slice_sum(&entry, metrics);
            uint32_t line = model_charged_line(profile, entry.stack, profile_scope(profile));
            if (amount <= 0 || !line)
                continue;
            map_set(&by_line, line, number_add(map_get(&by_line, line), amount));
            top = map_get(&by_line, line) > map_get(&by_line, top) ? line : top;
        }
    }
    map_free(&by_line);
    return top ? profile->code.lines.items[top].frame : 0;
}

/* Finding the line takes a pass over the jump's history, so it is done ever more seldom. */
static void report(struct profile *profile, struct jump *jump, uint64_t metrics, bool is_over)
{
    if (is_over || !(jump->steps & (jump->steps - 1)))
        jump->event.frame = top_frame(profile, &jump->event, metrics);
    event_log_put(profile, jump->event);
}

static int compare_floats(const void *left, const void *right)
{
    return NUMBER_ORDER(*(const float *)left, *(const float *)right);
}

static double usual_cpu(const struct jumps *jumps)
{
    float sorted[JUMPS_CPU_STEPS];
    size_t count = jumps->steps < JUMPS_CPU_STEPS ? jumps->steps : JUMPS_CPU_STEPS;
    memcpy(sorted, jumps->cpu_percent, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_floats);
    return sorted[(count - 1) / 2];
}

static void follow_cpu(struct profile *profile, int64_t end_ns, double percent)
{
    struct jumps *jumps = &profile->jumps;
    struct jump *jump = &jumps->of_cpu;
    struct logged_event *event = &jump->event;
    double usual = event->start_ns ? jump->usual : usual_cpu(jumps);
    bool is_high = percent >= usual + CPU_LEAST_POINTS && percent >= usual * CPU_LEAST_RATIO;
    if (is_high && !event->start_ns)
        *jump =
            (struct jump){{.kind = EVENT_CPU_JUMP, .start_ns = jumps->start_ns}, .usual = usual};
    if (!event->start_ns)
        return;
    if (is_high) {
        jump->steps++;
        jump->reached += percent;
        event->end_ns = end_ns;
        number_grow(&event->size, number_from_double((percent - usual) / 100 *
                                                     (double)(end_ns - jumps->start_ns)));
        snprintf(event->text, sizeof event->text, "CPU rose from %.0f%% to %.0f%%", usual,
                 jump->reached / (double)jump->steps);
    }
    bool counts = jump->steps >= CPU_LEAST_STEPS;
    bool is_over = end_ns - event->end_ns >= (counts ? CALM_NS : 1) ||
                   end_ns - event->start_ns >= CPU_LONGEST_NS;
    if (counts && (is_high || is_over))
        report(profile, jump, METRICS_CPU, is_over);
    if (is_over)
        event->start_ns = 0;
}

/* From the lowest of the recent steps; it starts with the last that was still near that. */
static void look_for_rise(struct jumps *jumps)
{
    size_t count = jumps->steps < JUMPS_MEMORY_STEPS ? jumps->steps : JUMPS_MEMORY_STEPS;
    double low = (double)jumps->highest_bytes;
    for (size_t i = 0; i < count; i++)
        low = (double)jumps->memory[i].bytes < low ? (double)jumps->memory[i].bytes : low;
    double rise = (double)jumps->highest_bytes - low;
    if (rise < MEMORY_LEAST_BYTES || rise < low * MEMORY_LEAST_SHARE)
        return;
    jumps->of_memory = (struct jump){.event.kind = EVENT_MEMORY_JUMP, .usual = low, .reached = low};
    for (size_t i = 0; i < count; i++)
        if ((double)jumps->memory[i].bytes <= low + rise / MEMORY_PARTS)
            jumps->of_memory.event.start_ns =
                number_max(jumps->of_memory.event.start_ns, jumps->memory[i].end_ns);
}

static void follow_memory(struct profile *profile, int64_t end_ns)
{
    struct jumps *jumps = &profile->jumps;
    struct jump *jump = &jumps->of_memory;
    struct logged_event *event = &jump->event;
    if (!event->start_ns)
        look_for_rise(jumps);
    if (!event->start_ns)
        return;
    double high = (double)jumps->highest_bytes;
    bool rises = high > jump->reached + (jump->reached - jump->usual) / MEMORY_PARTS;
    if (rises) {
        jump->steps++;
        jump->reached = high;
        event->end_ns = end_ns;
        event->size = number_from_double(high - jump->usual);
        snprintf(event->text, sizeof event->text, "memory rose from %.0f MB to %.0f MB",
                 jump->usual / BYTES_PER_MB, high / BYTES_PER_MB);
    }
    bool is_over = end_ns - event->end_ns >= CALM_NS;
    bool by_pages = profile->processes.measured & MEASURED_RESIDENT;
    if (rises || is_over)
        report(profile, jump, METRIC_BIT(by_pages ? METRIC_RESIDENT : METRIC_LIVE), is_over);
    if (!is_over)
        return;
    event->start_ns = 0;
    for (size_t i = 0; i < JUMPS_MEMORY_STEPS; i++)
        jumps->memory[i] = (struct jumps_level){end_ns, jumps->bytes};
}

void jumps_see(struct profile *profile, const struct slice *slice)
{
    struct jumps *jumps = &profile->jumps;
    if (profile->events.stated)
        return;
    jumps->start_ns = jumps->start_ns ?: slice->start_ns;
    number_grow(&jumps->cpu_ns, cost_cpu(&slice->total));
    number_grow(&jumps->bytes, rss_parts_of(&slice->total, true).total);
    jumps->highest_bytes = number_max(jumps->highest_bytes, jumps->bytes);
    int64_t end_ns = slice->end_ns;
    if (end_ns - jumps->start_ns < STEP_NS)
        return;
    double percent = 100 * (double)jumps->cpu_ns / (double)(end_ns - jumps->start_ns);
    if (jumps->steps >= FIRST_STEPS) {
        follow_cpu(profile, end_ns, percent);
        follow_memory(profile, end_ns);
    }
    jumps->cpu_percent[jumps->steps % JUMPS_CPU_STEPS] = (float)percent;
    jumps->memory[jumps->steps++ % JUMPS_MEMORY_STEPS] = (struct jumps_level){end_ns, jumps->bytes};
    /* What it took to start is not part of a later rise. */
    for (size_t i = 0; jumps->steps <= FIRST_STEPS && i < jumps->steps; i++)
        jumps->memory[i] = (struct jumps_level){end_ns, jumps->bytes};
    jumps->start_ns = end_ns;
    jumps->cpu_ns = jumps->highest_bytes = 0;
}
