#include "sampler/shared/threads.h"

#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "sampler/program/lifecycle.h"
#include "sampler/program/stack/spare_stack.h"
#include "sampler/shared/real.h"
#include "sampler/shared/shared.h"
#include "sampler/shared/timer.h"

/* The kernel keeps at least this far below the initial stack clear of other mappings. */
#define INITIAL_STACK_GAP ((size_t)128 << 20)
/* A thread's descriptor and thread-local data lie at the top of its stack, above any frame. */
#define STACK_SHARE_ON_TRUST 2

struct thread *threads_claim(void)
{
    struct threads *threads = &agent.shared->threads;
    for (int index = 0; index < MAX_THREADS; index++) {
        uint8_t phase = PHASE_FREE;
        if (threads->phases[index] != PHASE_FREE ||
            !atomic_compare_exchange_strong(&threads->phases[index], &phase, PHASE_STARTING))
            continue;
        for (int used = threads->used; used <= index;)
            atomic_compare_exchange_weak(&threads->used, &used, index + 1);
        memset(&threads->all[index], 0, sizeof threads->all[index]);
        return &threads->all[index];
    }
    threads->overflowed = true;
    return NULL;
}

int threads_index(const struct thread *thread)
{
    return thread ? (int)(thread - agent.shared->threads.all) : NO_THREAD;
}

void threads_expect(void)
{
    agent.shared->threads.alive++;
}

void threads_cancel(struct thread *thread)
{
    agent.shared->threads.alive--;
    agent.shared->threads.phases[threads_index(thread)] = PHASE_FREE;
}

void threads_enter(struct thread *thread, uintptr_t stack_top)
{
    sigset_t mask;
    real.pthread_sigmask(SIG_BLOCK, NULL, &mask);
    thread->stack =
        (struct range){stack_top - thread->stack_size / STACK_SHARE_ON_TRUST, stack_top};
    thread->handle = pthread_self();
    thread->tid = (pid_t)real.syscall(SYS_gettid);
    thread->start_ns = clock_now();
    if (thread->is_first)
        thread->start_clock_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    local.thread = thread;
    spare_stack_enter(&agent.shared->threads.spares[threads_index(thread)]);
    pthread_setspecific(agent.exit_key, thread);
    timer_set_blocked(thread, sigismember(&mask, TIMER_SIGNAL) == 1);
    agent.shared->threads.phases[threads_index(thread)] = PHASE_LIVE;
}

void threads_enter_first(void)
{
    struct thread *thread = threads_claim();
    thread->is_first = true;
    thread->stack_size = INITIAL_STACK_GAP;
    threads_expect();
    /* These bytes lie near the top of the initial stack. On any other, nothing is in range. */
    threads_enter(thread, getauxval(AT_RANDOM));
}

void threads_leave(void *slot)
{
    struct thread *thread = slot;
    struct threads *threads = &agent.shared->threads;
    if (!agent.hands_off && getpid() != agent.pid)
        return;
    struct aside aside = agent_step_aside();
    if (!agent.hands_off) {
        timer_delete_own(thread);
        spare_stack_leave();
        thread->end_clock_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    }
    local.thread = NULL;
    atomic_compare_exchange_strong(&agent.shared->rights.model, &(struct thread *){thread}, NULL);
    thread->end_ns = clock_now();
    thread->end_position = agent.shared->ring.reserved;
    threads->phases[threads_index(thread)] = PHASE_ENDED;
    /* The sampler must not keep the process alive, nor be the one to run its exit handlers. */
    if (--threads->alive == 0 && !agent.hands_off) {
        lifecycle_exit();
        control_stop();
        lifecycle_deactivate();
    }
    agent_step_back(aside);
}
