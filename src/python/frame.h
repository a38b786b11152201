/* Reading a thread's frames and their code objects. */
#pragma once

#include "python/object.h"

#define CODE_FLAG_COROUTINE 0x80
/* Of generators, coroutines and asynchronous generators. */
#define CODE_FLAGS_RESUMABLE 0x2a0

/* For a thread that goes on running. A short function has often returned by the time its frame is
 * read. Looking again for the same frame, before asking for the current one, keeps its share from
 * going to its caller. */
#define WALK_ATTEMPTS_PER_FRAME 6
#define WALK_ATTEMPTS (3 * WALK_ATTEMPTS_PER_FRAME)

struct py_frame {
    uintptr_t address, previous;
    /* 0 for the entry frames that the interpreter keeps on the C stack from 3.12. */
    uintptr_t code;
    /* The index of the current instruction; -1 before the first. Not checked against the code. */
    int32_t instruction;
};

struct py_code {
    uintptr_t file, name, names;
    int32_t first_line, flags;
    /* Instructions before this one set the frame up, on behalf of the caller. */
    int32_t body_start;
    struct py_extent bytecode, lines, handlers;
};

/* The innermost frame of a thread state, or 0. */
uintptr_t py_current_frame(struct py_reader *reader, uintptr_t thread);

bool py_frame_read(struct py_reader *reader, uintptr_t address, struct py_frame *frame);

/* The frame that called this one, or 0. It may be in another greenlet, so ask once for each. */
static inline uintptr_t py_frame_caller(struct py_reader *reader, const struct py_frame *frame)
{
    return frame->previous || !reader->find_caller ? frame->previous : reader->find_caller(reader);
}

/* For a thread whose only frame has no caller: whether that is because it was stopped in the few
 * instructions in which a generator is being linked to its caller, or unlinked. */
bool py_lone_frame_is_adrift(struct py_reader *reader, uintptr_t thread);

/* Where a frame's value stack lies. */
struct py_extent py_frame_values(struct py_reader *reader, uintptr_t address, uintptr_t code);

/* Where the frames of a code object keep a variable, or -1; and its value in one, or 0. */
int32_t py_local_index(struct py_reader *reader, uintptr_t code, const char *name);
uintptr_t py_local(struct py_reader *reader, uintptr_t frame, int32_t index);

/* False unless a live code object is there. */
bool py_code_read(struct py_reader *reader, uintptr_t address, struct py_code *code);

/* The name that threading gave a thread state, not terminated; returns its size. Only from 3.14
 * does the kernel know it. */
size_t py_thread_name(struct py_reader *reader, uintptr_t thread, char *name, size_t capacity);
