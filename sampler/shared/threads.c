#include "sampler/shared/threads.h"

#include <assert.h>
#include <string.h>

#include "python/frame.h"

struct thread *threads_claim(struct threads *threads)
{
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

int threads_index(const struct threads *threads, const struct thread *thread)
{
    assert(!thread || (thread >= threads->all && thread < threads->all + MAX_THREADS));
    return thread ? (int)(thread - threads->all) : NO_THREAD;
}

bool thread_runs_state(const struct thread *thread, struct py_reader *reader, uintptr_t state)
{
    const struct py_offsets *at = &reader->runtime->at;
    bool owned = !thread->handle
                     ? py_word(reader, state, at->thread_tid) == (uintptr_t)thread->tid
                     : py_word(reader, state, at->thread_handle) == (uintptr_t)thread->handle;
    return owned && py_current_frame(reader, state);
}

int threads_first(const struct threads *threads)
{
    for (int index = 0; index < threads->used; index++)
        if (threads->phases[index] == PHASE_LIVE && threads->all[index].is_first)
            return index;
    return NO_THREAD;
}

void threads_expect(struct threads *threads)
{
    threads->alive++;
}

void threads_cancel(struct threads *threads, struct thread *thread)
{
    assert(threads->phases[threads_index(threads, thread)] == PHASE_STARTING);
    threads->alive--;
    threads->phases[threads_index(threads, thread)] = PHASE_FREE;
}
