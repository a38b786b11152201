/* What a thread waits for, from the text of its files in /proc. */
#pragma once

#include "python/object.h"
#include "wire/record.h"

struct task_wait {
    /* THREAD_RUNNING also when it only waits for a CPU. */
    enum thread_state state;
    /* 0 if unknown. */
    uintptr_t stack_pointer;
};

/* From its `syscall` file. A futex within `gil` is the GIL. */
struct task_wait task_wait_parse(const char *text, struct py_extent gil);

/* From its `wchan` file, which tells less. */
enum thread_state task_wait_in_function(const char *text);

/* Reads a number in the given base, after any spaces and "0x", and advances past it. */
uint64_t task_parse(const char **text, unsigned base);
