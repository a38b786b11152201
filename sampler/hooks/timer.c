#include "sampler/hooks/timer.h"

#include "sampler/hooks/global.h"
#include "sampler/program/cpu/sample.h"
#include "sampler/program/late/older_threads.h"

void on_timer_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    struct thread *thread = local.thread;
    if (info->si_code != SI_TIMER || !agent.process.active)
        return;
    struct aside aside = local_step_aside();
    int index = info->si_value.sival_int;
    if (!thread || index != threads_index(&agent.process.shared->threads, thread))
        older_threads_bind(&agent, index, context);
    else if (thread->armed)
        cpu_sample_take(&agent.process, thread, context);
    local_step_back(aside);
}
