/* Which stack holds each piece of device memory: PyTorch's blocks, and what the driver gave out for
 * anything else. Empty when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/gpu_events.h"
#include "sampler/thread/stacks.h"

#define DEVICE_BLOCK_SLOTS (1U << 18)
#define MAX_DEVICE_ALLOCATIONS 16384
#define MAX_DEVICES 128

struct device_block {
    /* 0 where there is none. */
    uint64_t address;
    uint64_t stack : STACK_BITS;
    uint64_t bytes : 64 - STACK_BITS;
};

enum allocation_use {
    /* PyTorch may be about to put a block in it. */
    ALLOCATION_NEW,
    ALLOCATION_HELD,
    /* PyTorch's, so it is its blocks that count. */
    ALLOCATION_POOL,
};

struct device_allocation {
    /* It lasts while it has either. */
    uint64_t address, handle;
    int64_t bytes, time_ns;
    uint32_t stack;
    enum allocation_use use;
    /* Of a pool. */
    uint8_t device;
};

struct gpu_memory {
    /* A hash table in the first `slots`, so that a small one touches few pages. */
    struct device_block blocks[DEVICE_BLOCK_SLOTS], moving[DEVICE_BLOCK_SLOTS / 4];
    size_t block_count, slots;
    int64_t block_bytes, reserved[MAX_DEVICES];
    struct device_allocation allocations[MAX_DEVICE_ALLOCATIONS];
    size_t allocation_count, new_count;
    bool overflowed;
};

struct sampler;

/* Any event of device memory. `stack` is 0 for one that gives memory back. */
void gpu_memory_apply(struct sampler *sampler, const struct gpu_call_event *event, uint32_t stack);

/* Charges the allocations from before this time that no block has claimed. */
void gpu_memory_settle(struct sampler *sampler, int64_t before_ns);

/* What PyTorch has reserved and no block uses. */
int64_t gpu_memory_spare(const struct gpu_memory *memory);

/* Puts all that is held into the totals, for a collector that starts from zero. */
void gpu_memory_restate(struct sampler *sampler, int64_t deadline_ns);
