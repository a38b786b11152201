#include "sampler/program/sampler_thread.h"

#include <errno.h>
#include <unistd.h>

#include "sampler/program/core/agent_thread.h"
#include "sampler/program/rights.h"
#include "sampler/shared/real.h"
#include "sampler/thread/entry.h"

#define STACK_SIZE ((size_t)256 << 10)
#define JOIN_ATTEMPTS 3

static void *run(void *context)
{
    struct agent *agent = context;
    /* For good: nothing that this thread allocates or copies is the program's. */
    local_step_aside();
    sampler_run(agent->sampler);
    /* The program may go on for months. A next run joins this thread first. */
    if (agent->process.is_late && !agent->process.active && !agent->process.shared->handover.pauses)
        real.madvise(agent->sampler, sampler_size(), MADV_DONTNEED);
    return NULL;
}

bool sampler_thread_start(struct agent *agent)
{
    struct control *control = &agent->process.shared->control;
    control->requests = 0;
    unsigned ticket = ++control->tickets;
    control->serving = true;
    rights_take_as_model(agent);
    int error = agent_thread_create(&control->handle, run, agent, STACK_SIZE);
    /* The program's thread-local data comes out of that size, and may not fit. */
    if (error == EINVAL)
        error = agent_thread_create(&control->handle, run, agent, 0);
    if (error) {
        control->serving = false;
        return false;
    }
    control->joinable = true;
    control_await(control, ticket);
    return true;
}

/* Only the caller whose claim succeeds may end the thread. */
static bool claim(struct control *control)
{
    return atomic_exchange(&control->joinable, false);
}

static bool join(struct control *control, pid_t pid)
{
    control_request(control, REQUEST_STOP);
    return agent_thread_join(control->handle, pid, control->tid);
}

void sampler_thread_stop(struct agent *agent)
{
    struct control *control = &agent->process.shared->control;
    if (claim(control))
        join(control, agent->process.pid);
}

bool sampler_thread_pause(struct agent *agent)
{
    const struct process *process = &agent->process;
    struct shared *shared = process->shared;
    struct handover *handover = &shared->handover;
    if (!claim(&shared->control))
        return false;
    /* Before the test: a sampler that is ending the run by itself either sees this, or is seen. */
    handover->pauses++;
    if (!process->active) {
        handover->pauses--;
        join(&shared->control, process->pid);
        return false;
    }
    bool goes_on = !process->no_new_sampler, is_private = handover->is_private;
    int receiver =
        goes_on && is_private && !process->no_handover ? handover_open_receiver(handover) : -1;
    handover->wanted = goes_on && (!is_private || receiver >= 0);
    if (!handover->wanted)
        shared->ending = goes_on ? ENDING_NO_SUCCESSOR : ENDING_SECCOMP;
    /* The time also runs out when the whole process is stopped for a while. */
    bool stopped = false;
    for (int attempt = 0; !stopped && attempt < JOIN_ATTEMPTS; attempt++)
        stopped = join(&shared->control, process->pid);
    if (!stopped && handover->wanted) {
        shared->ending = ENDING_NO_SUCCESSOR;
        handover->wanted = false;
    }
    if (receiver >= 0) {
        if (stopped)
            handover_collect(handover, receiver);
        close(receiver);
    }
    return true;
}

bool sampler_thread_resume(struct agent *agent)
{
    struct shared *shared = agent->process.shared;
    struct handover *handover = &shared->handover;
    bool is_wanted = atomic_exchange(&handover->wanted, false);
    handover->pauses--;
    /* Its run was over by the time that it left. */
    if (is_wanted && !agent->process.active) {
        sampler_abandon(agent->sampler);
        return true;
    }
    if (!is_wanted)
        return false;
    if (!sampler_thread_start(agent)) {
        shared->ending = ENDING_NO_SUCCESSOR;
        sampler_abandon(agent->sampler);
        return false;
    }
    /* The successor has copies in its own table. */
    for (int i = 0; handover->is_private && i < HANDED_OVER; i++)
        if (descriptor_is_unchanged(&handover->waiting[i]))
            close(handover->waiting[i].number);
    return true;
}
