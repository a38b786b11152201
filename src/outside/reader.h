/* The process that reads a family of Python processes from outside, and is their collector. */
#pragma once

#include "capture/socket.h"
#include "profile/model/profile.h"

struct reader {
    pid_t pid;
    /* The reader ends when this is closed, however pytop ends. */
    int lifeline;
    char *socket;
};

/* `profile` is what the collector starts from. Returns once the first sweep has been made. */
bool reader_start(struct reader *reader, pid_t root, int rate_hz, struct profile *profile,
                  struct error *error);
void reader_stop(struct reader *reader);
