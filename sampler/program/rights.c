#include "sampler/program/rights.h"

#include "base/clock.h"
#include "sampler/program/gpu/tracing.h"
#include "sampler/program/lifecycle.h"
#include "sampler/program/sampler_thread.h"
#include "sampler/shared/real.h"

static struct credentials own_credentials(void)
{
    struct credentials own = {.securebits = real.prctl(PR_GET_SECUREBITS, 0, 0, 0, 0)};
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    getresuid(&own.users[0], &own.users[1], &own.users[2]);
    getresgid(&own.groups[0], &own.groups[1], &own.groups[2]);
    real.syscall(SYS_capget, &header, own.capabilities);
    return own;
}

void rights_take_as_model(struct agent *agent)
{
    agent->rights.model = local.thread;
    if (!agent->process.no_handover)
        agent->rights.credentials = own_credentials();
}

bool rights_follow_caller(struct agent *agent)
{
    if (!agent->process.active || !local.thread)
        return false;
    const struct thread *model = agent->rights.model;
    /* A filter that has the agent keep its hands off is another thread's, never the model's. */
    return model ? model == local.thread && getpid() == agent->process.pid
                 : process_is_profiled(&agent->process);
}

static bool could_disagree(struct agent *agent)
{
    if (agent->process.no_handover ||
        (!rights_follow_caller(agent) && !process_is_profiled(&agent->process)))
        return false;
    struct credentials own = own_credentials();
    return memcmp(&own, &agent->rights.credentials, sizeof own) != 0;
}

/* Bounded, since the other may be what this thread was doing when a signal came. */
static bool await_zero(const atomic_int *count)
{
    if (!*count)
        return true;
    for (int64_t deadline = clock_now() + CONTROL_PATIENCE_NS; *count && clock_now() < deadline;)
        sched_yield();
    return !*count;
}

void rights_before_fork(struct agent *agent)
{
    struct rights *rights = &agent->rights;
    rights->forking++;
    for (bool is_patient = true; rights->replacing && is_patient; rights->forking++) {
        rights->forking--;
        is_patient = await_zero(&rights->replacing);
    }
}

void rights_after_fork(struct agent *agent, bool is_child)
{
    if (is_child)
        agent->rights.forking = agent->rights.replacing = 0;
    else
        agent->rights.forking--;
}

struct absence rights_before_change(struct agent *agent, enum rights_change change)
{
    struct absence absence = {.change = agent->process.active ? change : CHANGE_NOTHING};
    if (absence.change == CHANGE_NOTHING)
        return absence;
    struct aside aside = local_step_aside();
    if (change == CHANGE_OWN_THREAD ? rights_follow_caller(agent) : could_disagree(agent)) {
        /* None of these calls is a cancellation point, but some of the agent's are. */
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &absence.cancel_state);
        absence.is_replacing = true;
        agent->rights.replacing++;
        await_zero(&agent->rights.forking);
        absence.gpu = tracing_pause(agent);
        absence.sampler = sampler_thread_pause(agent);
    }
    local_step_back(aside);
    return absence;
}

void rights_after_change(struct agent *agent, struct absence absence)
{
    if (absence.change == CHANGE_NOTHING)
        return;
    struct aside aside = local_step_aside();
    if (absence.sampler && !sampler_thread_resume(agent))
        lifecycle_suspend(agent);
    else if (absence.change == CHANGE_EVERY_THREAD && !agent->process.no_handover &&
             process_is_profiled(&agent->process))
        agent->rights.credentials = own_credentials();
    if (absence.gpu)
        tracing_resume(agent);
    if (absence.is_replacing) {
        agent->rights.replacing--;
        pthread_setcancelstate(absence.cancel_state, NULL);
    }
    local_step_back(aside);
}
