/* What the parts of a dump share: one process, as it was read. */
#pragma once

#include "base/source_text.h"
#include "dump/dump.h"
#include "os/calls.h"
#include "python/frame.h"
#include "python/line_table.h"
#include "remote/remote.h"

struct known_code {
    uintptr_t address;
    struct py_code header;
    char *file, *function;
    /* The end of `function`, after any class. */
    const char *name;
    struct py_line_run *runs;
    size_t run_count;
    /* Of an ordinary file, if its text is needed and is what the process loaded. */
    const struct source_text *source;
};

struct dump_frame {
    uintptr_t address;
    /* NULL in place of frames that are left out. */
    const struct known_code *code;
    int32_t instruction;
    /* NULL unless asked for. */
    json_t *locals;
};

/* Innermost first. */
struct dump_stack {
    struct dump_frame *items;
    size_t count, capacity;
};

struct code_line {
    /* NULL for none. */
    const struct known_code *code;
    int32_t line;
};

enum link_kind {
    LINK_NONE,
    LINK_LOCK,
    LINK_RLOCK,
    LINK_IMPORT,
    LINK_JOIN,
};

/* What a thread wants that another can hold. */
struct link {
    enum link_kind kind;
    /* The lock; for LINK_IMPORT the module's, or 0 for the interpreter's own. */
    uintptr_t object;
    /* NULL if unknown. */
    struct dump_thread *owner;
    /* The lock names an owner that is no thread of the process. */
    bool is_orphaned;
    struct code_line taken_at;
};

struct dump_thread {
    /* As pytop numbers it, and as its own pid namespace does. */
    pid_t tid, own_tid;
    /* Its thread state and its pthread_t; 0 for one that runs no Python. */
    uintptr_t state_address, handle;
    char *name;
    enum thread_state state;
    struct os_call call;
    struct os_schedule schedule;
    bool holds_gil;
    /* No two readings of its stack agreed. */
    bool moved;
    bool is_stuck_in_c;
    /* A hash of its innermost frame's values when it was first suspected of that. */
    uint64_t first_values;
    struct dump_stack stack;
    struct link link;
    /* The number of its deadlock, from 1; and of the one that it only waits for. */
    size_t ring, blocked_by;
};

struct known_source {
    char *file;
    struct source_text text;
};

struct inspection {
    const struct dump_request *request;
    struct dump_subject subject;
    /* One of its threads that is alive. */
    pid_t tid;
    struct remote remote;
    /* The addresses of struct known_code, by those of their objects. */
    struct map codes;
    ARRAY(struct known_source *) sources;
    /* On the calendar: a file that is newer may not be the code that runs. */
    int64_t loaded_ns;
    int root;
    ARRAY(struct dump_thread) threads;
    /* The addresses of its threads, by handle. */
    struct map by_handle;
    size_t rings;
    /* The kernel does not show the calls that its threads are in. */
    bool lacks_calls;
};

static inline struct py_reader *inspection_reader(struct inspection *inspection)
{
    return &inspection->remote.cache.reader;
}

/* Where an object's own fields start. */
static inline int32_t inspection_fields(const struct py_reader *reader)
{
    return reader->runtime->at.object_type + (int32_t)sizeof(uintptr_t);
}
