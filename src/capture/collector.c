#include "capture/collector.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/agent_link.h"
#include "capture/command.h"
#include "capture/process.h"
#include "capture/viewer_link.h"
#include "profile/collect.h"

/* exec and unshare leave a process without a connection for a moment. */
#define RECONNECT_NS (500 * NS_PER_MS)
#define LINGER_NS (2 * NS_PER_S)
#define LINGER_FOR_FIRST_AGENT_NS (10 * NS_PER_S)
#define LINGER_DETACHED_NS (3600 * NS_PER_S)
#define FAREWELL_NS (2 * NS_PER_S)
/* More than a socket holds, so that only an agent that goes on writing is cut short. */
#define DRAIN_MAX_SIZE ((size_t)16 << 20)
#define KEEPER_QUEUE_MAX_SIZE ((size_t)1 << 20)

struct peer {
    struct channel channel;
    pid_t pid;
    /* 0 before its hello. */
    enum role role;
    struct agent_link agent;
    struct viewer_link viewer;
};

/* A process whose connection ended without a word: it was killed, or it called exec. */
struct vanished {
    uint32_t process;
    pid_t pid;
    int64_t time_ns;
};

struct collector {
    struct profile *profile;
    struct listener listener;
    int poller, timer;
    /* By descriptor. */
    ARRAY(struct peer *) peers;
    struct peer *keeper;
    size_t agents, viewers;
    struct source_files sources;
    struct images *images;
    struct unwinder *unwinder;
    ARRAY(struct vanished) vanished;
    /* When an agent was last connected or the command last ran; 0 for never. */
    int64_t active_ns;
    bool launched, running, stopped;
    /* A viewer means to come back; or one has seen the launched command finish, and left. */
    bool detached, dismissed;
    bool wants_drain, listener_paused;
};

struct collector *collector_new(struct profile *profile, struct listener *listener)
{
    struct collector *collector = alloc_zeroed(1, sizeof *collector);
    process_raise_descriptor_limit();
    *collector = (struct collector){.profile = profile,
                                    .listener = *listener,
                                    .poller = epoll_create1(EPOLL_CLOEXEC),
                                    .images = images_new()};
    collector->unwinder = unwinder_new(collector->images);
    collector->timer = channel_watch_ticks(collector->poller);
    channel_watch(collector->poller, listener->fd);
    *listener = (struct listener){.fd = -1};
    return collector;
}

int collector_fd(const struct collector *collector)
{
    return collector->poller;
}

bool collector_has_agents(const struct collector *collector)
{
    return collector->agents > 0 && !collector->stopped;
}

static unsigned state_of(const struct collector *collector)
{
    bool quiet = !collector->running && !collector->agents && collector->active_ns;
    bool settled = collector->launched || clock_now() - collector->active_ns > RECONNECT_NS;
    return (collector->keeper && collector->running ? STATE_HAS_PROGRAM : 0) |
           (collector->stopped || (quiet && settled) ? STATE_FINISHED : 0);
}

static struct peer *peer_at(const struct collector *collector, size_t fd)
{
    return fd < collector->peers.capacity ? collector->peers.items[fd] : NULL;
}

static struct peer *add_peer(struct collector *collector, int fd, pid_t pid)
{
    struct peer *peer = alloc_zeroed(1, sizeof *peer);
    channel_open(&peer->channel, fd, collector->poller);
    peer->pid = pid;
    ARRAY_RESERVE(collector->peers, (size_t)fd + 1);
    return collector->peers.items[fd] = peer;
}

static void free_peer(struct collector *collector, struct peer *peer)
{
    collector->agents -= peer->role == ROLE_AGENT;
    collector->viewers -= peer->role == ROLE_VIEWER;
    collector->peers.items[peer->channel.fd] = NULL;
    if (peer == collector->keeper)
        collector->keeper = NULL;
    if (peer->viewer.encoder)
        encoder_free(peer->viewer.encoder);
    agent_link_close(&peer->agent);
    channel_close(&peer->channel);
    free(peer);
}

static void lose_keeper(struct collector *collector)
{
    struct run run = profile_run(collector->profile);
    char *words = alloc_text(run.command);
    profile_add_notice(collector->profile, 0, NOTICE_ERROR,
                       span_of("the keeper of the program's terminal was killed, so the program "
                               "got SIGHUP and its exit status is unknown"));
    collector_set_run(collector,
                      &(struct record_run){.pid = run.pid,
                                           .start_ns = run.start_ns,
                                           .end_ns = clock_now(),
                                           .wait_status = W_EXITCODE(EXIT_PYTOP_FAILED, 0),
                                           .command = {(uint8_t *)words, run.command.size}});
    free(words);
}

static void lose_peer(struct collector *collector, struct peer *peer)
{
    const struct agent_link *agent = &peer->agent;
    if (agent->feed) {
        collector->active_ns = clock_now();
        feed_close(agent->feed, collector->active_ns);
        if (agent->process && !agent->said_exit)
            ARRAY_PUSH(collector->vanished,
                       (struct vanished){agent->process, agent->pid, collector->active_ns});
    }
    collector->dismissed |= collector->launched && (peer->viewer.state & STATE_FINISHED);
    if (peer == collector->keeper && collector->running)
        lose_keeper(collector);
    free_peer(collector, peer);
}

static void stop_agent(struct peer *peer)
{
    agent_link_close(&peer->agent);
    channel_send(&peer->channel, &(struct record){.type = RECORD_STOP});
    channel_flush(&peer->channel);
}

void collector_stop_watching(struct collector *collector)
{
    if (!collector->stopped && (collector->running || collector->agents))
        profile_advance(collector->profile, clock_now());
    collector->stopped = true;
    for (size_t fd = 0; fd < collector->peers.capacity; fd++)
        if (peer_at(collector, fd) && peer_at(collector, fd)->agent.feed)
            stop_agent(peer_at(collector, fd));
}

static bool greet(struct collector *collector, struct peer *peer, const struct record *hello)
{
    uint64_t role = hello->type == RECORD_HELLO ? hello->hello.role : 0;
    if (role == ROLE_AGENT) {
        collector->agents++;
        channel_greet(&peer->channel, ROLE_COLLECTOR);
        if (collector->stopped)
            stop_agent(peer);
        else
            agent_link_open(&peer->agent, collector->profile, collector->images, peer->pid);
    } else if (role == ROLE_VIEWER) {
        collector->viewers++;
        collector->detached = false;
        peer->viewer = (struct viewer_link){encoder_new(collector->profile), .behind = true};
    } else if (role != ROLE_KEEPER || peer != collector->keeper) {
        return false;
    }
    peer->role = role;
    return true;
}

static void take_control(struct collector *collector, struct peer *viewer,
                         const struct record *record)
{
    struct peer *keeper = collector->keeper;
    switch (record->control.kind) {
    case CONTROL_STOP_WATCHING:
        collector_stop_watching(collector);
        break;
    case CONTROL_DETACH:
        collector->detached = true;
        break;
    case CONTROL_SYNC:
        viewer->viewer.awaits_sync = collector->wants_drain = true;
        break;
    default:
        if (keeper && buffer_span(&keeper->channel.output).size < KEEPER_QUEUE_MAX_SIZE) {
            channel_send(&keeper->channel, record);
            channel_flush(&keeper->channel);
        }
    }
}

static bool take_record(struct collector *collector, struct peer *peer, const struct record *record,
                        struct error *error)
{
    if (!peer->role && !greet(collector, peer, record))
        return false;
    if (peer->agent.feed)
        return agent_link_take(&peer->agent, collector->unwinder, record, error);
    if (peer->role == ROLE_VIEWER && record->type == RECORD_CONTROL)
        take_control(collector, peer, record);
    if (peer->role == ROLE_KEEPER && record->type == RECORD_OUTPUT)
        profile_add_output(collector->profile, record->output.bytes);
    if (peer->role == ROLE_KEEPER && record->type == RECORD_RUN) {
        collector_set_run(collector, &record->run);
        collector->wants_drain = true;
    }
    return true;
}

static void refuse(struct collector *collector, struct peer *peer, enum wire_result result,
                   const struct error *error)
{
    if (peer->agent.feed || result == WIRE_NEWER_VERSION) {
        char *text =
            alloc_format("process %d is no longer profiled: %s; use the agent that "
                         "`pytop --agent-path` names",
                         peer->pid, result == WIRE_OK ? error->message : channel_problem(result));
        profile_add_notice(collector->profile, peer->agent.process, NOTICE_ERROR, span_of(text));
        free(text);
        channel_send(&peer->channel, &(struct record){.type = RECORD_STOP});
    }
    peer->channel.ended = true;
}

/* Returns how many bytes it read; 0 also when the peer is gone, and has been freed. */
static size_t read_peer(struct collector *collector, struct peer *peer)
{
    size_t size = channel_fill(&peer->channel);
    struct record record;
    struct error error = {0};
    enum wire_result result;
    while ((result = channel_next(&peer->channel, &record)) == WIRE_OK &&
           take_record(collector, peer, &record, &error))
        continue;
    if (result != WIRE_INCOMPLETE)
        refuse(collector, peer, result, &error);
    if (peer->agent.feed)
        source_files_load(&collector->sources, collector->profile, peer->agent.modules.root);
    if (channel_flush(&peer->channel) && peer->viewer.behind)
        viewer_link_update(&peer->viewer, &peer->channel, peer->viewer.state);
    if (!peer->channel.ended)
        return size;
    lose_peer(collector, peer);
    return 0;
}

static void accept_peers(struct collector *collector, const struct listener *listener)
{
    pid_t pid;
    for (int fd; (fd = socket_accept(listener, &pid)) >= 0;)
        add_peer(collector, fd, pid);
    /* Out of descriptors, the listener would stay readable and spin the loop. */
    if (errno == EMFILE || errno == ENFILE) {
        epoll_ctl(collector->poller, EPOLL_CTL_DEL, listener->fd, NULL);
        collector->listener_paused = true;
    }
}

void collector_drain(struct collector *collector)
{
    accept_peers(collector, &collector->listener);
    for (size_t fd = 0; fd < collector->peers.capacity; fd++) {
        size_t total = 0, size = peer_at(collector, fd) != NULL;
        while (size && (total += size) < DRAIN_MAX_SIZE)
            size = read_peer(collector, peer_at(collector, fd));
    }
    collector->wants_drain = false;
}

static bool update_viewers(struct collector *collector)
{
    bool all_sent = true;
    for (size_t fd = 0; collector->viewers && fd < collector->peers.capacity; fd++) {
        struct peer *peer = peer_at(collector, fd);
        if (peer && peer->role == ROLE_VIEWER)
            all_sent &= viewer_link_update(&peer->viewer, &peer->channel, state_of(collector));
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
        else if (process && process->end_ns && process_runs(vanished.pid))
            profile_release_memory(collector->profile, vanished.process);
    }
    collector->vanished.count = kept;
}

static void tend_listener(struct collector *collector)
{
    int former = socket_restore(&collector->listener);
    if (former >= 0) {
        accept_peers(collector, &(struct listener){.fd = former});
        epoll_ctl(collector->poller, EPOLL_CTL_DEL, former, NULL);
        close(former);
    }
    if (former >= 0 || collector->listener_paused)
        channel_watch(collector->poller, collector->listener.fd);
    collector->listener_paused = false;
}

static void tick(struct collector *collector)
{
    int64_t now_ns = clock_now();
    if (collector->agents || collector->running) {
        collector->active_ns = now_ns;
        if (!collector->stopped)
            profile_advance(collector->profile, now_ns);
        tend_listener(collector);
        source_files_check(&collector->sources, collector->profile);
    }
    /* A stopped keeper would block the program's next print. */
    if (collector->keeper && collector->keeper->pid)
        kill(collector->keeper->pid, SIGCONT);
    settle_vanished(collector, now_ns);
}

void collector_pump(struct collector *collector)
{
    struct epoll_event events[64];
    int count = epoll_wait(collector->poller, events, COUNT_OF(events), 0);
    bool due = false;
    for (int i = 0; i < count; i++) {
        int fd = events[i].data.fd;
        if (fd == collector->timer)
            due = channel_take_tick(fd);
        else if (fd == collector->listener.fd)
            accept_peers(collector, &collector->listener);
        else if (peer_at(collector, fd))
            read_peer(collector, peer_at(collector, fd));
    }
    if (due)
        tick(collector);
    if (collector->wants_drain) {
        collector_drain(collector);
        due = true;
    }
    if (due)
        update_viewers(collector);
}

void collector_set_run(struct collector *collector, const struct record_run *run)
{
    collector->launched = true;
    collector->running = !run->end_ns;
    collector->active_ns = clock_now();
    if (!collector->stopped)
        profile_set_run(collector->profile, run);
}

void collector_adopt_keeper(struct collector *collector, int fd, pid_t pid)
{
    collector->keeper = add_peer(collector, fd, pid);
    read_peer(collector, collector->keeper);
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
                             {.fd = process_take_signals(&ending), .events = POLLIN}};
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
    collector_free(collector);
    _exit(0);
}

void collector_free(struct collector *collector)
{
    socket_remove(&collector->listener);
    if (collector->launched && !collector->running)
        collector_stop_watching(collector);
    for (int64_t end_ns = clock_now() + FAREWELL_NS;
         !update_viewers(collector) && clock_now() < end_ns;)
        usleep(1000);
    for (size_t fd = 0; fd < collector->peers.capacity; fd++)
        if (peer_at(collector, fd))
            free_peer(collector, peer_at(collector, fd));
    free(collector->peers.items);
    free(collector->vanished.items);
    source_files_free(&collector->sources);
    unwinder_free(collector->unwinder);
    images_free(collector->images);
    close(collector->timer);
    close(collector->poller);
    free(collector);
}
