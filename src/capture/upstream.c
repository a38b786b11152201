#include "capture/upstream.h"

#include <stdlib.h>

#include "base/clock.h"
#include "capture/socket.h"

#define READS_PER_CALL 4
#define MAX_DUMP_SIZE ((size_t)512 << 20)

bool upstream_open(struct upstream *upstream, const char *path, struct profile *profile, int poller,
                   struct error *error)
{
    int fd = socket_connect(path, error);
    if (fd < 0)
        return false;
    *upstream = (struct upstream){.path = alloc_text(span_of(path)),
                                  .feed = feed_new(profile, NULL, NULL),
                                  .heard_ns = clock_now()};
    channel_open(&upstream->channel, fd, poller);
    channel_greet(&upstream->channel, ROLE_VIEWER);
    channel_flush(&upstream->channel);
    return true;
}

void upstream_close(struct upstream *upstream)
{
    channel_close(&upstream->channel);
    feed_free(upstream->feed);
    buffer_free(&upstream->dump);
    free(upstream->path);
}

void upstream_control(struct upstream *upstream, struct record_control control)
{
    channel_control(&upstream->channel, control);
    channel_flush(&upstream->channel);
}

static void take_piece_of_dump(struct upstream *upstream, const struct record_control *piece)
{
    /* One that comes after the viewer has given up is dropped. */
    if (!upstream->awaits_dump || piece->extra != upstream->dump_number ||
        buffer_span(&upstream->dump).size > MAX_DUMP_SIZE)
        return;
    buffer_append(&upstream->dump, piece->bytes);
    upstream->awaits_dump = piece->value != 1;
    upstream->has_dump = !upstream->awaits_dump;
}

static bool take_records(struct upstream *upstream, struct error *cause)
{
    struct record record;
    enum wire_result result;
    while ((result = channel_next(&upstream->channel, &record)) == WIRE_OK) {
        if (record.type != RECORD_CONTROL && !feed_record(upstream->feed, &record, cause))
            return false;
        if (record.type == RECORD_CONTROL && record.control.kind == CONTROL_STATE) {
            upstream->state = record.control.value;
            upstream->has_state = true;
            upstream->has_heartbeat = record.control.extra != 0;
        }
        if (record.type == RECORD_CONTROL && record.control.kind == CONTROL_SYNC)
            upstream->awaits_sync = false;
        if (record.type == RECORD_CONTROL && record.control.kind == CONTROL_DUMP)
            take_piece_of_dump(upstream, &record.control);
    }
    return result == WIRE_INCOMPLETE || error_set(cause, "%s", channel_problem(result));
}

bool upstream_read(struct upstream *upstream, struct error *error)
{
    if (!upstream_connected(upstream))
        return true;
    struct error cause;
    bool sound = true;
    channel_flush(&upstream->channel);
    for (int i = 0; sound && i < READS_PER_CALL && channel_fill(&upstream->channel); i++) {
        upstream->heard_ns = clock_now();
        sound = take_records(upstream, &cause);
    }
    if (sound && !upstream->channel.ended)
        return true;

    channel_close(&upstream->channel);
    upstream->state &= sound ? STATE_FINISHED : 0;
    upstream->awaits_sync = false;
    if (!sound)
        return error_set(error, "%s: %s", upstream->path, cause.message);
    if (!feed_role(upstream->feed))
        return error_set(error, "%s closed without a word; check that a pytop listens behind it",
                         upstream->path);
    return upstream->state ||
           error_set(error, "lost the collector at %s; the profile ends here", upstream->path);
}
