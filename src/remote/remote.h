/* The CPython in another process. Its memory is only read, and it is never stopped. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "python/object.h"
#include "python/page_reader.h"
#include "python/runtime.h"

struct remote {
    struct page_reader cache;
    /* Tied to the program that the process ran when it was opened. */
    int memory;
    struct py_runtime runtime;
    char version[32];
    /* What the addresses in its file are moved by, and its variables. */
    uintptr_t bias;
    struct py_extent data;
    /* _PyRuntime, which holds the GIL. */
    struct py_extent state;
    /* Before 3.12: where the state of the thread that has the GIL is kept. */
    uintptr_t gil_holder;
    uintptr_t float_type;
    /* The function that evaluates bytecode. */
    struct py_extent eval;
    /* libc's `environ`, and where a pthread_t keeps its thread's id; 0 if unknown. */
    uintptr_t environment;
    int32_t handle_tid;
};

enum remote_verdict {
    REMOTE_ABSENT,
    REMOTE_DENIED,
    /* Also for one that has only just been loaded. */
    REMOTE_REFUSED,
    REMOTE_READY,
};

/* `refusal` explains REMOTE_REFUSED. Call remote_close whatever the verdict. */
enum remote_verdict remote_open(struct remote *remote, pid_t pid, struct error *refusal);
void remote_close(struct remote *remote);

/* False once the process has ended or called exec. */
bool remote_is_there(const struct remote *remote);

/* A reader that has forgotten what it read before. */
static inline struct py_reader *remote_begin(struct remote *remote)
{
    return page_reader_begin(&remote->cache);
}

/* The thread that owns a thread state, as its own pid namespace numbers it. */
pid_t remote_thread_id(struct remote *remote, uintptr_t state);

bool remote_holds_gil(struct remote *remote, uintptr_t state);

/* The variable's value as it is now, to be freed; or NULL. */
char *remote_variable(struct remote *remote, const char *name);
