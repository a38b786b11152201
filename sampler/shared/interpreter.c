#include "sampler/shared/interpreter.h"

bool interpreter_holds_gil(const struct interpreter *interpreter, struct py_reader *reader,
                           uintptr_t thread_state)
{
    const struct py_offsets *at = &interpreter->runtime.at;
    if (interpreter->gil_holder)
        return thread_state && interpreter->gil_holder() == thread_state;
    uintptr_t address = thread_state + at->thread_status;
    int32_t status = py_extent_covers(reader->thread_state, address, sizeof status)
                         ? *(const volatile int32_t *)address
                         : py_int(reader, thread_state, at->thread_status);
    return status >> at->thread_active_shift & 1;
}
