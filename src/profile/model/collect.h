/* What a collector adds to a profile itself. Ids here are the profile's. */
#pragma once

#include <time.h>

#include "profile/model/profile.h"

/* Call a few times a second while collecting, so that time passes when no agent speaks. A viewer
 * must not: its time comes from the stream. */
void profile_advance(struct profile *profile, int64_t now_ns);

/* The calendar jumps when it is set, and when the machine has slept. */
void profile_follow_calendar(struct profile *profile);

/* No more is to be collected, or viewed, so CPU time that is on no line yet never will be. */
void profile_close_audits(struct profile *profile);

/* At launch, and again with `end_ns` when the command has ended. */
void profile_set_run(struct profile *profile, const struct record_run *run);

void profile_add_output(struct profile *profile, struct span bytes);

/* `process` may be 0. */
void profile_add_notice(struct profile *profile, uint32_t process, enum notice_kind kind,
                        struct span text);

/* A warning that bears on every figure, so it takes the last notice's place if there is no room. */
void profile_warn_of_all(struct profile *profile, const char *text);

/* The process has become another program by exec, so it holds no memory any more. Needed only when
 * that program is not a Python. */
void profile_release_memory(struct profile *profile, uint32_t process);

/* Of a process that has ended. */
void profile_set_ending(struct profile *profile, uint32_t id, struct ending ending);

/* `words` are as in /proc/PID/cmdline. Without any, the title stays as it was. */
void profile_set_title(struct profile *profile, uint32_t id, struct span words);

/* The memory limit of the process's cgroup, or 0. Processes that share one have the same `group`.
 */
void profile_set_limit(struct profile *profile, uint32_t id, int64_t bytes, uint64_t group);

struct source_request {
    uint32_t file_id;
    /* Absolute; it may lead into a zip archive. */
    const char *path;
    /* The first to run it; NULL if that is no longer listed. */
    const struct process *process;
    /* The file's date, if it has been read already. */
    struct timespec modified;
};

struct source_request profile_source_request(const struct profile *profile, uint32_t file_id);

/* Names each Python file of an agent's stacks once. False when there is no new one. */
bool profile_next_source_request(struct profile *profile, struct source_request *request);

/* Copies `text`, or marks it SOURCE_TOO_LARGE. May be called again, as with SOURCE_EDITED. */
void profile_set_source(struct profile *profile, uint32_t file_id, enum source_state state,
                        struct span text);

/* The same, when it is first read. Files that a program writes have only the libraries' room. */
void profile_set_source_as_read(struct profile *profile, uint32_t file_id, enum source_state state,
                                struct span text, struct timespec modified);
