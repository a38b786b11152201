#include "sampler/thread/thread_wait.h"

/* The thread's own note, or the system's guess, which is open to a process that has changed user.
 * Where the system says nothing, a thread that has not run since the last look is in some I/O. */
static enum thread_state guess_wait(const struct process *process, const struct thread *thread,
                                    bool has_run)
{
    enum os_state state = os_thread_state(OS_SELF, thread->tid);
    if (state == OS_RUNNING)
        return THREAD_RUNNING;
    enum thread_state noted = thread->noted_wait;
    if (noted != THREAD_RUNNING)
        return noted;
    if (state == OS_UNKNOWN)
        return has_run ? THREAD_RUNNING : THREAD_WAIT_IO;
    return process->kernel.is_gvisor ? THREAD_WAIT_IO : os_thread_guess_wait(OS_SELF, thread->tid);
}

struct os_wait thread_wait_of(const struct process *process, const struct thread *thread,
                              int opened, bool has_run)
{
    struct os_wait wait;
    if (process->kernel.is_gvisor || !os_thread_wait(OS_SELF, thread->tid, opened, &wait))
        return (struct os_wait){.state = guess_wait(process, thread, has_run)};
    struct range gil = process->interpreter.state;
    wait.state = os_wait_kind(wait, gil.start, gil.end - gil.start);
    return wait;
}

int64_t thread_wait_for_cpu_ns(const struct process *process, pid_t tid, int opened)
{
    struct os_schedule schedule;
    bool known = !process->kernel.is_gvisor && os_thread_schedule(OS_SELF, tid, opened, &schedule);
    return known ? schedule.runnable_ns : -1;
}
