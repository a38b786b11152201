#include "sampler/program/rights.h"

#include "base/clock.h"
#include "os/self.h"
#include "sampler/program/gpu/tracing.h"
#include "sampler/program/lifecycle.h"
#include "sampler/shared/real.h"
#include "sampler/thread/handover.h"
#include "sampler/thread/sampler.h"

#define CHECK_PAUSE_NS (500 * NS_PER_MS)
/* Threads differ for a moment while glibc takes a call from one to the next. */
#define MISSES_FOR_CERTAINTY 2

static struct credentials own_credentials(void)
{
    struct credentials own = {.securebits = real.prctl(PR_GET_SECUREBITS, 0, 0, 0, 0)};
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    getresuid(&own.users[0], &own.users[1], &own.users[2]);
    getresgid(&own.groups[0], &own.groups[1], &own.groups[2]);
    real.syscall(SYS_capget, &header, own.capabilities);
    return own;
}

void rights_take_as_model(void)
{
    agent.shared->rights.model = local.thread;
    if (!agent.no_handover)
        agent.shared->rights.credentials = own_credentials();
}

bool rights_follow_caller(void)
{
    if (!agent.active || !local.thread)
        return false;
    const struct thread *model = agent.shared->rights.model;
    /* A filter that has the agent keep its hands off is another thread's, never the model's. */
    return model ? model == local.thread && getpid() == agent.pid : agent_is_here();
}

static bool could_disagree(void)
{
    if (agent.no_handover || (!rights_follow_caller() && !agent_is_here()))
        return false;
    struct credentials own = own_credentials();
    return memcmp(&own, &agent.shared->rights.credentials, sizeof own) != 0;
}

struct absence rights_before_change(enum rights_change change)
{
    struct absence absence = {agent.active ? change : CHANGE_NOTHING, false, false};
    if (absence.change == CHANGE_NOTHING)
        return absence;
    struct aside aside = agent_step_aside();
    if (change == CHANGE_OWN_THREAD ? rights_follow_caller() : could_disagree()) {
        absence.gpu = tracing_pause();
        absence.sampler = handover_stop_sampler();
    }
    agent_step_back(aside);
    return absence;
}

void rights_after_change(struct absence absence)
{
    if (absence.change == CHANGE_NOTHING)
        return;
    struct aside aside = agent_step_aside();
    if (absence.sampler && !handover_start_sampler())
        lifecycle_suspend();
    else if (absence.change == CHANGE_EVERY_THREAD && !agent.no_handover && agent_is_here())
        agent.shared->rights.credentials = own_credentials();
    if (absence.gpu)
        tracing_resume();
    agent_step_back(aside);
}

static bool any_thread_has(struct rights *rights, uint64_t wanted)
{
    const struct threads *threads = &agent.shared->threads;
    for (int i = 0, used = threads->used; i < used; i++) {
        int index = (rights->sharer + i) % used;
        if (threads->phases[index] == PHASE_LIVE &&
            os_hash_rights(threads->all[index].tid, agent.kernel) == wanted) {
            rights->sharer = index;
            return true;
        }
    }
    return false;
}

bool rights_are_shared(int64_t now_ns)
{
    struct rights *rights = &agent.shared->rights;
    if (!rights->next_check_ns)
        rights->next_check_ns = now_ns + CHECK_PAUSE_NS;
    if (now_ns < rights->next_check_ns)
        return true;
    uint64_t own = os_hash_rights(agent.shared->control.tid, agent.kernel);
    rights->misses = !own || any_thread_has(rights, own) ? 0 : rights->misses + 1;
    if (!rights->misses)
        rights->next_check_ns = now_ns + CHECK_PAUSE_NS;
    return rights->misses < MISSES_FOR_CERTAINTY;
}
