#include "capture/memory_limit.h"

#include "base/hash.h"
#include "os/cgroup.h"
#include "profile/model/collect.h"

/* A container's limit can change while it runs. The pause grows with the number of agents, so that
 * all of them together are read at most 20 times a second. */
#define PAUSE_NS (5 * NS_PER_S)
#define PAUSE_PER_AGENT_NS (50 * NS_PER_MS)
/* Even, unlike any cgroup's; 0 is for a process that has not been asked. */
#define NO_LIMIT_GROUP 2

void memory_limit_follow(struct collector *collector, struct peer *peer)
{
    struct agent_link *agent = &peer->agent;
    const struct process *process = profile_process(collector->profile, agent->process);
    int64_t now_ns = clock_now();
    if (!process || process->end_ns || now_ns < agent->limit_due_ns)
        return;
    agent->limit_due_ns = now_ns + PAUSE_NS + (int64_t)collector->agents * PAUSE_PER_AGENT_NS;
    struct os_cgroup cgroup, holder;
    if (!agent_link_is_visible(agent, process) || !os_cgroup_find(peer->pid, &cgroup))
        return;
    int64_t limit = os_cgroup_limit(&cgroup, &holder);
    profile_set_limit(collector->profile, agent->process, limit,
                      limit ? hash_span(span_of(holder.directory)) | 1 : NO_LIMIT_GROUP);
}
