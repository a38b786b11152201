#include "capture/collector.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "capture/descriptors.h"
#include "capture/memory_limit.h"
#include "capture/peers.h"
#include "capture/pusher.h"
#include "capture/titles.h"
#include "os/control.h"
#include "os/lists.h"
#include "os/process.h"
#include "profile/model/collect.h"
#include "report/recorder.h"

/* exec and unshare leave a process without a connection for a moment. */
#define RECONNECT_NS (500 * NS_PER_MS)
/* A daemon's parent can end before the daemon has connected. */
#define LATE_AGENT_PATIENCE_NS (2 * NS_PER_S)
#define LINGER_NS (2 * NS_PER_S)
#define LINGER_FOR_FIRST_AGENT_NS (10 * NS_PER_S)
#define LINGER_DETACHED_NS (3600 * NS_PER_S)
#define FLUSH_TIMEOUT_NS (2 * NS_PER_S)
/* More than a socket holds, so that only an agent that goes on writing is cut short. */
#define DRAIN_MAX_SIZE ((size_t)16 << 20)

static uint64_t start_ticks(pid_t pid)
{
    struct os_stat stat;
    return os_stat(pid, 0, &stat) ? stat.start_ticks : 0;
}

struct collector *collector_new(struct profile *profile, struct listener *listener)
{
    struct collector *collector = alloc_zeroed(1, sizeof *collector);
    descriptors_raise_limit();
    *collector = (struct collector){.profile = profile,
                                    .listener = *listener,
                                    .poller = epoll_create1(EPOLL_CLOEXEC),
                                    .images = images_new(),
                                    .launch_ticks = start_ticks(getpid())};
    collector->unwinder = unwinder_new(collector->images);
    collector->timer = channel_watch_ticks(collector->poller);
    channel_watch(collector->poller, listener->fd);
    endings_tend(&collector->endings, profile, clock_now());
    *listener = (struct listener){.fd = -1};
    return collector;
}

void collector_set_recorder(struct collector *collector, struct recorder *recorder)
{
    collector->recorder = recorder;
}

void collector_set_pusher(struct collector *collector, struct pusher *pusher)
{
    collector->pusher = pusher;
}

int collector_fd(const struct collector *collector)
{
    return collector->poller;
}

bool collector_expects_agents(const struct collector *collector)
{
    if (collector->agents)
        return true;
    struct pids pids = {0};
    bool found = false;
    os_list_processes(&pids);
    for (size_t i = 0; !found && i < pids.count; i++) {
        pid_t pid = pids.items[i];
        char socket[PATH_MAX];
        found = pid != getpid() && start_ticks(pid) >= collector->launch_ticks &&
                os_process_variable(pid, ENV_SOCKET, socket) &&
                strcmp(socket, collector->listener.path) == 0;
    }
    free(pids.items);
    return found;
}

static bool is_quiet(const struct collector *collector)
{
    return !collector->running && !collector->agents && collector->active_ns;
}

static bool has_finished(const struct collector *collector)
{
    int64_t patience_ns = collector->launched ? LATE_AGENT_PATIENCE_NS : RECONNECT_NS;
    return collector->stopped ||
           (is_quiet(collector) && (collector->deserted_ns == collector->active_ns ||
                                    clock_now() - collector->active_ns > patience_ns));
}

unsigned collector_state(const struct collector *collector)
{
    return (collector->keeper && collector->running ? STATE_HAS_PROGRAM : 0) |
           (has_finished(collector) ? STATE_FINISHED : 0);
}

void collector_stop_watching(struct collector *collector)
{
    if (!collector->stopped && (collector->running || collector->agents))
        profile_advance(collector->profile, clock_now());
    profile_close_audits(collector->profile);
    pusher_finish(collector->pusher);
    recorder_finish(collector->recorder);
    collector->stopped = true;
    for (size_t fd = 0; fd < collector->peers.capacity; fd++)
        if (peers_at(collector, fd) && peers_at(collector, fd)->agent.feed)
            peers_stop_agent(peers_at(collector, fd));
}

static void apply_ending(struct collector *collector)
{
    struct run run = profile_run(collector->profile);
    char *words = alloc_text(run.command);
    collector->ending.pid = run.pid;
    collector->ending.start_ns = run.start_ns;
    collector->ending.command = (struct span){(const uint8_t *)words, run.command.size};
    collector_set_run(collector, &collector->ending);
    collector->ending = (struct record_run){0};
    free(words);
}

/* As peers_read. */
static size_t read_peer(struct collector *collector, struct peer *peer)
{
    size_t size = peers_read(collector, peer);
    if (size) {
        titles_follow(collector, peer);
        memory_limit_follow(collector, peer);
    }
    return size;
}

void collector_drain(struct collector *collector)
{
    peers_accept(collector, &collector->listener);
    for (size_t fd = 0; fd < collector->peers.capacity; fd++) {
        size_t total = 0, size = peers_at(collector, fd) != NULL;
        while (size && (total += size) < DRAIN_MAX_SIZE)
            size = read_peer(collector, peers_at(collector, fd));
    }
    endings_settle(&collector->endings, collector->profile);
    if (collector->ending.end_ns)
        apply_ending(collector);
    /* A viewer that asks for all that is known wants the helper's last word too. */
    if (collector->stopped)
        pusher_update(collector->pusher);
    collector->wants_drain = false;
}

static bool update_viewers(struct collector *collector)
{
    if (collector->viewers && collector->launched && is_quiet(collector) &&
        !has_finished(collector) && !collector_expects_agents(collector))
        collector->deserted_ns = collector->active_ns;
    bool all_sent = true;
    for (size_t fd = 0; collector->viewers && fd < collector->peers.capacity; fd++) {
        struct peer *peer = peers_at(collector, fd);
        if (peer && peer->role == ROLE_VIEWER)
            all_sent &=
                viewer_link_update(&peer->viewer, &peer->channel, collector_state(collector));
    }
    return all_sent;
}

/* One that is still there and has not come back has become a program without the agent. */
static void settle_vanished(struct collector *collector, int64_t now_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < collector->vanished.count; i++) {
        struct vanished vanished = collector->vanished.items[i];
        const struct process *process = profile_process(collector->profile, vanished.process);
        if (now_ns - vanished.time_ns < RECONNECT_NS)
            collector->vanished.items[kept++] = vanished;
        else if (process && process->end_ns && os_process_runs(vanished.pid))
            profile_release_memory(collector->profile, vanished.process);
    }
    collector->vanished.count = kept;
}

static void tend_listener(struct collector *collector)
{
    int former = socket_restore(&collector->listener);
    if (former >= 0) {
        peers_accept(collector, &(struct listener){.fd = former});
        epoll_ctl(collector->poller, EPOLL_CTL_DEL, former, NULL);
        close(former);
    }
    if (former >= 0 || collector->listener_paused)
        channel_watch(collector->poller, collector->listener.fd);
    collector->listener_paused = false;
}

static void poll_gpus(struct collector *collector, int64_t now_ns)
{
    if (!gpu_monitor_begin_round(&collector->gpus, now_ns))
        return;
    for (size_t fd = 0; fd < collector->peers.capacity; fd++) {
        struct peer *peer = peers_at(collector, fd);
        if (peer && peer->agent.feed)
            gpu_monitor_poll(&collector->gpus, &peer->agent.gpu, peer->agent.feed, peer->pid);
    }
}

static void tend_endings(struct collector *collector, int64_t now_ns)
{
    for (size_t fd = 0; fd < collector->peers.capacity; fd++)
        if (peers_at(collector, fd))
            ending_watch_tend(&peers_at(collector, fd)->agent.ending, collector->profile, now_ns);
    endings_tend(&collector->endings, collector->profile, now_ns);
}

static void tick(struct collector *collector)
{
    int64_t now_ns = clock_now();
    if (collector->agents || collector->running) {
        collector->active_ns = now_ns;
        if (!collector->stopped)
            profile_advance(collector->profile, now_ns);
        tend_listener(collector);
        poll_gpus(collector, now_ns);
        source_files_check(&collector->sources, collector->profile);
        hang_watch_tend(collector);
        profile_follow_calendar(collector->profile);
    }
    /* A stopped keeper would block the program's next print. */
    if (collector->keeper && collector->keeper->pid)
        kill(collector->keeper->pid, SIGCONT);
    tend_endings(collector, now_ns);
    settle_vanished(collector, now_ns);
    unprofiled_search(collector, now_ns);
    pusher_update(collector->pusher);
    recorder_update(collector->recorder);
}

void collector_pump(struct collector *collector)
{
    struct epoll_event events[64];
    int count = epoll_wait(collector->poller, events, COUNT_OF(events), 0);
    size_t viewers = collector->viewers;
    bool due = false;
    for (int i = 0; i < count; i++) {
        int fd = events[i].data.fd;
        if (fd == collector->timer)
            due = channel_take_tick(fd);
        else if (fd == collector->listener.fd)
            peers_accept(collector, &collector->listener);
        else if (peers_at(collector, fd))
            read_peer(collector, peers_at(collector, fd));
    }
    if (due)
        tick(collector);
    if (collector->wants_drain) {
        collector_drain(collector);
        due = true;
    }
    if (due || collector->viewers > viewers)
        update_viewers(collector);
}

void collector_set_run(struct collector *collector, const struct record_run *run)
{
    collector->launched = true;
    collector->running = !run->end_ns;
    unprofiled_settle(collector);
    collector->active_ns = clock_now();
    if (!collector->stopped)
        profile_set_run(collector->profile, run);
}

void collector_adopt_keeper(struct collector *collector, int fd, pid_t pid)
{
    collector->launch_ticks = start_ticks(pid);
    collector->keeper = peers_add(collector, fd, pid);
    channel_greet(&collector->keeper->channel, ROLE_COLLECTOR);
    peers_read(collector, collector->keeper);
}

void collector_adopt_agent(struct collector *collector, int fd, pid_t pid, int64_t started_ns)
{
    struct peer *peer = peers_add(collector, fd, pid);
    peer->started_ns = started_ns;
    peer->adopted = true;
}

void collector_accept_agent(struct collector *collector, int fd, struct caller caller,
                            int64_t started_ns)
{
    struct peer *peer = peers_add(collector, fd, caller.pid);
    peer->started_ns = started_ns;
    peer->is_stranger = !caller.is_trusted;
    read_peer(collector, peer);
}

bool collector_has_agent(const struct collector *collector, pid_t pid)
{
    for (size_t fd = 0; fd < collector->peers.capacity; fd++) {
        const struct peer *peer = peers_at(collector, fd);
        if (peer && peer->pid == pid && peer->role == ROLE_AGENT && !peer->adopted)
            return true;
    }
    return false;
}

static bool is_wanted(const struct collector *collector, int64_t started_ns)
{
    if (collector->agents || collector->viewers || collector->running)
        return true;
    int64_t idle_ns = clock_now() - (collector->active_ns ? collector->active_ns : started_ns);
    if (collector->detached)
        return idle_ns < LINGER_DETACHED_NS;
    if (collector->dismissed)
        return false;
    bool has_seen_python = profile_run(collector->profile).processes > 0;
    return idle_ns < (has_seen_python ? LINGER_NS : LINGER_FOR_FIRST_AGENT_NS);
}

void collector_serve(struct collector *collector)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGINT);
    struct pollfd waits[] = {{.fd = collector->poller, .events = POLLIN},
                             {.fd = os_signals_take(-1, &ending), .events = POLLIN}};
    socket_inherit(&collector->listener);
    /* Staying in the directory would keep its file system from being unmounted. */
    (void)!chdir("/");
    int64_t started_ns = clock_now();
    while (!waits[1].revents) {
        if (!is_wanted(collector, started_ns)) {
            /* An agent may have connected this very moment. */
            collector_drain(collector);
            if (!is_wanted(collector, started_ns))
                break;
        }
        poll(waits, COUNT_OF(waits), -1);
        collector_pump(collector);
    }
    /* A service manager stops the program and its collector at the same moment. */
    collector_drain(collector);
    collector_free(collector);
    _exit(0);
}

void collector_free(struct collector *collector)
{
    socket_remove(&collector->listener);
    if (collector->launched && !collector->running)
        collector_stop_watching(collector);
    /* Before a recording ends, which may be the only place for the count of what was dropped. */
    pusher_await(collector->pusher);
    recorder_finish(collector->recorder);
    for (int64_t end_ns = clock_now() + FLUSH_TIMEOUT_NS;
         !update_viewers(collector) && clock_now() < end_ns;)
        usleep(1000);
    for (size_t fd = 0; fd < collector->peers.capacity; fd++)
        if (peers_at(collector, fd))
            peers_remove(collector, peers_at(collector, fd));
    free(collector->peers.items);
    free(collector->vanished.items);
    hang_watch_free(&collector->hangs);
    endings_free(&collector->endings);
    unprofiled_free(&collector->unprofiled);
    source_files_free(&collector->sources);
    unwinder_free(collector->unwinder);
    images_free(collector->images);
    gpu_monitor_free(&collector->gpus);
    close(collector->timer);
    close(collector->poller);
    free(collector);
}
