/* What os/process.h, os/thread.h and os/memory.h visit, gathered on the heap. The same on every
 * system, and not for the agent. */
#pragma once

#include "base/alloc.h"
#include "base/buffer.h"
#include "os/thread.h"

/* Empty when zeroed. */
struct pids {
    pid_t *items;
    size_t count, capacity;
};

/* These replace the list's contents. */
void os_list_processes(struct pids *pids);
void os_list_threads(pid_t pid, size_t skipped, struct pids *tids);

/* Appends the words of os_command. */
void os_list_words(pid_t pid, struct buffer *words);

/* A file that the process has mapped with code in it. */
struct os_module {
    uintptr_t start;
    char *path;
};

struct os_modules {
    struct os_module *items;
    size_t count, capacity;
};

/* The executable comes first. False, with errno set, if the list cannot be read. */
bool os_list_modules(pid_t pid, struct os_modules *modules);
void os_modules_free(struct os_modules *modules);
