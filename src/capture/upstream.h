/* A viewer's connection to one collector. */
#pragma once

#include "capture/channel.h"
#include "profile/feed/feed.h"

struct upstream {
    char *path;
    /* Its descriptor is -1 once the collector has gone. */
    struct channel channel;
    struct feed *feed;
    /* Bits of enum collector_state. */
    unsigned state;
    bool has_state, awaits_sync;
    /* Without a heartbeat, a collector speaks only while a process runs. */
    bool has_heartbeat;
    int64_t heard_ns;
    /* What has come of a dump. A collector that knows none answers the SYNC after it. */
    struct buffer dump;
    bool awaits_dump, has_dump;
    uint64_t dump_number;
};

bool upstream_open(struct upstream *upstream, const char *path, struct profile *profile, int poller,
                   struct error *error);
void upstream_close(struct upstream *upstream);

/* Reads a bounded amount. False, once, if the stream is refused or ends before the run has. */
bool upstream_read(struct upstream *upstream, struct error *error);

void upstream_control(struct upstream *upstream, struct record_control control);

static inline bool upstream_connected(const struct upstream *upstream)
{
    return upstream->channel.fd >= 0;
}
