/* Decides which of a hot site's large blocks may wait among the brief blocks. A site is only two
 * frames, so a quiet line can share one with a busy line, and must not be thinned with it.
 *
 * Context: hooks. */
#pragma once

#include "sampler/program/core/local.h"
#include "sampler/shared/shared.h"

/* A stack's blocks are recorded one by one until there have been so many. */
#define HOT_USES 1024

static inline struct hot_request hot_weigh(struct shared *shared, struct site *site,
                                           uint64_t signature)
{
    /* Apart from the GPU's, which are not counted. */
    signature = ~signature;
    bool is_frequent = *shared_signature(shared, signature) == signature &&
                       shared->signature_uses[signature % SIGNATURE_SLOTS] >= HOT_USES;
    return (struct hot_request){signature, is_frequent ? sites_thin_hot(site, &local.random) : 1};
}

static inline void hot_note_sent(struct shared *shared, uint64_t signature)
{
    _Atomic uint16_t *uses = &shared->signature_uses[signature % SIGNATURE_SLOTS];
    if (atomic_exchange(shared_signature(shared, signature), signature) != signature)
        *uses = 0;
    else if (*uses < HOT_USES)
        ++*uses;
}
