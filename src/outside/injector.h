/* Loads the agent into running processes, for --inject, and takes their connections. It tells the
 * profile of each process that cannot take it. */
#pragma once

#include "capture/collector.h"
#include "capture/family.h"
#include "capture/program.h"

struct injector_setup {
    struct profile *profile;
    struct collector *collector;
    /* Only its members may connect. */
    struct family *family;
    struct agent_settings settings;
    /* How long a process has to run some bytecode. */
    int64_t patience_ns;
};

struct injector;

struct injector *injector_new(const struct injector_setup *setup);

/* Withdraws the calls that still wait, and leaves no file behind. */
void injector_free(struct injector *injector);

/* False if the process is refused at once. */
bool injector_begin(struct injector *injector, pid_t pid);

/* Whether the process has the agent, or may yet take it. */
bool injector_covers(const struct injector *injector, pid_t pid);

/* Call injector_tend when this is readable, and every few milliseconds while any call waits. */
int injector_fd(const struct injector *injector);
bool injector_is_waiting(const struct injector *injector);

/* True if it has given up on a process. */
bool injector_tend(struct injector *injector);
