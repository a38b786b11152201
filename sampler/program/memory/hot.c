#include "sampler/program/memory/hot.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"

/* A stack's blocks are recorded one by one until there have been so many. */
#define HOT_USES 1024
/* Beside that count. */
#define HAS_LABELS 0x8000
/* No framework starts a request, job or test in this time, though a task switch can be faster. */
#define STREAK_GAP_NS (4 * NS_PER_US)
#define STREAK_SHARE 16

static _Atomic uint16_t *uses_of(struct shared *shared, uint64_t name)
{
    return &shared->signature_uses[name % SIGNATURE_SLOTS];
}

static bool is_sent(struct shared *shared, uint64_t name)
{
    return *shared_signature(shared, name) == name;
}

static struct streak_task *streak_task(struct streak *streak, uint64_t key)
{
    for (struct streak_task *task = streak->tasks; task < streak->tasks + STREAK_TASKS; task++)
        if (task->key == key)
            return task;
    struct streak_task *task = &streak->tasks[streak->next_task++ % STREAK_TASKS];
    *task = (struct streak_task){.key = key};
    return task;
}

/* The same frames can work for another label next time, so their name holds only for as long as
 * the thread's blocks come without a pause, and in one task. That may be all the label's blocks, so
 * the stride stays a small part of them. */
static bool weigh_in_streak(struct shared *shared, struct site *site, uint64_t place)
{
    struct streak *streak = &local.streak;
    int64_t now_ns = clock_now();
    if (now_ns - streak->seen_ns > STREAK_GAP_NS)
        streak->key = hash_word((uint64_t)now_ns ^ hash_word((uintptr_t)streak));
    streak->seen_ns = now_ns;
    struct streak_task *task = streak_task(streak, streak->key + place);
    uint64_t name = local.hot.signature = hash_word(local.hot.signature + task->key);
    uint32_t stride = (uint32_t)number_min(++task->length / STREAK_SHARE, sites_hot_stride(site));
    if (stride < 2 || !is_sent(shared, name))
        return false;
    local.hot.times = countdown_allows(&task->blocks, 1)
                          ? 0
                          : (uint32_t)countdown_weigh(&task->blocks, 1, stride, &local.random);
    return true;
}

bool hot_weigh(struct shared *shared, struct site *site, struct signature signature)
{
    /* Apart from the GPU's, which are not counted. */
    uint64_t name = local.hot.signature = ~signature.hash;
    local.hot.times = 1;
    unsigned uses = is_sent(shared, name) ? *uses_of(shared, name) : 0;
    if ((uses & ~HAS_LABELS) < HOT_USES)
        return false;
    if (uses & HAS_LABELS)
        return weigh_in_streak(shared, site, signature.place);
    local.hot.times = sites_thin_hot(site, &local.random);
    return true;
}

void hot_note_sent(struct shared *shared, uint64_t name, bool has_labels)
{
    _Atomic uint16_t *uses = uses_of(shared, name);
    unsigned count = is_sent(shared, name) ? *uses & ~HAS_LABELS : 0;
    *uses = (uint16_t)((count + (count < HOT_USES)) | (has_labels ? HAS_LABELS : 0));
    *shared_signature(shared, name) = name;
}
