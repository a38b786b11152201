#include "capture/titles.h"

#include <poll.h>

#include "base/number.h"
#include "os/process.h"
#include "profile/model/collect.h"

/* So all processes together are read at most 200 times a second, once they have settled. */
#define PAUSE_PER_AGENT_NS (5 * NS_PER_MS)
/* Later than this after an exit, the pid may be a stranger's. */
#define AFTER_EXIT_NS NS_PER_S

static bool has_hung_up(const struct peer *peer)
{
    return poll(&(struct pollfd){.fd = peer->channel.fd, .events = POLLRDHUP}, 1, 0) != 0;
}

void titles_follow(struct collector *collector, struct peer *peer)
{
    struct agent_link *agent = &peer->agent;
    const struct process *process = profile_process(collector->profile, agent->process);
    int64_t now_ns = clock_now();
    if (!process || (agent->said_exit ? now_ns - process->end_ns > AFTER_EXIT_NS
                                      : now_ns < agent->title_due_ns))
        return;
    /* Most titles are set in a process's first moments. */
    agent->title_due_ns = now_ns + number_min((now_ns - process->start_ns) / 2,
                                              (int64_t)collector->agents * PAUSE_PER_AGENT_NS);
    if (!agent_link_is_visible(agent, process))
        return;
    char title[PROFILE_MAX_TITLE_SIZE + 1];
    size_t size = os_command(peer->pid, 0, title, sizeof title);
    /* After an exec, which ends the connection first, that would be the next program's. */
    if (agent->said_exit || !has_hung_up(peer))
        profile_set_title(collector->profile, agent->process,
                          (struct span){(uint8_t *)title, size});
}
