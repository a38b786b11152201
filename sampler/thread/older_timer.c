#include "sampler/thread/older_timer.h"

#include "os/thread.h"
#include "sampler/shared/timer.h"

/* One look can fall just before or after a wait that has a mask of its own. */
#define LOOKS_NEEDED 2

void older_timer_offer(const struct process *process, struct thread *thread,
                       struct mask_looks *looks, enum thread_state state)
{
    /* sigwait, ppoll and their kin change the mask while they last. */
    if (!thread->may_get_timer || thread->is_bound || thread->armed || !process->signalling ||
        state == THREAD_WAIT_IO || state == THREAD_WAIT_SLEEP)
        return;
    if (atomic_exchange(&thread->is_blocking, false))
        looks->open = 0;
    if (!os_thread_takes_signal(OS_SELF, thread->tid, TIMER_SIGNAL)) {
        looks->open = 0;
        if (++looks->blocked == LOOKS_NEEDED)
            thread->may_get_timer = false;
        return;
    }
    if (++looks->open < LOOKS_NEEDED)
        return;
    looks->open = 0;
    timer_set_blocked(process, thread, false);
    if (thread->is_blocking)
        timer_set_blocked(process, thread, true);
}
