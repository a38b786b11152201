#include "sampler/thread/snapshot.h"

#include "base/clock.h"
#include "sampler/thread/drain.h"
#include "sampler/thread/sampler.h"

/* A search reads every thread state, which is wasted on a thread that never runs Python. */
#define FRUITLESS_SEARCH_PAUSE_NS NS_PER_S

static bool is_running_state(struct py_reader *reader, uintptr_t state, const struct thread *thread)
{
    const struct py_offsets *at = &reader->runtime->at;
    bool owned = !thread->handle
                     ? py_word(reader, state, at->thread_tid) == (uintptr_t)thread->tid
                     : py_word(reader, state, at->thread_handle) == (uintptr_t)thread->handle;
    return owned && py_current_frame(reader, state);
}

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
    if (is_running_state(reader, thread->thread_state, thread))
        return thread->thread_state;
    if (is_running_state(reader, watch->thread_state, thread))
        return watch->thread_state;
    if (now_ns < watch->next_search_ns)
        return 0;
    struct py_thread_cursor cursor = {0};
    while ((watch->thread_state = py_next_thread(reader, &cursor)))
        if (is_running_state(reader, watch->thread_state, thread))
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
    uintptr_t frame = py_current_frame(snapshot->reader, thread_state);
    struct py_greenlet_chain chain;
    struct py_reader *walker =
        greenlets_follow(&sampler->process->greenlets, &chain, snapshot->reader, snapshot->reader,
                         sampler->shared->threads.all[index].main_greenlet);
    bool whole = trace_walk(&snapshot->trace, sampler->process, walker, frame);
    if (whole)
        trace_add_regions_of_thread(&snapshot->trace, sampler->process, snapshot->reader,
                                    thread_state);
    /* Code that the walk has just met arrives through the ring, as any thread's does. */
    return drain_events(sampler) && whole;
}
