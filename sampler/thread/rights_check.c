#include "sampler/thread/rights_check.h"

#include "base/clock.h"
#include "os/self.h"
#include "sampler/thread/sampler.h"

#define CHECK_PAUSE_NS (500 * NS_PER_MS)
/* Threads differ for a moment while glibc takes a call from one to the next. */
#define MISSES_FOR_CERTAINTY 2

static bool any_thread_has(struct sampler *sampler, uint64_t wanted)
{
    struct rights_check *rights = &sampler->rights;
    const struct threads *threads = &sampler->shared->threads;
    for (int i = 0, used = threads->used; i < used; i++) {
        int index = (rights->last_match + i) % used;
        if (threads->phases[index] == PHASE_LIVE &&
            os_hash_rights(threads->all[index].tid, sampler->process->kernel) == wanted) {
            rights->last_match = index;
            return true;
        }
    }
    return false;
}

bool rights_check(struct sampler *sampler, int64_t now_ns)
{
    struct rights_check *rights = &sampler->rights;
    if (!rights->next_check_ns)
        rights->next_check_ns = now_ns + CHECK_PAUSE_NS;
    if (now_ns < rights->next_check_ns)
        return true;
    uint64_t own = os_hash_rights(sampler->shared->control.tid, sampler->process->kernel);
    rights->misses = !own || any_thread_has(sampler, own) ? 0 : rights->misses + 1;
    if (!rights->misses)
        rights->next_check_ns = now_ns + CHECK_PAUSE_NS;
    return rights->misses < MISSES_FOR_CERTAINTY;
}
