#include "sampler/thread/resident_memory.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "sampler/thread/sampler.h"

/* A high is reported at once if it passes the last by this much, and by this part of it. */
#define HIGH_STEP (4 << 20)
#define HIGH_STEP_SHARE 32
/* Time for a fork, and for the look after it. */
#define FORK_NS (100 * NS_PER_MS)
#define BRIEF_FORK_NS (5 * NS_PER_MS)
#define BRIEF_FORK_FAULTS 512

_Static_assert(STACK_BITS <= CELL_STACK_BITS, "a cell must hold any stack's id");

static bool read_pages(void *owner, uint64_t first_page, uint8_t *states)
{
    struct sampler *sampler = owner;
    struct descriptor *page_map = &sampler->resident.page_map;
    /* Where the sampler has no table of its own, the program can close it. */
    if (descriptor_number(page_map) < 0)
        descriptors_keep(sampler, page_map, os_pages_open(OS_THIS_THREAD));
    return page_map->open && os_pages_read(page_map->number, first_page, CHUNK_PAGES, states);
}

static bool each_mapping(void *owner, os_mapping_visitor *visit, void *context)
{
    (void)owner;
    return os_each_mapping(OS_SELF, visit, context);
}

static int64_t resident_bytes(void *owner)
{
    struct sampler *sampler = owner;
    return os_resident_bytes(OS_SELF, sampler->shared->control.tid,
                             descriptor_number(&sampler->watches.statm));
}

static int64_t count_faults(void *owner)
{
    (void)owner;
    return os_page_faults(OS_SELF, 0);
}

static void charge(void *owner, uint32_t stack, int64_t bytes, bool first_touched)
{
    struct sampler *sampler = owner;
    totals_reside(sampler, stack, bytes)[METRIC_FIRST_TOUCHED] += first_touched ? bytes : 0;
    totals_make_room(sampler, sampler->resident.restating_until_ns);
}

static uint32_t line_of(void *owner, uint32_t stack)
{
    return stacks_charged_frame(owner, stack);
}

void resident_memory_open(struct sampler *sampler)
{
    struct resident_memory *memory = &sampler->resident;
    const struct process *process = sampler->process;
    memory->earlier_peak_bytes = process->age_ns ? os_resident_peak_bytes(OS_THIS_THREAD) : 0;
    if (!process->watching_memory)
        return;
    int page_map = os_pages_open(OS_THIS_THREAD);
    descriptors_keep(sampler, &memory->page_map, page_map);
    memory->is_measured = page_map >= 0;
    struct page_source source = {
        .owner = sampler,
        .read_pages = read_pages,
        .each_mapping = each_mapping,
        .resident_bytes = resident_bytes,
        .count_faults = count_faults,
        .own = {{(uintptr_t)sampler->shared, (uintptr_t)(sampler + 1) + getpagesize() - 1},
                {process->object_pool.start, process->object_pool.end}},
    };
    resident_open(&memory->map, (struct resident_options){source, charge, line_of, getpagesize(),
                                                          process->age_ns != 0});
}

static bool is_watching(const struct resident_memory *memory)
{
    return memory->is_measured && !memory->is_frozen;
}

void resident_memory_see_sample(struct sampler *sampler, uint32_t stack,
                                const struct cpu_event *event)
{
    static const enum touch touches[] = {
        [KERNEL_WORK_UNKNOWN] = TOUCH_UNKNOWN,
        [KERNEL_WORK_NONE] = TOUCH_NONE,
        [KERNEL_WORK_SYSTEM_CALL] = TOUCH_IN_SYSTEM_CALL,
        [KERNEL_WORK_PAGE_FAULT] = TOUCH_IN_FAULT,
    };
    struct resident *map = &sampler->resident.map;
    if (!is_watching(&sampler->resident))
        return;
    struct claim claim = {stack, touches[event->kernel_work], event->weight_ns, clock_now()};
    if (claim.touch == TOUCH_UNKNOWN && resident_is_changing(map, claim.time_ns) &&
        os_thread_is_faulting(OS_SELF, sampler->shared->threads.all[event->thread].tid,
                              event->time_ns))
        claim.touch = TOUCH_IN_FAULT;
    else if (claim.touch == TOUCH_UNKNOWN &&
             event->system_share < SYSTEM_SHARE_ALL / TOUCH_SYSTEM_PARTS)
        claim.touch = TOUCH_NONE;
    resident_see_sample(map, claim);
}

static void add_change(struct resident_memory *memory, struct change change)
{
    changes_add(&memory->map.changes, &memory->map.pages, change);
}

void resident_memory_weigh(struct sampler *sampler, uint32_t stack, int64_t bytes)
{
    sampler->resident.weighed_bytes += bytes;
    totals_reside(sampler, stack, bytes);
}

enum residence resident_memory_hold(struct sampler *sampler, const struct memory_event *event,
                                    uint32_t stack)
{
    struct resident_memory *memory = &sampler->resident;
    if (!memory->is_measured)
        return RESIDENCE_NONE;
    /* One that stands for others of its size cannot speak for their pages. */
    if (event->held == event->size &&
        (int64_t)event->size >= BLOCKS_LEAST_PAGES * memory->map.pages.page_size) {
        claims_see_allocation(&memory->map.claims, stack, (int64_t)event->volume);
        add_change(memory, (struct change){.kind = CHANGE_ALLOCATE,
                                           .range = {event->address, event->size},
                                           .stack = stack,
                                           .is_mapped = event->is_mapped,
                                           .carried = event->held - event->volume,
                                           .time_ns = clock_now()});
        return event->is_mapped ? RESIDENCE_BY_MAPPING : RESIDENCE_BY_PAGES;
    }
    if (event->is_mapped)
        return RESIDENCE_NONE;
    if (!range_holds(sampler->process->object_pool, event->address))
        blocks_see_small(&memory->map.pages, event->address);
    claims_see_allocation(&memory->map.claims, stack, (int64_t)event->held);
    resident_memory_weigh(sampler, stack, unwritten_hold(sampler, event));
    return RESIDENCE_BY_WEIGHT;
}

void resident_memory_free(struct sampler *sampler, int32_t slot, uintptr_t address)
{
    struct resident_memory *memory = &sampler->resident;
    struct block block = sampler->holdings.blocks[slot];
    if (block.residence == RESIDENCE_BY_WEIGHT) {
        claims_see_allocation(&memory->map.claims, block.stack, -(int64_t)block.bytes);
        resident_memory_weigh(sampler, block.stack,
                              -unwritten_free(&memory->unwritten, slot, (int64_t)block.bytes));
    } else if (block.residence && address) {
        enum change_kind kind = block.residence == RESIDENCE_BY_PAGES ? CHANGE_KEEP : CHANGE_UNMAP;
        add_change(memory, (struct change){.kind = kind, .range = {address, block.bytes}});
    }
}

void resident_memory_unmap(struct sampler *sampler, struct block_range range)
{
    if (sampler->resident.is_measured && range.size)
        add_change(&sampler->resident, (struct change){.kind = CHANGE_UNMAP, .range = range});
}

void resident_memory_apply(struct sampler *sampler, const struct memory_event *event)
{
    if (sampler->resident.is_measured)
        add_change(
            &sampler->resident,
            (struct change){.kind = event->type == EVENT_ARENA ? CHANGE_KEEP : CHANGE_RELEASE,
                            .range = {event->address, event->size}});
}

/* The pages of such a child are taken to be its parent's. */
static bool is_unscanned_fork(const struct sampler *sampler)
{
    return sampler->process->is_fork && !sampler->resident.map.search.looks;
}

/* A child that is gone at once has hardly a page of its own, and a scan would outlast its life. */
static bool is_brief_fork(const struct sampler *sampler, int64_t now_ns)
{
    return is_unscanned_fork(sampler) && now_ns < sampler->start_ns + BRIEF_FORK_NS &&
           count_faults(NULL) < BRIEF_FORK_FAULTS;
}

bool resident_memory_look(struct sampler *sampler, int64_t now_ns, bool is_last)
{
    struct resident_memory *memory = &sampler->resident;
    bool was_frozen = memory->is_frozen;
    if (!memory->is_measured)
        return false;
    if (is_last && is_brief_fork(sampler, now_ns))
        return false;
    memory->is_frozen = sampler->interpreter->is_finalizing();
    if (was_frozen && memory->is_frozen)
        return false;
    memory->map.search.rules.has_forked = now_ns < sampler->process->forked_ns + FORK_NS;
    resident_look(&memory->map, now_ns,
                  memory->is_frozen ? LOOK_IN_TEARDOWN
                  : is_last         ? LOOK_LAST
                                    : LOOK_ORDINARY);
    unwritten_review(sampler, now_ns, is_last || memory->is_frozen);
    int64_t total = resident_parts(&memory->map).total, high = memory->sent_high_bytes;
    memory->total_bytes = memory->is_frozen ? number_max(total, memory->total_bytes) : total;
    return total > high + number_max(HIGH_STEP, high / HIGH_STEP_SHARE);
}

void resident_memory_restate(struct sampler *sampler, int64_t deadline_ns)
{
    sampler->resident.restating_until_ns = deadline_ns;
    pages_restate(&sampler->resident.map.pages);
    sampler->resident.restating_until_ns = 0;
}

void resident_memory_describe(struct sampler *sampler, struct record_status *status, bool is_last)
{
    struct resident_memory *memory = &sampler->resident;
    int64_t total = memory->total_bytes ?: resident_bytes(sampler);
    memory->sent_high_bytes = number_max(memory->sent_high_bytes, total);
    /* It is slow to read, and cannot rise while the program only waits. */
    if (is_last || memory->peak_activity != sampler->samples)
        memory->peak_bytes = number_max(memory->peak_bytes, os_resident_peak_bytes(OS_THIS_THREAD));
    memory->peak_activity = sampler->samples;
    status->rss_bytes = total;
    status->rss_peak_bytes =
        number_max(memory->peak_bytes > memory->earlier_peak_bytes ? memory->peak_bytes : 0,
                   memory->sent_high_bytes);
    if (!memory->is_measured)
        return;
    struct resident_parts parts = resident_parts(&memory->map);
    status->shared_bytes = is_unscanned_fork(sampler) ? total : parts.shared;
    status->library_bytes = parts.library;
    status->kept_bytes = number_max(parts.heap - memory->weighed_bytes, 0);
}
