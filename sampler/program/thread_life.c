#include "sampler/program/thread_life.h"

#include <sys/auxv.h>

#include "base/clock.h"
#include "sampler/program/lifecycle.h"
#include "sampler/program/sampler_thread.h"
#include "sampler/program/stack/spare_stack.h"
#include "sampler/shared/real.h"
#include "sampler/shared/timer.h"

/* The kernel keeps at least this far below the initial stack clear of other mappings. */
#define INITIAL_STACK_GAP ((size_t)128 << 20)
/* A thread's descriptor and thread-local data lie at the top of its stack, above any frame. */
#define STACK_SHARE_ON_TRUST 2

void thread_life_enter(struct agent *agent, struct thread *thread, uintptr_t stack_top)
{
    struct threads *threads = &agent->process.shared->threads;
    sigset_t mask;
    real.pthread_sigmask(SIG_BLOCK, NULL, &mask);
    thread->stack =
        (struct range){stack_top - thread->stack_size / STACK_SHARE_ON_TRUST, stack_top};
    thread->handle = pthread_self();
    thread->tid = (pid_t)real.syscall(SYS_gettid);
    thread->start_ns = clock_now();
    if (thread->is_first)
        thread->start_clock_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    /* A forked child goes on with its parent's. */
    thread->main_greenlet = local.main_greenlet;
    local.thread = thread;
    spare_stack_enter(&threads->spares[threads_index(threads, thread)]);
    pthread_setspecific(agent->exit_key, thread);
    timer_set_blocked(&agent->process, thread, sigismember(&mask, TIMER_SIGNAL) == 1);
    threads->phases[threads_index(threads, thread)] = PHASE_LIVE;
}

struct range thread_life_initial_stack(void)
{
    /* These bytes lie near its top. */
    uintptr_t top = getauxval(AT_RANDOM);
    return (struct range){top - INITIAL_STACK_GAP / STACK_SHARE_ON_TRUST, top};
}

void thread_life_enter_first(struct agent *agent)
{
    struct threads *threads = &agent->process.shared->threads;
    struct thread *thread = threads_claim(threads);
    thread->is_first = true;
    thread->stack_size = INITIAL_STACK_GAP;
    threads_expect(threads);
    /* On any other stack, nothing is in range. */
    thread_life_enter(agent, thread, thread_life_initial_stack().end);
}

void thread_life_leave(struct agent *agent, struct thread *thread)
{
    struct threads *threads = &agent->process.shared->threads;
    if (!agent->process.hands_off && getpid() != agent->process.pid)
        return;
    struct aside aside = local_step_aside();
    if (!agent->process.hands_off) {
        timer_remove(thread);
        spare_stack_leave();
        thread->end_clock_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    }
    local.thread = NULL;
    atomic_compare_exchange_strong(&agent->rights.model, &(struct thread *){thread}, NULL);
    thread->end_ns = clock_now();
    thread->end_position = agent->process.shared->ring.reserved;
    threads->phases[threads_index(threads, thread)] = PHASE_ENDED;
    /* The sampler must not keep the process alive, nor be the one to run its exit handlers. */
    if (--threads->alive == 0 && !agent->process.hands_off) {
        lifecycle_exit(agent);
        sampler_thread_stop(agent);
        process_deactivate(&agent->process);
    }
    local_step_back(aside);
}
