/* Finding an interpreter's parts, and checking that it is laid out as its table says. */
#pragma once

#include "python/reader.h"

/* The address of an exported symbol, or 0. */
typedef uintptr_t py_symbol_lookup(void *context, const char *name);

/* Fills `runtime`, which `reader` must point to. Returns NULL, or what failed the self-check. */
const char *py_runtime_open(struct py_runtime *runtime, struct py_reader *reader,
                            const struct py_layout *layout, py_symbol_lookup *lookup,
                            void *context);

/* False for a library that is loaded but not in use, and after finalisation. */
bool py_runtime_has_started(struct py_reader *reader);

/* The part of the self-check that needs a running interpreter. Returns NULL, or what failed. A
 * thread that is just ending can make it fail once. */
const char *py_runtime_check(struct py_reader *reader);

/* The newest interpreter, and the oldest; 0 before initialisation and after finalisation. */
uintptr_t py_first_interpreter(struct py_reader *reader);
uintptr_t py_main_interpreter(struct py_reader *reader);

struct py_thread_cursor {
    uintptr_t interpreter, thread;
    uint32_t steps;
};

/* Each thread state in turn, newest first, then 0. Start with a zeroed cursor. */
uintptr_t py_next_thread(struct py_reader *reader, struct py_thread_cursor *cursor);

bool py_collecting_garbage(struct py_reader *reader, uintptr_t thread);

/* Whether the JIT's traces run on a thread, or on 3.13 have been made for the code that it is in.
 */
bool py_runs_jit_code(struct py_reader *reader, uintptr_t thread, uintptr_t code);
