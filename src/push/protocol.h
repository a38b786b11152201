/* What differs between the kinds of store. */
#pragma once

#include "base/buffer.h"
#include "push/pairs.h"
#include "push/series.h"

/* What one request holds: series of one host over one interval. */
struct batch {
    const struct profile *profile;
    const struct pairs *attributes;
    char *const *label_keys;
    /* Since 1970. */
    int64_t start_ns, end_ns;
    struct series *series;
    size_t count;
};

struct protocol {
    const char *name;
    /* Where its URL is given, and what follows that. */
    const char *option, *variable, *path;
    /* Variables with further headers, the later winning; and the body's own. NULL ends each. */
    const char *header_variables[3], *headers[3];
    /* Whether the store would take these attributes. May be NULL. */
    bool (*check)(const struct pairs *attributes, struct error *error);
    /* Returns the size that the store counts against its limit. */
    size_t (*encode)(const struct batch *batch, struct buffer *body);
    bool (*retries)(long status);
    /* The store's own words in the body of a reply, to be freed; or NULL. `rejected` receives how
     * many profiles a success has turned down. May be NULL, where replies are JSON. */
    char *(*read_reply)(struct span body, bool succeeded, int64_t *rejected);
};

extern const struct protocol pyroscope_protocol, otlp_protocol;
