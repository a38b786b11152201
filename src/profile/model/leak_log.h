/* Each leak that was found at any time, by line and process, and has not been taken back. */
#pragma once

#include "profile/model/leak_findings.h"
#include "profile/model/object_types.h"

struct logged_leak {
    /* Its rate and likelihood as they last were while it grew; the rest from when it began. */
    struct leak leak;
    /* 0 for a process that is no longer listed. */
    uint32_t process;
    uint64_t pid;
    enum leak_state state;
    /* Only its resident size shows it: the allocator is one that the agent does not see. */
    bool resident;
    struct object_types types;

    /* For the review: when it began and was last seen to grow; the line's sums when it began. */
    int64_t start_ns, seen_ns;
    double start_bytes, start_born, start_freed;
    /* The feed that stated it, or 0; the profile's revision when it last changed. */
    uint64_t feed, changed;
};

/* Of one scope. Empty when zeroed. */
struct leak_log {
    ARRAY(struct logged_leak) all;
    /* A collector or a file states these, so this profile does not look for them itself. */
    bool stated;
    /* The profile's revisions when one last changed, and when one last left. */
    uint64_t changed, dropped;
};

/* By its leak_key. NULL when there is none. */
struct logged_leak *leak_log_find(struct leak_log *log, uint64_t key, uint32_t process,
                                  uint64_t pid);

/* In place of the one with the same key and process. A full log may give up another for it. */
void leak_log_put(struct profile *profile, enum scope scope, struct logged_leak leak);
void leak_log_drop(struct profile *profile, enum scope scope, struct logged_leak *leak);

/* A feed is about to state all of its leaks. */
void leak_log_restate(struct profile *profile, enum scope scope, uint64_t feed);
