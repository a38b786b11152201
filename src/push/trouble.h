/* What the user is told of one store: each kind of failure once, and how much was dropped. */
#pragma once

#include "base/map.h"
#include "capture/channel.h"
#include "push/outbox.h"

struct trouble {
    /* To the collector, which adds the notices to its profile. */
    struct channel *link;
    /* The protocol's. */
    const char *name;
    /* The kinds that have been told. */
    struct map told;
    /* Why the latest request failed, while that is untold; and its kind. */
    char *cause;
    long cause_kind;
    /* Profiles that the store turned down in requests that it took. */
    int64_t rejected;
    size_t drops_told;
};

void trouble_notify(struct channel *link, enum notice_kind kind, const char *text);

/* A `kind` is an HTTP status, or one of libcurl's codes, which are smaller. */
void trouble_refused(struct trouble *trouble, long kind, const char *cause);

/* `message` may be NULL. */
void trouble_accepted(struct trouble *trouble, int64_t rejected, const char *message);

/* One that will be retried is told only when it lasts. */
void trouble_failed(struct trouble *trouble, const struct outbox *outbox, long kind,
                    const char *cause);

/* Tells the count each time that it has grown tenfold; and, when `is_final`, if there is any. */
void trouble_count(struct trouble *trouble, const struct outbox *outbox, bool is_final);
