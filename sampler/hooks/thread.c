/* New threads, and the turns of an event loop. */
#include "sampler/hooks/global.h"
#include "sampler/hooks/table.h"
#include "sampler/program/thread_life.h"
#include "sampler/shared/threads.h"

static void *thread_main(void *slot)
{
    struct thread *thread = slot;
    void *(*routine)(void *) = thread->routine;
    void *argument = thread->argument;
    struct aside aside = local_step_aside();
    thread_life_enter(&agent, thread, (uintptr_t)__builtin_frame_address(0));
    local_step_back(aside);
    return routine(argument);
}

/* 0 for a stack of unknown size, none of which is then read on trust. */
static size_t stack_size(const pthread_attr_t *attributes)
{
    size_t size = 0;
    pthread_attr_t defaults;
    if (attributes) {
        pthread_attr_getstacksize(attributes, &size);
    } else if (pthread_attr_init(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &size);
        pthread_attr_destroy(&defaults);
    }
    return size;
}

int hook_pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                        void *(*routine)(void *), void *argument)
{
    struct thread *thread =
        process_is_profiled(&agent.process) ? threads_claim(&agent.process.shared->threads) : NULL;
    if (!thread)
        return resolved()->pthread_create(handle, attributes, routine, argument);
    thread->routine = routine;
    thread->argument = argument;
    thread->stack_size = stack_size(attributes);
    threads_expect(&agent.process.shared->threads);
    int error = real.pthread_create(handle, attributes, thread_main, thread);
    if (error)
        threads_cancel(&agent.process.shared->threads, thread);
    return error;
}

static void count_turn(void)
{
    if (local.thread)
        atomic_fetch_add_explicit(&local.thread->loop_turns, 1, memory_order_relaxed);
}

int hook_epoll_wait(int poller, struct epoll_event *events, int capacity, int timeout)
{
    count_turn();
    return resolved()->epoll_wait(poller, events, capacity, timeout);
}

int hook_epoll_pwait(int poller, struct epoll_event *events, int capacity, int timeout,
                     const sigset_t *mask)
{
    count_turn();
    return resolved()->epoll_pwait(poller, events, capacity, timeout, mask);
}

THREAD_HOOKS(EXPORT_HOOK)
