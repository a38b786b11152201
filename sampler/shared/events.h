/* What program threads tell the sampler thread, through the ring. */
#pragma once

#include "python/source_marks.h"
#include "wire/label.h"
#include "wire/record.h"

enum event_type {
    EVENT_CODE,
    EVENT_CODE_GONE,
    EVENT_LABEL,
    EVENT_CPU,
    EVENT_HOST,
    EVENT_ALLOC,
    EVENT_FREE,
    EVENT_COPY,
    EVENT_MAP,
    EVENT_UNMAP,
    /* The interpreter has mapped memory for its small objects. */
    EVENT_ARENA,
    /* Pages have gone back to the system, though they are still mapped. */
    EVENT_RELEASE,
    /* See gpu_events.h. */
    EVENT_GPU_LAUNCH,
    EVENT_GPU_CALLER,
    EVENT_GPU_KERNEL,
    EVENT_GPU_WORK,
    EVENT_GPU_WINDOW,
    /* These and no others are of device memory. */
    EVENT_GPU_BLOCK,
    EVENT_GPU_ALLOCATE,
    EVENT_GPU_FREE,
    EVENT_GPU_CREATE,
    EVENT_GPU_RELEASE,
    EVENT_GPU_MAP,
    EVENT_GPU_UNMAP,
    EVENT_GPU_FAILURE,
};

#define CODE_OMITTED (-1)
/* Less the kind of label. Its number stands in for the instruction. */
#define CODE_LABEL (-2)
/* Likewise, outermost of all: which call of its outermost label of that kind the stack is in. */
#define CODE_CALL (CODE_LABEL - LABEL_KIND_COUNT)
#define CALL_BITS 31

/* Innermost first in a stack. */
struct raw_frame {
    /* A slot of the code registry, or one of the negative codes above. */
    int32_t code;
    int32_t instruction;
};

enum code_part {
    PART_FILE,
    PART_NAME,
    PART_LINES,
    PART_BYTECODE,
    PART_HANDLERS,
    PART_COUNT
};

/* Of a code object's lines, bytecode and handlers together. */
#define MAX_COPIED_TABLES ((size_t)128 << 10)

/* A copy of a code object, made while it was certain to be alive. */
struct code_event {
    uint32_t type;
    int32_t slot;
    struct py_code code;
    /* Not 0 if its tables were not copied, and must be read where they lie. */
    uintptr_t address;
    struct py_names names;
    uint32_t sizes[PART_COUNT];
    uint8_t parts[];
};

struct label_event {
    uint32_t type, label, size;
    uint8_t name[];
};

/* EVENT_CODE_GONE and EVENT_FREE. */
struct slot_event {
    uint32_t type;
    int32_t slot;
    /* Of a block. */
    uintptr_t address;
};

/* What the kernel was doing for a thread when it was sampled. */
enum kernel_work {
    KERNEL_WORK_UNKNOWN,
    KERNEL_WORK_NONE,
    KERNEL_WORK_SYSTEM_CALL,
    KERNEL_WORK_PAGE_FAULT,
};

#define SYSTEM_SHARE_ALL 256
/* Of the innermost frame's value stack, where the callee is. */
#define MAX_SAMPLED_VALUES 48

/* Followed by `depth` frames, `values` words of the value stack and `memory` bytes of C stack. */
struct cpu_event {
    uint32_t type, thread;
    int64_t time_ns;
    /* The thread's precise CPU clock, and how much of it this sample stands for. */
    int64_t clock_ns, weight_ns;
    uint64_t registers[REGISTER_COUNT];
    uintptr_t coroutine;
    uint32_t loop_turns;
    uint32_t depth, values, memory;
    uint16_t system_share;
    bool holds_gil, collecting, waits_for_gpu;
    enum kernel_work kernel_work;
};

/* Where a Python thread waited as the next sample of a pool's thread was taken. */
struct host_event {
    uint32_t type, thread;
    int32_t tid;
    /* 0 if the thread turned out to have moved. */
    uint32_t depth;
    /* That thread's clock, and its call's key in host_sites.h. */
    int64_t clock_ns;
    uint64_t site;
    struct raw_frame frames[];
};

/* EVENT_ALLOC and EVENT_COPY; EVENT_MAP and the three after it. */
struct memory_event {
    uint32_t type;
    /* NO_THREAD if the thread has no slot. */
    int32_t thread;
    /* The block's, or NO_SLOT if its fate is not followed. */
    int32_t slot;
    uint32_t depth;
    bool python;
    /* It has a mapping to itself. */
    bool is_mapped;
    /* Bytes now held, and how many of them are new. */
    uint64_t held, volume;
    /* Where it is and its own size; for a mapping that was moved, where it was. */
    uintptr_t address, size, old_address, old_size;
    /* An address in the library that asked for it, or 0. */
    uintptr_t caller;
    /* Only from a hot site: see thread/signed_stacks.h; and how many times its volume counts. */
    uint64_t signature;
    uint32_t times;
    struct raw_frame frames[];
};
