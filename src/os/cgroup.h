/* The control group that counts a process's memory, of version 1 or 2. Not for the agent.
 *
 * Finding one reads the table of mounts, so keep it; the rest read a few small files. */
#pragma once

#include "os/process.h"

struct os_cgroup {
    /* Where the caller sees it, which also identifies it; empty if there is none. */
    char directory[PATH_MAX];
    /* This much of `directory` is the mount point, above which no ancestor can be seen. */
    size_t mount_size;
    bool is_version_2;
};

/* On failure it leaves a cgroup that the functions below know nothing of. */
bool os_cgroup_find(pid_t pid, struct os_cgroup *cgroup);

/* The lowest limit of the cgroup and its ancestors, in bytes; 0 if there is none. `holder`, which
 * may be NULL, receives the one that has it, whose usage is what counts against it. */
int64_t os_cgroup_limit(const struct os_cgroup *cgroup, struct os_cgroup *holder);

/* The bytes charged to it and its descendants, page cache included; 0 if unknown. */
int64_t os_cgroup_usage(const struct os_cgroup *cgroup);

/* How many of its processes the OOM killer has killed, and how many on the whole machine; -1 if
 * unknown. */
int64_t os_cgroup_oom_kills(const struct os_cgroup *cgroup);
int64_t os_machine_oom_kills(void);
