#include "sampler/stack/own_state.h"

#include <sched.h>

#include "base/clock.h"
#include "python/frame.h"
#include "sampler/shared/shared.h"

#define READER_PATIENCE_NS (200 * NS_PER_MS)

/* From 3.15 a shared libpython finds the state through __tls_get_addr, which may allocate. */
static bool lookup_could_deadlock(const struct interpreter *interpreter, uintptr_t pc)
{
    return interpreter->is_library && interpreter->runtime.layout->minor >= 15 &&
           (range_holds(interpreter->libc, pc) || range_holds(interpreter->loader, pc) ||
            range_holds(interpreter->allocator, pc));
}

void own_state_open_in_handler(struct own_state *state, uintptr_t pc, uintptr_t stack_pointer)
{
    const struct interpreter *interpreter = &agent.interpreter;
    struct py_reader *reader = &state->own.reader;
    own_reader_begin(&state->own, &interpreter->runtime, stack_pointer);
    state->thread_state = state->frame = state->walked = 0;
    state->holds_gil = state->announced = false;

    bool remembered = lookup_could_deadlock(interpreter, pc);
    uintptr_t found = remembered ? local.thread->thread_state : interpreter->own_thread();
    if (!found)
        return;
    /* Announced before the test, so that teardown either is seen here or sees this reader. */
    agent.shared->frame_readers++;
    state->announced = true;
    if (interpreter->is_finalizing())
        return;
    if (!remembered)
        own_reader_trust(&state->own, found);
    else if (py_word(reader, found, interpreter->runtime.at.thread_handle) != pthread_self())
        return;
    if (local.thread)
        atomic_store_explicit(&local.thread->thread_state, found, memory_order_relaxed);
    state->thread_state = found;
    state->holds_gil = interpreter_holds_gil(interpreter, reader, found);
    /* Before 3.11 a frame is an object that owns its caller, and is whole once it is linked. */
    state->own.trusting = state->holds_gil && interpreter->runtime.layout->minor < 11;
    state->frame = py_current_frame(reader, found);
}

void own_state_open(struct own_state *state)
{
    own_state_open_in_handler(state, 0, 0);
}

void own_state_close(struct own_state *state)
{
    if (state->announced)
        agent.shared->frame_readers--;
}

void own_state_await_readers(void)
{
    if (!agent.shared->frame_readers || !agent.interpreter.is_finalizing() || !agent_is_here())
        return;
    int64_t deadline = clock_now() + READER_PATIENCE_NS;
    while (agent.shared->frame_readers > 0 && clock_now() < deadline)
        sched_yield();
}
