/* A Python stack as code slots and instructions, with its labels among them.
 *
 * Context: anywhere. */
#pragma once

#include "python/labels.h"
#include "sampler/shared/events.h"
#include "sampler/shared/process.h"
#include "sampler/shared/threads.h"

#define TRACE_MAX_FRAMES 256
/* With labels, and the call. */
#define TRACE_MAX_DEPTH (TRACE_MAX_FRAMES + MAX_NAMING_FRAMES + MAX_REGIONS + 1)

struct trace {
    uint32_t depth;
    /* How many frames were read, which is what the trace cost. */
    uint32_t walked;
    /* Addresses of the innermost frame and its code, and of the outermost coroutine's frame. */
    uintptr_t leaf, leaf_code, coroutine;
    int32_t leaf_instruction;
    /* The slot of the outermost frame's code. NO_SLOT if that is an entry frame, or was not read.
     */
    int32_t root;
    /* From 3.12: the innermost entry frame, which lies in the evaluation function's C frame. */
    uintptr_t entry;
    /* By hash, where among the frames each was last put. */
    uint8_t seen[256];
    struct raw_frame frames[TRACE_MAX_DEPTH];
    struct naming_frames naming, followed;
};

/* False if the innermost frames are unreadable, as when they were caught changing. Deep recursion
 * is folded, so that the lines that led into it are kept. */
bool trace_walk(struct trace *trace, const struct process *process, struct py_reader *reader,
                uintptr_t frame);

/* The same for another thread, through its greenlets and with its regions. No read may fault. */
bool trace_walk_thread(struct trace *trace, struct process *process, struct py_reader *reader,
                       const struct thread *thread, uintptr_t thread_state, uintptr_t frame);

/* The frames in which a task's coroutine is suspended; none if it is not, or they are unreadable.
 */
void trace_walk_task(struct trace *trace, const struct process *process, struct py_reader *reader,
                     uintptr_t coroutine);

/* After a walk: adds the regions that a thread or a task is in. */
void trace_add_regions_of_thread(struct trace *trace, const struct process *process,
                                 struct py_reader *reader, uintptr_t thread_state);
void trace_add_regions_of_task(struct trace *trace, const struct process *process,
                               struct py_reader *reader, uintptr_t task);
