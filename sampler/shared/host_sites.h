/* The calls in which Python threads have been seen waiting inside foreign code. The sampler writes
 * it, so that a pool's thread can tell from a frame alone that its host waits for it. Empty when
 * zeroed.
 *
 * Context: anywhere. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/hash.h"

#define HOST_SITES 256

struct host_site {
    _Atomic uint64_t key;
    /* As modules_mask. Only the sampler reads it. */
    uint64_t modules;
};

struct host_sites {
    /* The index, plus one, of the thread that was last seen in such a call. */
    atomic_int thread;
    /* What pools' threads have spent on reading frames, less what their samples have earned. */
    _Atomic int64_t debt_ns;
    struct host_site all[HOST_SITES];
};

static inline uint64_t host_site_key(uintptr_t code, int32_t instruction)
{
    return hash_word(hash_word(code) + (uint32_t)instruction) | UINT64_C(1) << 63;
}

/* It is that call's only if it has the key. */
static inline struct host_site *host_site_of(struct host_sites *sites, uint64_t key)
{
    return &sites->all[key % HOST_SITES];
}
