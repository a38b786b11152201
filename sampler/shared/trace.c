#include "sampler/shared/trace.h"

#include "base/hash.h"
#include "python/tasks.h"
#include "sampler/shared/code_registry.h"
#include "sampler/shared/shared.h"

#define FOLD_FROM_DEPTH 128
#define MAX_FRAMES_WALKED 100000

static void omit(struct trace *trace)
{
    if (trace->frames[trace->depth - 1].code != CODE_OMITTED)
        trace->frames[trace->depth++] = (struct raw_frame){CODE_OMITTED, 0};
}

static void append(struct trace *trace, struct raw_frame frame)
{
    uint64_t hash = hash_word((uint64_t)frame.code << 32 | (uint32_t)frame.instruction);
    uint8_t *way = &trace->seen[hash % sizeof trace->seen];
    if (trace->depth >= FOLD_FROM_DEPTH) {
        struct raw_frame earlier = trace->frames[*way];
        if (earlier.code == frame.code && earlier.instruction == frame.instruction) {
            omit(trace);
            return;
        }
    }
    *way = (uint8_t)trace->depth;
    trace->frames[trace->depth++] = frame;
}

static void note_naming(struct trace *trace, struct shared *shared, uintptr_t address,
                        struct known_code code)
{
    if (code.names_label)
        labels_add_frame(&trace->naming, address, code_registry_label_site(shared, code),
                         trace->depth - 1);
}

bool trace_walk(struct trace *trace, const struct process *process, struct py_reader *reader,
                uintptr_t address)
{
    memset(trace, 0, offsetof(struct trace, frames));
    trace->naming.count = 0;
    trace->root = NO_SLOT;
    for (struct py_frame frame, last = {0}; address; address = py_frame_caller(reader, &frame)) {
        if (trace->depth >= TRACE_MAX_FRAMES - 1 || ++trace->walked > MAX_FRAMES_WALKED ||
            !py_frame_read(reader, address, &frame))
            break;
        if (!frame.code) {
            trace->root = NO_SLOT;
            trace->entry = trace->entry ? trace->entry : address;
            continue;
        }
        /* Plain recursion, the usual cause of depth, is folded at the least cost. */
        if (trace->depth >= FOLD_FROM_DEPTH && frame.code == last.code &&
            frame.instruction == last.instruction) {
            omit(trace);
            continue;
        }
        last = frame;
        struct known_code code = code_registry_find(process, reader, frame.code);
        if (code.slot == NO_SLOT)
            break;
        if (!trace->depth) {
            trace->leaf = address;
            trace->leaf_code = frame.code;
            trace->leaf_instruction = frame.instruction;
        }
        trace->root = code.slot;
        if (code.is_coroutine)
            trace->coroutine = address;
        append(trace, (struct raw_frame){code.slot, frame.instruction});
        note_naming(trace, process->shared, address, code);
    }
    /* Without its callers, a library frame would be charged in place of the program's line. */
    if (address && trace->depth < FOLD_FROM_DEPTH)
        return false;
    if (address) {
        omit(trace);
        trace->root = NO_SLOT;
    }
    if (trace->naming.count)
        label_registry_insert(trace, process, reader, false);
    return true;
}

bool trace_walk_thread(struct trace *trace, struct process *process, struct py_reader *reader,
                       const struct thread *thread, uintptr_t thread_state, uintptr_t frame)
{
    struct py_greenlet_chain chain;
    struct py_reader *walker =
        greenlets_follow(&process->greenlets, &chain, reader, reader, thread->main_greenlet);
    if (!trace_walk(trace, process, walker, frame))
        return false;
    trace_add_regions_of_thread(trace, process, reader, thread_state);
    return true;
}

void trace_walk_task(struct trace *trace, const struct process *process, struct py_reader *reader,
                     uintptr_t coroutine)
{
    struct raw_frame outermost_first[MAX_AWAIT_DEPTH];
    trace->depth = trace->walked = trace->naming.count = 0;
    for (struct py_frame frame;
         trace->depth < MAX_AWAIT_DEPTH && py_await_step(reader, &coroutine, &frame);) {
        struct known_code code = code_registry_find(process, reader, frame.code);
        if (code.slot == NO_SLOT) {
            trace->depth = 0;
            return;
        }
        outermost_first[trace->depth++] = (struct raw_frame){code.slot, frame.instruction};
        note_naming(trace, process->shared, frame.address, code);
    }
    for (uint32_t i = 0; i < trace->depth; i++)
        trace->frames[i] = outermost_first[trace->depth - 1 - i];
    for (uint32_t i = 0; i < trace->naming.count; i++)
        trace->naming.all[i].position = trace->depth - 1 - trace->naming.all[i].position;
    if (trace->naming.count)
        label_registry_insert(trace, process, reader, true);
}

void trace_add_regions_of_thread(struct trace *trace, const struct process *process,
                                 struct py_reader *reader, uintptr_t thread_state)
{
    if (!process->region_variable || !trace->depth)
        return;
    uintptr_t context = py_word(reader, thread_state, reader->runtime->at.thread_context);
    reader->reach = REACH_OBJECTS;
    label_registry_insert_regions(trace, process, reader, context);
    reader->reach = REACH_FRAMES;
}

void trace_add_regions_of_task(struct trace *trace, const struct process *process,
                               struct py_reader *reader, uintptr_t task)
{
    if (process->region_variable && trace->depth)
        label_registry_insert_regions(trace, process, reader,
                                      py_task_context(reader, process_regions(process), task));
}
