#include "sampler/thread/snapshot.h"

#include "base/clock.h"
#include "sampler/thread/drain.h"
#include "sampler/thread/sampler.h"

/* A search reads every thread state, which is wasted on a thread that never runs Python. */
#define FRUITLESS_SEARCH_PAUSE_NS NS_PER_S

uintptr_t snapshot_thread_state(struct sampler *sampler, int index, int64_t now_ns)
{
    const struct thread *thread = &sampler->shared->threads.all[index];
    struct watch *watch = &sampler->watches.all[index];
    struct py_reader *reader = peer_reader_begin(&sampler->peer);
    if (sampler->interpreter->is_finalizing())
        return 0;
    /* Then a state's handle may be that of the thread which made it for another. */
    if (thread->handle && py_has_subinterpreters(reader))
        return watch->is_pythons || thread->thread_state
                   ? py_innermost_state(reader, thread_identity(thread))
                   : 0;
    if (thread_runs_state(thread, reader, thread->thread_state))
        return thread->thread_state;
    if (thread_runs_state(thread, reader, watch->thread_state))
        return watch->thread_state;
    if (now_ns < watch->next_search_ns)
        return 0;
    struct py_thread_cursor cursor = {0};
    while ((watch->thread_state = py_next_thread(reader, &cursor)))
        if (thread_runs_state(thread, reader, watch->thread_state))
            return watch->thread_state;
    if (!watch->is_pythons)
        watch->next_search_ns = now_ns + FRUITLESS_SEARCH_PAUSE_NS;
    return 0;
}

bool snapshot_read(struct sampler *sampler, int index, uintptr_t thread_state,
                   struct snapshot *snapshot)
{
    snapshot->reader = &sampler->peer.cache.reader;
    snapshot->thread_state = thread_state;
    bool whole = trace_walk_thread(&snapshot->trace, sampler->process, snapshot->reader,
                                   &sampler->shared->threads.all[index], thread_state);
    /* Code that the walk has just met arrives through the ring, as any thread's does. */
    return drain_events(sampler) && whole;
}
