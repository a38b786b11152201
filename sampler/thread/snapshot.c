#include "sampler/thread/snapshot.h"

#include "base/clock.h"
#include "sampler/shared/code_registry.h"
#include "sampler/thread/drain.h"
#include "sampler/thread/sampler.h"

/* A search reads every thread state, which is wasted on a thread that never runs Python. */
#define FRUITLESS_SEARCH_PAUSE_NS NS_PER_S
#define MAX_FRAMES_IN_ATTEMPTS 1000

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

/* A generator that has just yielded has lost its callers, and so looks like a root. */
static bool has_sound_root(struct shared *shared, struct watch *watch, const struct trace *trace)
{
    if (trace->root != NO_SLOT && code_registry_is_resumable(shared, trace->root))
        return watch->resumable_root == trace->root + 1;
    watch->resumable_root = 0;
    return true;
}

bool snapshot_walk(struct sampler *sampler, int index, uintptr_t thread_state,
                   struct snapshot *snapshot)
{
    struct shared *shared = sampler->shared;
    struct watch *watch = &sampler->watches.all[index];
    struct py_reader *reader = snapshot->reader = &sampler->peer.cache.reader;
    struct trace *trace = &snapshot->trace;
    snapshot->thread_state = thread_state;
    snapshot->is_adrift = false;
    uintptr_t leaf = 0;
    uint32_t walked = 0;
    int32_t root = NO_SLOT;
    bool whole = false, roots_agree = true;
    uint64_t dropped = shared->dropped;
    for (int attempt = 0; attempt < WALK_ATTEMPTS && walked < MAX_FRAMES_IN_ATTEMPTS; attempt++) {
        if (attempt)
            peer_reader_begin(&sampler->peer);
        if (attempt % WALK_ATTEMPTS_PER_FRAME == 0)
            leaf = py_current_frame(reader, thread_state);
        whole = trace_walk_thread(trace, sampler->process, reader, &shared->threads.all[index],
                                  thread_state, leaf);
        trace->walked = walked += trace->walked;
        snapshot->has_moved = attempt;
        /* The ring has no room for new code. */
        if (!whole && shared->dropped != dropped)
            return false;
        if (!whole)
            continue;
        if (has_sound_root(shared, watch, trace))
            return true;
        roots_agree &= root == NO_SLOT || root == trace->root;
        root = trace->root;
    }
    snapshot->is_adrift =
        whole && trace->depth == 1 && py_lone_frame_is_adrift(reader, thread_state);
    if (!whole || !roots_agree || snapshot->is_adrift)
        return false;
    watch->resumable_root = root + 1;
    snapshot->has_moved = false;
    return true;
}

bool snapshot_read(struct sampler *sampler, int index, uintptr_t thread_state,
                   struct snapshot *snapshot)
{
    bool whole = snapshot_walk(sampler, index, thread_state, snapshot);
    return drain_events(sampler) && whole;
}
