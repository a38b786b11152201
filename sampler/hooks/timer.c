#include "sampler/hooks/timer.h"

#include "sampler/hooks/global.h"
#include "sampler/program/cpu/sample.h"

void on_timer_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    struct thread *thread = local.thread;
    if (info->si_code != SI_TIMER || !thread || !thread->armed || !agent.process.active)
        return;
    struct aside aside = local_step_aside();
    cpu_sample_take(&agent.process, thread, context);
    local_step_back(aside);
}
