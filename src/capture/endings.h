/* Finds out what became of a process whose connection has ended: whether it was killed, by which
 * signal, and whether for memory. */
#pragma once

#include "os/cgroup.h"
#include "profile/model/profile.h"

/* What has to be noted of a process while it lives. Empty when zeroed. */
struct ending_watch {
    /* The profile's id; and the pid here, which is 0 if a proxy carries its stream. */
    uint32_t process;
    pid_t pid;
    /* See os_ending_watch. */
    int fd;
    /* NULL until it has been looked up. */
    struct os_cgroup *cgroup;
    /* The cgroup's OOM kills, as last read. */
    int64_t oom_kills;
    /* When to look the cgroup up again; after the connection has ended, when to give up. */
    int64_t due_ns;
    /* Its agent has just sent the last words that come before an exec, so it need not have died;
     * and when, on the agent's clock. */
    bool took_leave;
    uint64_t leave_ns;
    /* It is read from outside, where an exit and an exec look like a kill. */
    bool from_outside;
};

#define ENDINGS_OOM_POLLS 4

/* Empty when zeroed. */
struct endings {
    /* Those whose connection has ended, and that have not been seen to end themselves. */
    ARRAY(struct ending_watch) pending;
    /* The machine's OOM kills at the latest polls, oldest first. The oldest also counts those that
     * have been matched with a process. */
    int64_t oom_kills[ENDINGS_OOM_POLLS];
    int64_t poll_ns;
};

void ending_watch_open(struct ending_watch *watch, const struct process *process, pid_t pid);
void ending_watch_close(struct ending_watch *watch);

void ending_watch_see_status(struct ending_watch *watch, const struct record_status *status);

/* Call these a few times a second. */
void ending_watch_tend(struct ending_watch *watch, const struct profile *profile, int64_t now_ns);
void endings_tend(struct endings *endings, struct profile *profile, int64_t now_ns);

/* The connection has ended without the process's own word that it exits. Takes over `watch`. */
void endings_add(struct endings *endings, struct profile *profile, struct ending_watch *watch);

/* Tells the profile of those that have ended by now. */
void endings_settle(struct endings *endings, struct profile *profile);
void endings_free(struct endings *endings);
