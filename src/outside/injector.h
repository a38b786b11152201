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

/* Readable when an agent connects. */
int injector_fd(const struct injector *injector);

/* Call when that is, and every few milliseconds for as long as it returns true. */
bool injector_tend(struct injector *injector);
