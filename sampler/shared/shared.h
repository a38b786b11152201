/* The tables that program threads and the sampler thread both use. All are lock-free and bounded.
 */
#pragma once

#include "sampler/shared/address_table.h"
#include "sampler/shared/brief_blocks.h"
#include "sampler/shared/compiler.h"
#include "sampler/shared/control.h"
#include "sampler/shared/events.h"
#include "sampler/shared/gpu_state.h"
#include "sampler/shared/handover.h"
#include "sampler/shared/host_sites.h"
#include "sampler/shared/label_registry.h"
#include "sampler/shared/process.h"
#include "sampler/shared/ring.h"
#include "sampler/shared/sites.h"
#include "sampler/shared/threads.h"

#define CODE_BITS 15
#define DYING_CODE_BITS 8
#define RECENT_CODE_BITS 11
#define BLOCK_BITS 17
#define SIGNATURE_SLOTS 16384
#define FRAME_GUESSES 256

/* Why a process that lives on is no longer profiled. */
enum ending {
    ENDING_NONE,
    ENDING_SECCOMP,
    ENDING_NO_SUCCESSOR,
    ENDING_UNSEEN_CHANGE,
};

struct shared {
    struct ring ring;

    /* Threads that are reading their own frames just now. */
    _Alignas(64) atomic_int frame_readers;
    _Atomic enum ending ending;
    /* Changes whenever the process is about to start Python. */
    atomic_uint restarts;
    /* Changes whenever a code object loses its slot, after which its address may be reused. */
    atomic_uint codes_lost;
    atomic_bool rate_lowered, jit_seen, has_codes, blocks_abandoned, has_mappings;
    /* A code object found no slot. */
    atomic_bool codes_refused;
    /* The sampler has been asked for its last look before the interpreter's teardown. */
    atomic_bool teardown_seen;

    _Atomic uint64_t dropped;
    /* CPU time that the program's threads spent on samples, and that of the agent's own threads,
     * but for the present sampler. */
    _Atomic int64_t sampling_ns, agent_threads_ns;

    struct control control;
    struct handover handover;
    struct threads threads;
    struct sites sites;
    struct host_sites host_sites;
    struct gpu_state gpu;
    struct label_registry labels;

    _Atomic uintptr_t codes[1 << CODE_BITS];
    /* See code_registry.c. */
    _Atomic uint8_t code_traits[1 << CODE_BITS];
    _Atomic struct label_site label_sites[1 << CODE_BITS];
    _Atomic uintptr_t dying_codes[1 << DYING_CODE_BITS];
    _Atomic uint64_t recent_codes[1 << RECENT_CODE_BITS];

    _Atomic uintptr_t blocks[1 << BLOCK_BITS];
    struct brief_blocks brief;
    /* Of the stacks that the sampler has been sent, so that an event need not carry them again. */
    _Atomic uint64_t signatures[SIGNATURE_SLOTS];
    /* How many of a hot site's blocks have been recorded with each. */
    _Atomic uint16_t signature_uses[SIGNATURE_SLOTS];
    /* See program/stack/signature.c. */
    _Atomic uintptr_t frame_guesses[FRAME_GUESSES];
};

static inline _Atomic uint64_t *shared_signature(struct shared *shared, uint64_t signature)
{
    return &shared->signatures[signature % SIGNATURE_SLOTS];
}

static inline struct address_table shared_codes(struct shared *shared)
{
    return (struct address_table){shared->codes, CODE_BITS};
}

static inline struct address_table shared_blocks(struct shared *shared)
{
    return (struct address_table){shared->blocks, BLOCK_BITS};
}

/* The call's end goes unseen once the agent has left CUPTI. */
static inline bool shared_waits_for_gpu(const struct shared *shared, const struct thread *thread)
{
    return thread->gpu_wait_ns && shared->gpu.phase == GPU_TRACING;
}

/* The address of a block that is recorded and alive; otherwise at most ADDRESS_ABANDONED. */
static inline uintptr_t shared_block_address(struct shared *shared, int32_t slot)
{
    uintptr_t address = shared->blocks[slot];
    return address == ADDRESS_HELD ? brief_blocks_find_slot(&shared->brief, slot) : address;
}

/* Room for an event, to be given to ring_commit. A refusal is counted as a dropped sample. */
void *shared_reserve(const struct process *process, size_t size);

bool shared_push_slot(struct shared *shared, struct slot_event fields);

/* Tells the sampler of a block's end, and gives up its slot, which the caller holds. */
void shared_free_block(struct shared *shared, int32_t slot, uintptr_t address);

/* Counts the time since `start_ns` as the cost of a sample that read this many frames, and
 * returns what it counted. */
int64_t shared_count_overhead(struct shared *shared, int64_t start_ns, uint32_t frames);
