#include "sampler/thread/gpu_memory.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"
#include "sampler/thread/sampler.h"

#define FIRST_SLOTS 4096
#define FAILURE_PATIENCE_NS (200 * NS_PER_MS)

static void hold(struct sampler *sampler, uint32_t stack, int64_t bytes)
{
    totals_hold_on_gpu(sampler, stack,
                       bytes)[bytes > 0 ? METRIC_GPU_BLOCKS_BORN : METRIC_GPU_BLOCKS_FREED]++;
}

static struct device_block *slot_of(struct gpu_memory *memory, uint64_t address)
{
    size_t slot = hash_word(address) & (memory->slots - 1);
    while (memory->blocks[slot].address && memory->blocks[slot].address != address)
        slot = (slot + 1) & (memory->slots - 1);
    return &memory->blocks[slot];
}

/* False if the table is full. */
static bool make_room(struct gpu_memory *memory)
{
    if (memory->slots == DEVICE_BLOCK_SLOTS)
        return memory->block_count < DEVICE_BLOCK_SLOTS / 4 * 3;
    if (memory->block_count < memory->slots / 2)
        return true;
    size_t count = 0;
    for (size_t slot = 0; slot < memory->slots; slot++)
        if (memory->blocks[slot].address)
            memory->moving[count++] = memory->blocks[slot];
    memset(memory->blocks, 0, memory->slots * sizeof *memory->blocks);
    memory->slots = memory->slots ? 2 * memory->slots : FIRST_SLOTS;
    while (count--)
        *slot_of(memory, memory->moving[count].address) = memory->moving[count];
    return true;
}

static void free_block(struct sampler *sampler, uint64_t address)
{
    struct gpu_memory *memory = &sampler->gpu_memory;
    struct device_block *block = memory->slots ? slot_of(memory, address) : NULL;
    if (!block || !block->address)
        return;
    hold(sampler, block->stack, -(int64_t)block->bytes);
    memory->block_bytes -= (int64_t)block->bytes;
    memory->block_count--;
    *block = (struct device_block){0};
    /* Those that had to pass over it are put in again. */
    for (size_t slot = block - memory->blocks;
         memory->blocks[slot = (slot + 1) & (memory->slots - 1)].address;) {
        struct device_block later = memory->blocks[slot];
        memory->blocks[slot] = (struct device_block){0};
        *slot_of(memory, later.address) = later;
    }
}

static void set_use(struct sampler *sampler, struct device_allocation *allocation,
                    enum allocation_use use)
{
    if ((allocation->use == ALLOCATION_HELD) != (use == ALLOCATION_HELD))
        hold(sampler, allocation->stack,
             use == ALLOCATION_HELD ? allocation->bytes : -allocation->bytes);
    sampler->gpu_memory.new_count -= allocation->use == ALLOCATION_NEW;
    allocation->use = use;
}

static bool overlaps(const struct device_allocation *allocation, uint64_t address, int64_t bytes)
{
    return allocation->address && allocation->address < address + bytes &&
           address < allocation->address + allocation->bytes;
}

static void hold_block(struct sampler *sampler, const struct gpu_call_event *event, uint32_t stack)
{
    struct gpu_memory *memory = &sampler->gpu_memory;
    uint8_t device = (uint8_t)event->device % MAX_DEVICES;
    bool may_have_grown = memory->new_count || memory->reserved[device] != (int64_t)event->reserved;
    for (size_t i = 0; may_have_grown && i < memory->allocation_count; i++)
        if (overlaps(&memory->allocations[i], event->key, event->bytes)) {
            set_use(sampler, &memory->allocations[i], ALLOCATION_POOL);
            memory->allocations[i].device = device;
        }
    if (!make_room(memory)) {
        memory->overflowed = true;
        return;
    }
    *slot_of(memory, event->key) = (struct device_block){event->key, stack, event->bytes};
    memory->block_count++;
    memory->block_bytes += event->bytes;
    hold(sampler, stack, event->bytes);
}

static void forget(struct sampler *sampler, struct device_allocation *allocation)
{
    struct gpu_memory *memory = &sampler->gpu_memory;
    /* PyTorch says nothing as it empties its cache. */
    if (allocation->use == ALLOCATION_POOL)
        memory->reserved[allocation->device] -= allocation->bytes;
    /* Brief ones count for the peak, and together. */
    else
        gpu_memory_settle(sampler, INT64_MAX);
    set_use(sampler, allocation, ALLOCATION_POOL);
    *allocation = memory->allocations[--memory->allocation_count];
}

static void allocate(struct sampler *sampler, const struct gpu_call_event *event, uint32_t stack)
{
    struct gpu_memory *memory = &sampler->gpu_memory;
    /* Its end went unseen, as when a context is destroyed. */
    for (size_t i = memory->allocation_count; i-- > 0;) {
        struct device_allocation *old = &memory->allocations[i];
        if (event->type == EVENT_GPU_CREATE ? old->handle == event->key
                                            : overlaps(old, event->key, event->bytes))
            forget(sampler, old);
    }
    if (memory->allocation_count == MAX_DEVICE_ALLOCATIONS) {
        memory->overflowed = true;
        return;
    }
    struct device_allocation *allocation = &memory->allocations[memory->allocation_count++];
    *allocation = (struct device_allocation){
        .bytes = event->bytes, .time_ns = event->time_ns, .stack = stack};
    *(event->type == EVENT_GPU_CREATE ? &allocation->handle : &allocation->address) = event->key;
    memory->new_count++;
    if (sampler->shared->gpu.torch != TORCH_HOOKED)
        set_use(sampler, allocation, ALLOCATION_HELD);
}

/* The newest first, since most are brief. One unmapping can cover many. */
static void change_allocations(struct sampler *sampler, const struct gpu_call_event *event)
{
    struct gpu_memory *memory = &sampler->gpu_memory;
    bool by_handle = event->type == EVENT_GPU_MAP || event->type == EVENT_GPU_RELEASE;
    for (size_t i = memory->allocation_count; i-- > 0;) {
        struct device_allocation *allocation = &memory->allocations[i];
        if (by_handle ? allocation->handle != event->key
                      : !overlaps(allocation, event->key, event->bytes ?: 1))
            continue;
        if (event->type == EVENT_GPU_MAP)
            allocation->address = allocation->address ?: event->address;
        else
            *(by_handle ? &allocation->handle : &allocation->address) = 0;
        if (!allocation->handle && !allocation->address)
            forget(sampler, allocation);
        if (event->type != EVENT_GPU_UNMAP)
            return;
    }
}

/* The collector takes its snapshot from the deltas before the record. */
static void report_failure(struct sampler *sampler, const struct gpu_call_event *event,
                           uint32_t stack)
{
    gpu_memory_settle(sampler, INT64_MAX);
    int64_t deadline_ns = clock_now() + FAILURE_PATIENCE_NS;
    struct record record = {.type = RECORD_GPU_OOM,
                            .gpu_oom = {OWN_PROCESS, event->time_ns, stack, event->bytes,
                                        gpu_memory_spare(&sampler->gpu_memory)}};
    while (!(totals_send(sampler, clock_now()) && define_stack(sampler, stack) &&
             link_send(&sampler->link, &record)))
        if (!link_await_room(&sampler->link, deadline_ns))
            return;
}

void gpu_memory_apply(struct sampler *sampler, const struct gpu_call_event *event, uint32_t stack)
{
    switch (event->type) {
    case EVENT_GPU_BLOCK:
        /* Before a new one too, in case the ring had no room for the free. */
        free_block(sampler, event->key);
        if (event->bytes > 0 && event->key)
            hold_block(sampler, event, totals_memory_stack(sampler, stack));
        sampler->gpu_memory.reserved[(uint8_t)event->device % MAX_DEVICES] =
            (int64_t)event->reserved;
        break;
    case EVENT_GPU_ALLOCATE:
    case EVENT_GPU_CREATE:
        allocate(sampler, event, totals_memory_stack(sampler, stack));
        break;
    case EVENT_GPU_FAILURE:
        /* PyTorch's allocator would empty its cache and try again, and says when that fails too. */
        if (event->device != BY_DRIVER || !sampler->gpu_memory.slots)
            report_failure(sampler, event, stack);
        break;
    default:
        change_allocations(sampler, event);
    }
}

void gpu_memory_settle(struct sampler *sampler, int64_t before_ns)
{
    struct gpu_memory *memory = &sampler->gpu_memory;
    for (size_t i = 0; memory->new_count && i < memory->allocation_count; i++)
        if (memory->allocations[i].use == ALLOCATION_NEW &&
            memory->allocations[i].time_ns < before_ns)
            set_use(sampler, &memory->allocations[i], ALLOCATION_HELD);
}

int64_t gpu_memory_spare(const struct gpu_memory *memory)
{
    int64_t reserved = 0;
    for (size_t device = 0; device < MAX_DEVICES; device++)
        reserved += memory->reserved[device];
    return number_max(reserved - memory->block_bytes, 0);
}

void gpu_memory_restate(struct sampler *sampler, int64_t deadline_ns)
{
    const struct gpu_memory *memory = &sampler->gpu_memory;
    for (const struct device_block *block = memory->blocks; block < memory->blocks + memory->slots;
         block++) {
        if (block->address)
            totals_hold_on_gpu(sampler, block->stack, (int64_t)block->bytes);
        totals_make_room(sampler, deadline_ns);
    }
    for (size_t i = 0; i < memory->allocation_count; i++) {
        if (memory->allocations[i].use == ALLOCATION_HELD)
            totals_hold_on_gpu(sampler, memory->allocations[i].stack, memory->allocations[i].bytes);
        totals_make_room(sampler, deadline_ns);
    }
}
