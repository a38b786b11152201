/* What pytop does once its options are read. Each returns how to end, as a status from waitpid. */
#pragma once

#include <sys/wait.h>

#include "cli/job.h"

static inline int status_of_code(int code)
{
    return W_EXITCODE(code, 0);
}

/* The program's own failure says more than pytop's. */
static inline int status_after(int wait_status, bool pytop_failed)
{
    return pytop_failed && wait_status == 0 ? status_of_code(EXIT_PYTOP_FAILED) : wait_status;
}

/* headless.c */
int mode_launch_headless(struct job *job);

/* watch.c */
int mode_launch_on_screen(struct job *job);
int mode_attach(struct job *job);
/* `way_back` is the command to offer on leaving, or NULL for --attach. */
int mode_watch(struct job *job, const struct words *sockets, const char *way_back);
bool watch_attach_all(struct session *session, const struct words *paths, struct error *error);

/* dump.c */
int mode_dump(struct job *job);

/* running.c */
int mode_running(struct job *job);

/* block.c */
int mode_block(struct job *job);

/* files.c */
int mode_open(struct job *job);
int mode_diff(struct job *job);
