#include "capture/peers.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "capture/command.h"
#include "capture/dumps.h"
#include "profile/model/collect.h"

#define KEEPER_QUEUE_MAX_SIZE ((size_t)1 << 20)

struct peer *peers_at(const struct collector *collector, size_t fd)
{
    return fd < collector->peers.capacity ? collector->peers.items[fd] : NULL;
}

struct peer *peers_add(struct collector *collector, int fd, pid_t pid)
{
    struct peer *peer = alloc_zeroed(1, sizeof *peer);
    channel_open(&peer->channel, fd, collector->poller);
    peer->pid = pid;
    ARRAY_RESERVE(collector->peers, (size_t)fd + 1);
    return collector->peers.items[fd] = peer;
}

void peers_remove(struct collector *collector, struct peer *peer)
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

static void end_run(struct collector *collector, int64_t end_ns, int wait_status)
{
    collector->ending = (struct record_run){.end_ns = end_ns, .wait_status = wait_status};
    collector->wants_drain = true;
}

static void lose_keeper(struct collector *collector)
{
    profile_add_notice(collector->profile, 0, NOTICE_ERROR,
                       span_of("the keeper of the program's terminal was killed, so the program "
                               "got SIGHUP and its exit status is unknown"));
    end_run(collector, clock_now(), W_EXITCODE(EXIT_PYTOP_FAILED, 0));
}

static void lose_peer(struct collector *collector, struct peer *peer)
{
    struct agent_link *agent = &peer->agent;
    if (agent->feed) {
        collector->active_ns = clock_now();
        feed_close(agent->feed, collector->active_ns);
        if (agent->process && !agent->said_exit)
            ARRAY_PUSH(collector->vanished,
                       (struct vanished){agent->process, agent->pid, collector->active_ns});
        endings_add(&collector->endings, collector->profile, &agent->ending);
    }
    collector->dismissed |= collector->launched && (peer->viewer.state & STATE_FINISHED);
    if (peer == collector->keeper && collector->running && !collector->ending.end_ns)
        lose_keeper(collector);
    peers_remove(collector, peer);
}

void peers_stop_agent(struct peer *peer)
{
    agent_link_close(&peer->agent);
    channel_send(&peer->channel, &(struct record){.type = RECORD_STOP});
    channel_flush(&peer->channel);
}

static bool greet(struct collector *collector, struct peer *peer, const struct record *hello)
{
    uint64_t role = hello->type == RECORD_HELLO ? hello->hello.role : 0;
    if (role == ROLE_AGENT) {
        collector->agents++;
        channel_greet(&peer->channel, ROLE_COLLECTOR);
        if (collector->stopped)
            peers_stop_agent(peer);
        else
            agent_link_open(&peer->agent, collector->profile, collector->images, peer->pid);
    } else if (role == ROLE_VIEWER && !peer->is_stranger) {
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
    case CONTROL_DUMP:
        dumps_answer(collector, viewer, &record->control);
        break;
    default:
        if (keeper && buffer_span(&keeper->channel.output).size < KEEPER_QUEUE_MAX_SIZE) {
            channel_send(&keeper->channel, record);
            channel_flush(&keeper->channel);
        }
    }
}

static void follow_ending(struct collector *collector, struct peer *peer,
                          const struct record *record)
{
    struct ending_watch *watch = &peer->agent.ending;
    const struct process *process = profile_process(collector->profile, peer->agent.process);
    if (record->type == RECORD_PROCESS && process) {
        ending_watch_open(watch, process, peer->pid);
        watch->from_outside = peer->adopted;
    } else if (record->type == RECORD_STATUS && !peer->adopted) {
        ending_watch_see_status(watch, &record->status);
    } else if (record->type == RECORD_EXIT && peer->adopted) {
        endings_add(&collector->endings, collector->profile, watch);
    } else if (record->type == RECORD_EXIT) {
        ending_watch_close(watch);
        profile_set_ending(collector->profile, peer->agent.process,
                           (struct ending){.fate = FATE_NOT_KILLED});
    }
}

static bool take_from_agent(struct collector *collector, struct peer *peer,
                            const struct record *record, struct error *error)
{
    if (!agent_link_take(&peer->agent, collector->unwinder, record, error))
        return false;
    follow_ending(collector, peer, record);
    return true;
}

static bool take_record(struct collector *collector, struct peer *peer, const struct record *record,
                        struct error *error)
{
    if (!peer->role && !greet(collector, peer, record))
        return false;
    if (peer->agent.feed)
        return take_from_agent(collector, peer, record, error);
    if (peer->role == ROLE_VIEWER && record->type == RECORD_CONTROL)
        take_control(collector, peer, record);
    if (peer->role == ROLE_KEEPER && record->type == RECORD_OUTPUT)
        profile_add_output(collector->profile, record->output.bytes);
    if (peer->role == ROLE_KEEPER && record->type == RECORD_RUN) {
        if (record->run.end_ns)
            end_run(collector, (int64_t)record->run.end_ns, (int)record->run.wait_status);
        else
            collector_set_run(collector, &record->run);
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

size_t peers_read(struct collector *collector, struct peer *peer)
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
        source_files_load(&collector->sources, collector->profile, peer->agent.modules.root,
                          peer->started_ns);
    if (channel_flush(&peer->channel) && peer->viewer.behind)
        viewer_link_update(&peer->viewer, &peer->channel, collector_state(collector));
    if (!peer->channel.ended)
        return size;
    lose_peer(collector, peer);
    return 0;
}

void peers_accept(struct collector *collector, const struct listener *listener)
{
    pid_t pid;
    for (int fd; (fd = socket_accept(listener, &pid)) >= 0;)
        peers_add(collector, fd, pid);
    /* Out of descriptors, the listener would stay readable and spin the loop. */
    if (errno == EMFILE || errno == ENFILE) {
        epoll_ctl(collector->poller, EPOLL_CTL_DEL, listener->fd, NULL);
        collector->listener_paused = true;
    }
}
