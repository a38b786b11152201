#include "sampler/shared/interpreter.h"

bool interpreter_holds_gil(const struct interpreter *interpreter, struct py_reader *reader,
                           uintptr_t thread_state)
{
    const struct py_offsets *at = &interpreter->runtime.at;
    if (interpreter->gil_holder)
        return thread_state && interpreter->gil_holder() == thread_state;
    return py_int(reader, thread_state, at->thread_status) >> at->thread_active_shift & 1;
}
