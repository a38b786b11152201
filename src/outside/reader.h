/* The process that reads a family of Python processes from outside, and is their collector. */
#pragma once

#include "capture/program.h"
#include "capture/socket.h"
#include "profile/model/profile.h"

struct reader {
    pid_t pid;
    /* The reader ends when this is closed, however pytop ends. */
    int lifeline;
    char *socket;
};

struct reader_settings {
    /* The rate is also the reader's own. */
    struct agent_settings agent;
    bool injects;
    /* How long a process has to take the agent. */
    int64_t patience_ns;
};

/* `profile` is what the collector starts from. Returns once the first sweep has been made. */
bool reader_start(struct reader *reader, pid_t root, struct reader_settings settings,
                  struct profile *profile, struct error *error);
void reader_stop(struct reader *reader);
