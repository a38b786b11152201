/* A viewer's connections to all of its collectors, taken together. */
#pragma once

#include <jansson.h>

#include "base/alloc.h"
#include "capture/upstream.h"

/* Empty when zeroed. */
struct upstreams {
    struct upstream *items;
    size_t count, capacity;
    /* The command that connects to them all again. */
    char *attach_command;
    int64_t sync_requested_ns;
};

/* NULL on failure. Valid until the next is added. */
struct upstream *upstreams_add(struct upstreams *upstreams, const char *path,
                               struct profile *profile, int poller, struct error *error);
void upstreams_close(struct upstreams *upstreams);

void upstreams_tell(struct upstreams *upstreams, enum control_kind kind);

/* Asks each for all that it has up to this moment. */
void upstreams_request_sync(struct upstreams *upstreams);

/* False once each has answered, or has been silent for too long. */
bool upstreams_await_sync(const struct upstreams *upstreams);

void upstreams_request_dumps(struct upstreams *upstreams, bool locals);
bool upstreams_await_dumps(const struct upstreams *upstreams);

/* Adds the answers to an array. False if any is missing. */
bool upstreams_take_dumps(struct upstreams *upstreams, json_t *processes);

/* The longest silence, once that shows a collector to be stopped or stuck; else 0. An old collector
 * speaks only while the profile `has_processes`. */
int64_t upstreams_silence_ns(const struct upstreams *upstreams, bool has_processes);
