#include "capture/viewer_link.h"

#define QUEUE_SIZE ((size_t)128 << 10)
#define BATCHES_PER_CALL 8
#define HEARTBEAT_NS (500 * NS_PER_MS)

/* A viewer leaves when it hears that the run has finished, so that waits for the last costs. */
static void tell_state(struct viewer_link *link, struct channel *channel, unsigned state)
{
    if (link->behind && !(link->state & STATE_FINISHED))
        state &= ~STATE_FINISHED;
    int64_t now_ns = clock_now();
    bool repeats = !(state & STATE_FINISHED) && now_ns - link->told_ns >= HEARTBEAT_NS;
    if (state == link->state && link->told_ns && !repeats)
        return;
    channel_control(channel, (struct record_control){
                                 .kind = CONTROL_STATE, .value = state, .extra = HEARTBEAT_NS});
    link->state = state;
    link->told_ns = now_ns;
}

bool viewer_link_update(struct viewer_link *link, struct channel *channel, unsigned state)
{
    bool finishing = state & ~link->state & STATE_FINISHED;
    if (finishing || link->awaits_sync)
        encoder_flush(link->encoder);
    link->behind = true;
    for (int i = 0; link->behind && i < BATCHES_PER_CALL; i++) {
        if (!channel_flush(channel))
            return false;
        link->behind = !encoder_write(link->encoder, &channel->output, QUEUE_SIZE);
        tell_state(link, channel, state);
    }
    if (!link->behind && link->awaits_sync) {
        channel_control(channel, (struct record_control){.kind = CONTROL_SYNC});
        link->awaits_sync = false;
    }
    return channel_flush(channel) && !link->behind;
}
