/* Decides which of a hot site's large blocks may wait among the brief blocks. A site is only two
 * frames, so a quiet line can share one with a busy line, and must not be thinned with it.
 *
 * Context: hooks. */
#pragma once

#include "sampler/program/core/local.h"
#include "sampler/shared/shared.h"

/* A stack's blocks are recorded one by one until there have been so many. */
#define HOT_USES 1024

/* Apart from the GPU's signatures, which are not counted. */
static inline uint64_t hot_name(uint64_t signature)
{
    return ~signature;
}

static inline bool hot_is_frequent(struct shared *shared, uint64_t signature)
{
    uint64_t name = hot_name(signature);
    return *shared_signature(shared, name) == name &&
           shared->signature_uses[name % SIGNATURE_SLOTS] >= HOT_USES;
}

static inline void hot_note_sent(struct shared *shared, uint64_t signature)
{
    _Atomic uint16_t *uses = &shared->signature_uses[signature % SIGNATURE_SLOTS];
    if (atomic_exchange(shared_signature(shared, signature), signature) != signature)
        *uses = 0;
    else if (*uses < HOT_USES)
        ++*uses;
}
