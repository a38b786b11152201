/* The collector's side of one viewer. A slow one holds a bounded queue and nothing up. */
#pragma once

#include "capture/channel.h"
#include "profile/feed/encoder.h"

struct viewer_link {
    struct encoder *encoder;
    /* The encoder has more than there was room for. */
    bool behind;
    bool awaits_sync;
    /* Bits of enum collector_state, as last told. */
    unsigned state;
    /* 0 for never. */
    int64_t told_ns;
};

/* Sends what is new, and then `state`. True once the socket has taken all of it. */
bool viewer_link_update(struct viewer_link *link, struct channel *channel, unsigned state);
