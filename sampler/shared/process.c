#include "sampler/shared/process.h"

#include <unistd.h>

#include "sampler/shared/timer.h"

bool process_is_profiled(const struct process *process)
{
    return process->active && process_is_known(process);
}

bool process_is_known(const struct process *process)
{
    return !process->hands_off && getpid() == process->pid;
}

void process_deactivate(struct process *process)
{
    process->active = process->watching_memory = false;
    timer_allow(process, false);
}

rlim_t process_address_limit(void)
{
    struct rlimit space = {0}, data = {0};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return space.rlim_cur < data.rlim_cur ? space.rlim_cur : data.rlim_cur;
}
