#include "sampler/thread/entry.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "sampler/shared/real.h"
#include "sampler/thread/loop.h"
#include "sampler/thread/process_report.h"
#include "sampler/thread/sampler.h"

size_t sampler_size(void)
{
    return sizeof(struct sampler);
}

void sampler_prepare(struct sampler *sampler, struct process *process)
{
    sampler->process = process;
    sampler->shared = process->shared;
    sampler->interpreter = &process->interpreter;
    sampler->parent = getppid();
    sampler->start_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

void sampler_run(struct sampler *sampler)
{
    struct control *control = &sampler->shared->control;
    unsigned ticket = control->tickets;
    control->tid = (int)real.syscall(SYS_gettid);
    real.prctl(PR_SET_NAME, SAMPLER_THREAD_NAME, 0, 0, 0);
    descriptors_receive(sampler);
    loop_begin(sampler);
    control_served(control, ticket);
    if (sampler->process->active)
        loop_run(sampler);
    descriptors_pass_on(sampler);
    sampler->shared->agent_threads_ns += clock_read(CLOCK_THREAD_CPUTIME_ID);
    control->serving = false;
    control_served(control, control->tickets);
}

void sampler_abandon(struct sampler *sampler)
{
    descriptors_take_waiting(sampler);
    process_report_warnings(sampler);
    link_push(&sampler->link);
    descriptors_close_all(sampler);
}
