#include "dump/threads.h"

#include <stdlib.h>

#include "base/environment.h"
#include "dump/codes.h"
#include "dump/values.h"

/* A deeper stack keeps this many frames from each end. */
#define KEPT_FRAMES 256
#define MAX_FRAMES_WALKED 1000000
#define ATTEMPTS 12
#define MAX_THREAD_NAME_SIZE 256

struct walk {
    struct py_frame *items;
    size_t count, capacity;
};

bool threads_add_frame(struct inspection *inspection, struct dump_stack *stack,
                       const struct py_frame *frame)
{
    struct dump_frame added = {.address = frame->address,
                               .code = codes_find(inspection, frame->code),
                               .instruction = frame->instruction};
    if (!added.code || frame->instruction >= (int64_t)added.code->header.bytecode.size / 2)
        return false;
    if (inspection->request->locals)
        added.locals = values_of_frame(inspection_reader(inspection), &added);
    ARRAY_PUSH(*stack, added);
    return true;
}

void threads_free_stack(struct dump_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        json_decref(stack->items[i].locals);
    free(stack->items);
    *stack = (struct dump_stack){0};
}

static bool walk_frames(struct walk *walk, struct py_reader *reader, uintptr_t state)
{
    walk->count = 0;
    struct py_frame frame = {.previous = py_current_frame(reader, state)};
    uintptr_t landmark = 0;
    for (size_t walked = 1; frame.previous; walked++) {
        if (walked > MAX_FRAMES_WALKED || frame.previous == landmark ||
            !py_frame_read(reader, frame.previous, &frame))
            return false;
        /* Stale frames can form a cycle, which Brent's method finds. */
        landmark = walked & (walked - 1) ? landmark : frame.address;
        if (frame.code)
            ARRAY_PUSH(*walk, frame);
    }
    return true;
}

/* The innermost frame may have gone on to another instruction. */
static bool is_same_walk(const struct walk *a, const struct walk *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->items[i].address != b->items[i].address || a->items[i].code != b->items[i].code ||
            (i && a->items[i].instruction != b->items[i].instruction))
            return false;
    return a->count == b->count;
}

static bool keep_walk(struct inspection *inspection, struct dump_thread *thread,
                      const struct walk *walk)
{
    struct dump_stack stack = {0};
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < walk->count; i++) {
        if (i == KEPT_FRAMES && walk->count - i > KEPT_FRAMES) {
            ARRAY_PUSH(stack, (struct dump_frame){0});
            i = walk->count - KEPT_FRAMES;
        }
        is_sound = threads_add_frame(inspection, &stack, &walk->items[i]);
    }
    threads_free_stack(is_sound ? &thread->stack : &stack);
    if (is_sound)
        thread->stack = stack;
    return is_sound;
}

/* False if the thread has ended. */
static bool read_wait(struct inspection *inspection, struct dump_thread *thread)
{
    pid_t pid = inspection->subject.pid;
    os_thread_schedule(pid, thread->tid, -1, &thread->schedule);
    if (os_thread_call(pid, thread->tid, &thread->call)) {
        struct py_extent gil = inspection->remote.state;
        thread->state = os_wait_kind(thread->call.wait, gil.address, gil.size);
        return true;
    }
    enum os_state state = os_thread_state(pid, thread->tid);
    if (state == OS_UNKNOWN || state == OS_ENDED)
        return false;
    inspection->lacks_calls = true;
    thread->state = state == OS_RUNNING ? THREAD_RUNNING : os_thread_guess_wait(pid, thread->tid);
    return true;
}

bool threads_has_stood_still(const struct inspection *inspection, const struct dump_thread *thread)
{
    pid_t pid = inspection->subject.pid;
    struct os_call call;
    struct os_schedule schedule;
    if (thread->state == THREAD_RUNNING || !os_thread_call(pid, thread->tid, &call))
        return false;
    os_thread_schedule(pid, thread->tid, -1, &schedule);
    return call.wait.state == thread->call.wait.state && call.wait.lock == thread->call.wait.lock &&
           call.wait.stack_pointer == thread->call.wait.stack_pointer &&
           schedule.slices == thread->schedule.slices;
}

/* A stack is right if its thread did not run meanwhile, or if a second reading agrees. */
static bool read_thread(struct inspection *inspection, struct dump_thread *thread)
{
    struct walk first = {0}, second = {0};
    bool exists = true;
    thread->moved = true;
    for (int attempt = 0; exists && thread->moved && attempt < ATTEMPTS; attempt++) {
        exists = read_wait(inspection, thread);
        struct py_reader *reader = remote_begin(&inspection->remote);
        thread->holds_gil = thread->state_address && !reader->runtime->layout->free_threaded &&
                            remote_holds_gil(&inspection->remote, thread->state_address);
        if (!walk_frames(&first, reader, thread->state_address) ||
            !keep_walk(inspection, thread, &first))
            continue;
        thread->moved =
            !threads_has_stood_still(inspection, thread) &&
            !(walk_frames(&second, remote_begin(&inspection->remote), thread->state_address) &&
              is_same_walk(&first, &second));
    }
    free(first.items);
    free(second.items);
    return exists;
}

static char *name_of(struct inspection *inspection, const struct dump_thread *thread)
{
    char name[MAX_THREAD_NAME_SIZE] = "MainThread";
    if (thread->tid != inspection->subject.pid)
        name[py_thread_name(inspection_reader(inspection), thread->state_address, name,
                            sizeof name - 1)] = '\0';
    if (!name[0])
        os_name(inspection->subject.pid, thread->tid, name, sizeof name);
    return alloc_text(span_of(name));
}

/* By the ids that the process knows. A thread in a subinterpreter has several, and the newest
 * interpreter comes first. */
static struct map find_states(struct inspection *inspection)
{
    struct map states = {0};
    struct py_reader *reader = remote_begin(&inspection->remote);
    struct py_thread_cursor cursor = {0};
    for (uintptr_t state; (state = py_next_thread(reader, &cursor));) {
        pid_t tid = remote_thread_id(&inspection->remote, state);
        if (!py_current_frame(reader, (uintptr_t)map_get(&states, (uint64_t)tid)))
            map_set(&states, (uint64_t)tid, (int64_t)state);
    }
    return states;
}

void threads_read(struct inspection *inspection)
{
    pid_t pid = inspection->subject.pid;
    bool shares_ids = os_process_shares_ids(inspection->tid);
    struct pids tids = {0};
    os_list_threads(pid, 0, &tids);
    struct map states = find_states(inspection);
    for (size_t i = 0; i < tids.count; i++) {
        struct dump_thread thread = {.tid = tids.items[i]};
        thread.own_tid = shares_ids ? thread.tid : os_inner_id(pid, thread.tid);
        thread.state_address = (uintptr_t)map_get(&states, (uint64_t)thread.own_tid);
        bool exists =
            read_thread(inspection, &thread) && (thread.tid != pid || inspection->tid == pid);
        thread.name = name_of(inspection, &thread);
        thread.handle = py_word(inspection_reader(inspection), thread.state_address,
                                inspection->remote.runtime.at.thread_handle);
        if (exists && (thread.state_address || strcmp(thread.name, SAMPLER_THREAD_NAME) != 0)) {
            ARRAY_PUSH(inspection->threads, thread);
        } else {
            threads_free_stack(&thread.stack);
            free(thread.name);
        }
    }
    for (size_t i = 0; i < inspection->threads.count; i++)
        if (inspection->threads.items[i].handle)
            map_set(&inspection->by_handle, inspection->threads.items[i].handle,
                    (intptr_t)&inspection->threads.items[i]);
    map_free(&states);
    free(tids.items);
}

void threads_free(struct inspection *inspection)
{
    for (size_t i = 0; i < inspection->threads.count; i++) {
        threads_free_stack(&inspection->threads.items[i].stack);
        free(inspection->threads.items[i].name);
    }
    free(inspection->threads.items);
    map_free(&inspection->by_handle);
}
