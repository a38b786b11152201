/* A stream of records in both directions over a socket, queued so that nothing blocks. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "wire/codec.h"

#define CHANNEL_TICK_NS (250 * NS_PER_MS)

struct channel {
    int fd;
    struct buffer input, output;
    bool has_preamble;
    /* The peer has gone. What it sent may still be queued. */
    bool ended;
    /* The epoll set that holds `fd`, or -1, and whether it reports room to write. */
    int poller;
    bool awaits_room;
};

/* Takes `fd`. Its events in `poller` carry the descriptor. */
void channel_open(struct channel *channel, int fd, int poller);
void channel_close(struct channel *channel);

/* Queues the preamble and a hello. */
void channel_greet(struct channel *channel, enum role role);
void channel_send(struct channel *channel, const struct record *record);
void channel_control(struct channel *channel, struct record_control control);

/* Writes what the socket has room for. True once nothing is left. */
bool channel_flush(struct channel *channel);

/* Reads once, and returns how many bytes came. */
size_t channel_fill(struct channel *channel);

/* The record's spans last until the next channel_fill. */
enum wire_result channel_next(struct channel *channel, struct record *record);

/* Why channel_next refused the stream. */
const char *channel_problem(enum wire_result result);

/* Adds a descriptor to an epoll set, for reading. */
void channel_watch(int poller, int fd);

/* Adds a timer that fires a few times a second to an epoll set, and returns it. */
int channel_watch_ticks(int poller);
bool channel_take_tick(int timer);
/* Drops any tick that is waiting, and has the next come after this long. */
void channel_defer_ticks(int timer, int64_t delay_ns);
