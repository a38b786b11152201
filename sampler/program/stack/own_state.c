#include "sampler/program/stack/own_state.h"

#include <limits.h>
#include <sched.h>

#include "base/clock.h"
#include "python/frame.h"
#include "sampler/program/core/local.h"
#include "sampler/shared/shared.h"

#define READER_PATIENCE_NS (200 * NS_PER_MS)

/* From 3.15 a shared libpython finds the state through __tls_get_addr, which may allocate. */
static bool lookup_could_deadlock(const struct interpreter *interpreter, uintptr_t pc)
{
    return interpreter->is_library && interpreter->runtime.layout->minor >= 15 &&
           (range_holds(interpreter->libc, pc) || range_holds(interpreter->loader, pc) ||
            range_holds(interpreter->allocator, pc));
}

static void remember(struct thread *thread, uintptr_t state)
{
    for (size_t i = 0, next = state; i < OTHER_STATES; i++) {
        uintptr_t former = thread->other_states[i];
        thread->other_states[i] = next;
        next = former;
        if (former == state)
            break;
    }
}

/* Before 3.12 the interpreter names a thread's first state, whichever it is running. That is the
 * one with the GIL or, while the thread has let go of it, one that it was seen with. */
static SLOW_PATH uintptr_t running_state(struct own_reader *own, uintptr_t first)
{
    struct thread *thread = local.thread;
    struct py_thread_identity identity = thread_identity(thread);
    uintptr_t holder = own->process->interpreter.gil_holder(), found = first;
    if (holder && holder == first)
        return first;
    /* Any of these may have been freed. */
    unsigned wary_reads = own->wary_reads;
    own->wary_reads = UINT_MAX;
    if (py_state_depth(&own->reader, holder, identity)) {
        remember(thread, found = holder);
    } else {
        uintptr_t deepest = 0;
        for (size_t i = 0; i <= OTHER_STATES; i++) {
            uintptr_t state = i < OTHER_STATES ? thread->other_states[i] : first;
            uintptr_t depth = py_state_depth(&own->reader, state, identity);
            found = depth > deepest ? state : found;
            deepest = depth > deepest ? depth : deepest;
        }
    }
    own->wary_reads = wary_reads;
    return found;
}

static SLOW_PATH void follow_greenlets(struct own_state *state)
{
    /* A signal or an allocation can come in the middle of a switch. */
    state->own.trusting = false;
    state->wary = state->own;
    state->wary.wary_reads = UINT_MAX;
    state->walker = greenlets_follow(&state->own.process->greenlets, &state->greenlets,
                                     &state->own.reader, &state->wary.reader, local.main_greenlet);
    /* A greenlet has no frames while it starts and ends, which is its caller's doing. */
    state->frame = py_frame_caller(state->walker, &(struct py_frame){.previous = state->frame});
}

void own_state_open_in_handler(struct own_state *state, struct process *process, uintptr_t pc,
                               uintptr_t stack_pointer)
{
    const struct interpreter *interpreter = &process->interpreter;
    struct py_reader *reader = &state->own.reader;
    own_reader_begin(&state->own, process, stack_pointer);
    state->thread_state = state->frame = state->walked = 0;
    state->holds_gil = state->announced = false;
    state->walker = reader;

    bool remembered = lookup_could_deadlock(interpreter, pc);
    uintptr_t found = remembered ? local.thread->thread_state : interpreter->own_thread();
    bool is_sure = !remembered;
    if (interpreter->gil_holder && local.thread && interpreter_has_others(interpreter)) {
        uintptr_t first = found;
        found = running_state(&state->own, first);
        /* On 3.9 it may be one that this thread made for another. */
        is_sure = found == first || interpreter->runtime.at.thread_cframe != PY_ABSENT;
    }
    if (!found)
        return;
    /* Announced before the test, so that teardown either is seen here or sees this reader. */
    process->shared->frame_readers++;
    state->announced = true;
    if (interpreter->is_finalizing())
        return;
    if (is_sure)
        own_reader_trust(&state->own, found);
    else if (py_word(reader, found, interpreter->runtime.at.thread_handle) != pthread_self())
        return;
    if (local.thread)
        atomic_store_explicit(&local.thread->thread_state, found, memory_order_relaxed);
    state->thread_state = reader->thread = found;
    state->holds_gil = interpreter_holds_gil(interpreter, reader, found);
    state->own.holds_gil = state->holds_gil && !interpreter->runtime.layout->free_threaded;
    /* Before 3.11 a frame is an object that owns its caller, and is whole once it is linked. Later
     * ones are whole where Python calls its allocator, since tracemalloc reads them there. */
    bool is_whole = interpreter->runtime.layout->minor < 11 || (local.in_python_allocator && !pc);
    state->own.trusting = is_sure && state->own.holds_gil && is_whole;
    state->frame = py_current_frame(reader, found);
    if (local.main_greenlet && local.thread)
        follow_greenlets(state);
}

void own_state_open(struct own_state *state, struct process *process)
{
    own_state_open_in_handler(state, process, 0, 0);
}

void own_state_close(struct own_state *state)
{
    if (state->announced)
        state->own.process->shared->frame_readers--;
}

bool own_state_trace(struct own_state *state, struct trace *trace)
{
    bool is_whole = trace_walk(trace, state->own.process, state->walker, state->frame);
    if (!is_whole) {
        trace->frames[0] = (struct raw_frame){CODE_OMITTED, 0};
        trace->depth = 1;
    }
    trace_add_regions_of_thread(trace, state->own.process, &state->own.reader, state->thread_state);
    state->walked = trace->walked;
    return is_whole;
}

void own_state_await_readers(const struct process *process)
{
    if (process->shared->frame_readers <= 0 || !process->interpreter.is_finalizing() ||
        !process_is_profiled(process))
        return;
    int64_t deadline = clock_now() + READER_PATIENCE_NS;
    while (process->shared->frame_readers > 0 && clock_now() < deadline)
        sched_yield();
    /* A signal handler has jumped out of a reader, which is not worth a second wait. */
    if (clock_now() >= deadline)
        process->shared->frame_readers = 0;
}
