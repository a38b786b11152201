/* Inside the collector: its state, and the connections that it serves. */
#pragma once

#include "capture/agent_link.h"
#include "capture/collector.h"
#include "capture/hang_watch.h"
#include "capture/source_files.h"
#include "capture/unprofiled.h"
#include "capture/viewer_link.h"

struct peer {
    struct channel channel;
    pid_t pid;
    /* Of a process that was running before it was watched; otherwise 0. */
    int64_t started_ns;
    /* It is a reader of pytop's own, which speaks for the process from outside. */
    bool adopted;
    /* Another user's, who must not see the profile. */
    bool is_stranger;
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
    struct gpu_monitor gpus;
    ARRAY(struct vanished) vanished;
    struct endings endings;
    struct unprofiled unprofiled;
    struct hang_watch hangs;
    /* NULL without --record-dir. */
    struct recorder *recorder;
    /* NULL unless it pushes. */
    struct pusher *pusher;
    /* When an agent was last connected or the command last ran; 0 for never. */
    int64_t active_ns;
    bool launched, running, stopped;
    /* The command's processes all started after this. */
    uint64_t launch_ticks;
    /* `active_ns` as it was when none of them was last found to be left. */
    int64_t deserted_ns;
    /* The keeper's word that the command has ended, held until its agents have been read. */
    struct record_run ending;
    /* A viewer means to come back; or one has seen the launched command finish, and left. */
    bool detached, dismissed;
    bool wants_drain, listener_paused;
};

/* Bits of enum collector_state. */
unsigned collector_state(const struct collector *collector);

/* NULL when no peer has that descriptor. */
struct peer *peers_at(const struct collector *collector, size_t fd);

struct peer *peers_add(struct collector *collector, int fd, pid_t pid);
void peers_accept(struct collector *collector, const struct listener *listener);
void peers_remove(struct collector *collector, struct peer *peer);

/* Reads once and acts on it. Returns how many bytes came; 0 also when the peer is gone, and has
 * been removed. */
size_t peers_read(struct collector *collector, struct peer *peer);

/* Whatever the agent sends from now on is dropped. */
void peers_stop_agent(struct peer *peer);
