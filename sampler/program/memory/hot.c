#include "sampler/program/memory/hot.h"

#include "base/clock.h"
#include "base/hash.h"

/* A stack's blocks are recorded one by one until there have been so many. */
#define HOT_USES 1024
/* Beside that count. */
#define HAS_LABELS 0x8000
/* No framework gets from one request, job or test to the next in this time. */
#define STREAK_GAP_NS (4 * NS_PER_US)

static _Atomic uint16_t *uses_of(struct shared *shared, uint64_t name)
{
    return &shared->signature_uses[name % SIGNATURE_SLOTS];
}

static bool is_sent(struct shared *shared, uint64_t name)
{
    return *shared_signature(shared, name) == name;
}

/* The same frames can work for another label next time, so their name holds only for as long as
 * the thread's blocks come without a pause. */
static uint64_t name_in_streak(uint64_t name)
{
    int64_t now_ns = clock_now();
    if (now_ns - local.streak_seen_ns > STREAK_GAP_NS)
        local.streak = hash_word((uint64_t)now_ns ^ hash_word((uintptr_t)&local));
    local.streak_seen_ns = now_ns;
    return hash_word(name + local.streak);
}

bool hot_weigh(struct shared *shared, struct site *site, uint64_t signature)
{
    /* Apart from the GPU's, which are not counted. */
    uint64_t name = ~signature;
    unsigned uses = is_sent(shared, name) ? *uses_of(shared, name) : 0;
    bool is_frequent = (uses & ~HAS_LABELS) >= HOT_USES;
    if (is_frequent && uses & HAS_LABELS)
        name = name_in_streak(name);
    local.hot.signature = name;
    local.hot.times = is_frequent ? sites_thin_hot(site, &local.random) : 1;
    local.hot.may_wait = !local.hot.times && (!(uses & HAS_LABELS) || is_sent(shared, name));
    return is_frequent;
}

void hot_note_sent(struct shared *shared, uint64_t name, bool has_labels)
{
    _Atomic uint16_t *uses = uses_of(shared, name);
    unsigned count = is_sent(shared, name) ? *uses & ~HAS_LABELS : 0;
    *uses = (uint16_t)((count + (count < HOT_USES)) | (has_labels ? HAS_LABELS : 0));
    *shared_signature(shared, name) = name;
}
