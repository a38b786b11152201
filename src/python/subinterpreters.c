#include "python/subinterpreters.h"

#include "python/frame.h"
#include "python/runtime.h"

bool py_has_subinterpreters(struct py_reader *reader)
{
    /* The main interpreter follows the head of the list. */
    int32_t main = reader->runtime->at.runtime_interpreters + (int32_t)sizeof(uintptr_t);
    return py_first_interpreter(reader) != py_word(reader, reader->runtime->address, main);
}

uintptr_t py_state_depth(struct py_reader *reader, uintptr_t state,
                         struct py_thread_identity thread)
{
    const struct py_offsets *at = &reader->runtime->at;
    if (at->thread_cframe == PY_ABSENT || !thread.stack.size)
        return py_word(reader, state, at->thread_handle) == thread.handle &&
               py_current_frame(reader, state);
    uintptr_t height = py_word(reader, state, at->thread_cframe) - thread.stack.address;
    return height < thread.stack.size ? thread.stack.size - height : 0;
}

uintptr_t py_innermost_state(struct py_reader *reader, struct py_thread_identity thread)
{
    struct py_thread_cursor cursor = {0};
    uintptr_t innermost = 0, deepest = 0;
    /* Of equals the first wins, since a newer interpreter is more likely called by an older one. */
    for (uintptr_t state; (state = py_next_thread(reader, &cursor));) {
        uintptr_t depth = py_state_depth(reader, state, thread);
        if (depth > deepest) {
            innermost = state;
            deepest = depth;
        }
    }
    return innermost;
}
