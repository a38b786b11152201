#include "capture/upstreams.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/number.h"

#define SYNC_PATIENCE_NS (3 * NS_PER_S)
#define DUMP_PATIENCE_NS (8 * NS_PER_S)
#define SUSPECT_SILENCE_NS (2 * NS_PER_S)
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@"

static void extend_attach_command(struct upstreams *upstreams, const char *path)
{
    struct buffer text = {0};
    const char *quote = path[strspn(path, SHELL_SAFE)] ? "'" : "";
    for (const char *c = path; *c; c++)
        buffer_append(&text, *c == '\'' ? span_of("'\\''") : (struct span){(const uint8_t *)c, 1});
    char *former = upstreams->attach_command;
    upstreams->attach_command =
        alloc_format("%s --attach %s%.*s%s", former ? former : "pytop", quote,
                     (int)buffer_span(&text).size, buffer_span(&text).data, quote);
    free(former);
    buffer_free(&text);
}

struct upstream *upstreams_add(struct upstreams *upstreams, const char *path,
                               struct profile *profile, int poller, struct error *error)
{
    struct upstream upstream;
    if (!upstream_open(&upstream, path, profile, poller, error))
        return NULL;
    extend_attach_command(upstreams, path);
    ARRAY_PUSH(*upstreams, upstream);
    return &upstreams->items[upstreams->count - 1];
}

void upstreams_close(struct upstreams *upstreams)
{
    for (size_t i = 0; i < upstreams->count; i++)
        upstream_close(&upstreams->items[i]);
    free(upstreams->items);
    free(upstreams->attach_command);
}

void upstreams_tell(struct upstreams *upstreams, enum control_kind kind)
{
    for (size_t i = 0; i < upstreams->count; i++) {
        struct upstream *upstream = &upstreams->items[i];
        upstream_control(upstream, (struct record_control){.kind = kind});
        upstream->awaits_sync |= kind == CONTROL_SYNC && upstream_connected(upstream);
    }
}

bool upstreams_await_sync(const struct upstreams *upstreams)
{
    int64_t silent_since_ns = clock_now() - SYNC_PATIENCE_NS;
    for (size_t i = 0; i < upstreams->count; i++) {
        const struct upstream *upstream = &upstreams->items[i];
        if (upstream->awaits_sync &&
            number_max(upstream->heard_ns, upstreams->sync_requested_ns) > silent_since_ns)
            return true;
    }
    return false;
}

void upstreams_request_sync(struct upstreams *upstreams)
{
    upstreams->sync_requested_ns = clock_now();
    upstreams_tell(upstreams, CONTROL_SYNC);
}

void upstreams_request_dumps(struct upstreams *upstreams, bool locals)
{
    for (size_t i = 0; i < upstreams->count; i++) {
        upstream_control(&upstreams->items[i],
                         (struct record_control){.kind = CONTROL_DUMP,
                                                 .value = locals,
                                                 .extra = ++upstreams->items[i].dump_number});
        upstreams->items[i].awaits_dump = true;
    }
    upstreams_request_sync(upstreams);
}

bool upstreams_await_dumps(const struct upstreams *upstreams)
{
    int64_t silent_since_ns = clock_now() - DUMP_PATIENCE_NS;
    for (size_t i = 0; i < upstreams->count; i++) {
        const struct upstream *upstream = &upstreams->items[i];
        if (upstream->awaits_dump && upstream->awaits_sync &&
            number_max(upstream->heard_ns, upstreams->sync_requested_ns) > silent_since_ns)
            return true;
    }
    return false;
}

bool upstreams_take_dumps(struct upstreams *upstreams, json_t *processes)
{
    bool all_came = true;
    for (size_t i = 0; i < upstreams->count; i++) {
        struct upstream *upstream = &upstreams->items[i];
        struct span text = buffer_span(&upstream->dump);
        json_t *answer =
            upstream->has_dump ? json_loadb((const char *)text.data, text.size, 0, NULL) : NULL;
        all_came &= json_array_extend(processes, answer) == 0;
        json_decref(answer);
        buffer_free(&upstream->dump);
        upstream->awaits_dump = upstream->has_dump = false;
    }
    return all_came;
}

int64_t upstreams_silence_ns(const struct upstreams *upstreams, bool has_processes)
{
    int64_t longest_ns = 0, now_ns = clock_now();
    for (size_t i = 0; i < upstreams->count; i++) {
        const struct upstream *upstream = &upstreams->items[i];
        if (upstream_connected(upstream) && !(upstream->state & STATE_FINISHED) &&
            (upstream->has_heartbeat || has_processes))
            longest_ns = number_max(longest_ns, now_ns - upstream->heard_ns);
    }
    return longest_ns < SUSPECT_SILENCE_NS ? 0 : longest_ns;
}
