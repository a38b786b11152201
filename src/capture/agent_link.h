/* The collector's side of one agent: its records go into the profile, and its native samples are
 * unwound on the way. */
#pragma once

#include "capture/endings.h"
#include "device/monitor.h"
#include "profile/feed/feed.h"
#include "symbols/native_stack.h"

struct agent_link {
    struct feed *feed;
    /* As the collector sees it, which differs from the agent's own in a container. */
    pid_t pid;
    /* The profile's id; 0 until the agent has said who it is. */
    uint32_t process;
    /* When it was last searched for a hang, on the profile's clock. */
    int64_t looked_into_ns;
    bool said_exit;
    /* When to read the process's title again, and its memory limit. */
    int64_t title_due_ns, limit_due_ns;
    struct ending_watch ending;
    struct module_map modules;
    struct gpu_user gpu;
};

void agent_link_open(struct agent_link *link, struct profile *profile, struct images *images,
                     pid_t pid);

/* False refuses the agent. */
bool agent_link_take(struct agent_link *link, struct unwinder *unwinder,
                     const struct record *record, struct error *error);

/* Whether the link's pid is that of its process. In a container a process has another pid, but so
 * has a proxy that carries its stream. */
bool agent_link_is_visible(const struct agent_link *link, const struct process *process);

/* Leaves the process as it is in the profile; feed_close ends it. */
void agent_link_close(struct agent_link *link);
