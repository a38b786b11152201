/* The threads of a process; declared in processes.h and profile.h. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "profile/model/model.h"

static const struct thread other_threads = {
    .id = THREAD_SHORT_LIVED,
    .state = THREAD_ENDED,
    .name = "short-lived threads",
};

/* Where a thread is, or would go. */
static size_t position_of(const struct process *process, uint32_t id)
{
    size_t low = 0, high = process->threads.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (process->threads.items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct thread *profile_thread(const struct process *process, uint32_t id)
{
    if (!process)
        return NULL;
    if (id == THREAD_SHORT_LIVED)
        return &other_threads;
    size_t at = position_of(process, id);
    bool listed = at < process->threads.count && process->threads.items[at].id == id;
    return listed ? &process->threads.items[at] : NULL;
}

static void unlist_ended(struct processes *processes, struct process *process)
{
    struct thread *threads = process->threads.items;
    size_t ended = 0;
    for (size_t at = process->threads.count; at--;) {
        if (threads[at].state != THREAD_ENDED || ++ended <= PROFILE_MAX_ENDED_THREADS)
            continue;
        memmove(&threads[at], &threads[at + 1], (--process->threads.count - at) * sizeof *threads);
        processes->threads--;
    }
}

/* Takes the room of the threads of the oldest process that has ended. */
static bool make_room(struct processes *processes, const struct process *keep)
{
    for (size_t i = 0; processes->threads >= PROFILE_MAX_THREADS && i < processes->members.count;
         i++) {
        struct process *process = &processes->members.items[i]->process;
        if (process->end_ns && process != keep) {
            processes->threads -= process->threads.count;
            free(process->threads.items);
            memset(&process->threads, 0, sizeof process->threads);
        }
    }
    return processes->threads < PROFILE_MAX_THREADS;
}

void processes_set_thread(struct profile *profile, struct member *member,
                          const struct record_thread *record)
{
    struct process *process = &member->process;
    if (record->id <= THREAD_SHORT_LIVED || record->id > UINT32_MAX)
        return;
    size_t at = position_of(process, (uint32_t)record->id);
    if (!profile_thread(process, (uint32_t)record->id)) {
        if (!make_room(&profile->processes, process))
            return;
        ARRAY_RESERVE(process->threads, process->threads.count + 1);
        memmove(&process->threads.items[at + 1], &process->threads.items[at],
                (process->threads.count++ - at) * sizeof(struct thread));
        profile->processes.threads++;
        process->threads.items[at] = (struct thread){.ran_ns = profile->now_ns};
    }
    struct thread *thread = &process->threads.items[at];
    *thread = (struct thread){
        .id = (uint32_t)record->id,
        .tid = record->tid,
        .state = record->state > THREAD_ENDED ? THREAD_RUNNING : (enum thread_state)record->state,
        .ran_ns = thread->ran_ns,
        .wait_stack = thread->wait_stack,
        .waits = thread->waits,
        .sampled_stack = thread->sampled_stack,
        .sampled_ns = thread->sampled_ns,
        .changed = member->threads_changed = ++profile->revision,
    };
    assert(at == 0 || thread[-1].id < thread->id);
    assert(at + 1 == process->threads.count || thread->id < thread[1].id);
    assert(profile->processes.threads <= PROFILE_MAX_THREADS);
    if (record->name.size)
        memcpy(thread->name, record->name.data,
               (size_t)number_min((int64_t)record->name.size, sizeof thread->name - 1));
    if (thread->state == THREAD_ENDED)
        unlist_ended(&profile->processes, process);
}

void processes_see_thread_cost(const struct profile *profile, struct member *member,
                               const struct delta_entry *entry)
{
    if (entry->thread <= THREAD_SHORT_LIVED)
        return;
    struct thread *thread =
        (struct thread *)profile_thread(&member->process, (uint32_t)entry->thread);
    if (!thread)
        return;
    const int64_t *values = entry->values;
    uint32_t stack = (uint32_t)entry->stack;
    /* CPU time that no sample caught is handed out for seconds after, so it shows nothing. */
    bool ran = values[METRIC_SAMPLES] > 0;
    unsigned waits = 0;
    for (int metric = METRIC_WAIT_IO; metric < METRIC_WAIT_RUNNABLE; metric++)
        waits |= values[metric] ? 1U << (metric - METRIC_WAIT_IO) : 0;
    bool waits_anew =
        waits && thread->waits &&
        (stack != thread->wait_stack || waits != thread->waits || waits & (waits - 1));
    /* One that waits for the GIL wakes every few milliseconds to ask for it. */
    if (waits_anew || (ran && (values[METRIC_GIL_HELD] || thread->state != THREAD_WAIT_GIL)))
        thread->ran_ns = profile->now_ns;
    if (waits) {
        thread->wait_stack = stack;
        thread->waits = waits;
    }
    if (ran && model_frame(profile, stack)->key.kind == FRAME_NATIVE) {
        thread->sampled_stack = stack;
        thread->sampled_ns = profile->now_ns;
    }
}
