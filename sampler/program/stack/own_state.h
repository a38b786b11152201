/* A thread's look at its own Python state.
 *
 * Context: program threads, in hooks and in the signal handler. */
#pragma once

#include "sampler/program/stack/own_reader.h"
#include "sampler/shared/trace.h"

struct own_state {
    struct own_reader own;
    /* The reader for one walk from `frame`. The other two are set only on a thread with greenlets.
     */
    struct py_reader *walker;
    struct own_reader wary;
    struct py_greenlet_chain greenlets;
    /* Both 0 if the thread runs no Python, or the interpreter is being torn down. */
    uintptr_t thread_state, frame;
    bool holds_gil, announced;
    /* How many frames were read, for the caller to fill in. */
    uint32_t walked;
};

void own_state_open(struct own_state *state, struct process *process);
void own_state_open_in_handler(struct own_state *state, struct process *process, uintptr_t pc,
                               uintptr_t stack_pointer);
void own_state_close(struct own_state *state);

/* For a hook: the stack with its labels and regions. False if it is one omitted frame instead. */
bool own_state_trace(struct own_state *state, struct trace *trace);

/* Before memory is unmapped: lets any thread that is reading its frames finish, since teardown
 * frees the frames of daemon threads under them. */
void own_state_await_readers(const struct process *process);
