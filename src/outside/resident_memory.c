#include "outside/resident_memory.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "os/thread.h"
#include "outside/tracee.h"

#define IDLE_INTERVAL_NS (100 * NS_PER_MS)
/* A first thread that has no frames for longer belongs to a host, such as uWSGI. */
#define TEARDOWN_NS (3 * NS_PER_S)

static bool read_pages(void *owner, uint64_t first_page, uint8_t *states)
{
    const struct tracee *tracee = owner;
    return os_pages_read(tracee->resident.page_map, first_page, CHUNK_PAGES, states);
}

static bool each_mapping(void *owner, os_mapping_visitor *visit, void *context)
{
    const struct tracee *tracee = owner;
    return os_each_mapping(tracee->copies.pid, visit, context);
}

static int64_t resident_bytes(void *owner)
{
    const struct tracee *tracee = owner;
    return os_resident_bytes(tracee->pid, tracee->copies.pid, tracee->resident.resident_size);
}

static int64_t count_faults(void *owner)
{
    const struct tracee *tracee = owner;
    return os_page_faults(tracee->pid, 0);
}

static void charge(void *owner, uint32_t stack, int64_t bytes, bool first_touched)
{
    struct tracee *tracee = owner;
    int64_t *values = sender_totals(&tracee->sender, stack, THREAD_NONE);
    values[METRIC_RESIDENT] += bytes;
    values[METRIC_FIRST_TOUCHED] += first_touched ? bytes : 0;
    values[METRIC_RESIDENT_RISE] =
        number_max(values[METRIC_RESIDENT_RISE], values[METRIC_RESIDENT]);
}

/* Lines matter only for allocations, and none is seen. */
static uint32_t line_of(void *owner, uint32_t stack)
{
    (void)owner;
    return stack;
}

void resident_memory_open(struct tracee *tracee, bool was_there)
{
    struct resident_memory *memory = &tracee->resident;
    if ((memory->page_map = os_pages_open(tracee->copies.pid)) < 0)
        return;
    memory->resident_size = os_source_open(tracee->pid, tracee->copies.pid, OS_SOURCE_RESIDENT);
    memory->map = alloc_zeroed(1, sizeof *memory->map);
    struct page_source source = {.owner = tracee,
                                 .read_pages = read_pages,
                                 .each_mapping = each_mapping,
                                 .resident_bytes = resident_bytes,
                                 .count_faults = count_faults};
    resident_open(memory->map,
                  (struct resident_options){source, charge, line_of, getpagesize(), was_there});
}

void resident_memory_close(struct resident_memory *memory)
{
    if (!memory->map)
        return;
    close(memory->page_map);
    if (memory->resident_size >= 0)
        close(memory->resident_size);
    free(memory->map);
}

void resident_memory_see_sample(struct tracee *tracee, pid_t tid, uint32_t stack,
                                struct account_sample sample)
{
    struct resident *map = tracee->resident.map;
    if (!map)
        return;
    struct claim claim = {stack, TOUCH_NONE, sample.weight_ns, clock_now()};
    if (resident_is_changing(map, claim.time_ns) &&
        os_thread_is_faulting(tracee->pid, tid, tracee->swept_ns))
        claim.touch = TOUCH_IN_FAULT;
    else if (sample.place.system_share >= ACCOUNT_SHARE_ALL / TOUCH_SYSTEM_PARTS)
        claim.touch = TOUCH_UNKNOWN;
    resident_see_sample(map, claim);
}

void resident_memory_see_first_thread(struct resident_memory *memory, bool has_frames,
                                      int64_t now_ns)
{
    memory->frameless_ns = has_frames ? 0 : memory->frameless_ns ?: now_ns;
}

void resident_memory_look(struct tracee *tracee, bool has_run)
{
    struct resident_memory *memory = &tracee->resident;
    int64_t now_ns = clock_now();
    /* What the program held as it ended is what counts. */
    bool may_be_ending = memory->frameless_ns && now_ns < memory->frameless_ns + TEARDOWN_NS;
    if (!memory->map || may_be_ending ||
        (!has_run && now_ns < memory->looked_ns + IDLE_INTERVAL_NS))
        return;
    memory->looked_ns = now_ns;
    resident_look(memory->map, now_ns, LOOK_ORDINARY);
}

void resident_memory_describe(struct tracee *tracee)
{
    struct record_status *status = &tracee->status;
    if (tracee->resident.map) {
        struct resident_parts parts = resident_parts(tracee->resident.map);
        status->rss_bytes = parts.total ?: (int64_t)status->rss_bytes;
        status->shared_bytes = parts.shared;
        status->library_bytes = parts.library;
    }
    /* The kernel's own mark may be from before watching began. */
    status->rss_peak_bytes =
        number_max((int64_t)status->rss_peak_bytes, (int64_t)status->rss_bytes);
}
