/* One store's requests in order, with their back-off and a count of those that were dropped. It
 * reads no clock. Empty when zeroed. */
#pragma once

#include "base/alloc.h"
#include "base/buffer.h"

#define OUTBOX_MAX_BYTES ((size_t)64 << 20)

struct request {
    char *body;
    size_t size;
    /* When its interval began. */
    int64_t start_ns;
};

enum drop {
    DROP_REFUSED,
    DROP_NO_ROOM,
    DROP_TOO_OLD,
    DROP_AT_EXIT,
    DROP_COUNT
};

struct outbox {
    /* The oldest, which stays in place until it is settled; its body is NULL if there is none. */
    struct request current;
    ARRAY(struct request) waiting;
    size_t waiting_bytes;
    /* In a row; and the earliest time for the next try, by the back-off and as the store asked. */
    unsigned failures;
    int64_t backoff_until_ns, asked_until_ns;
    bool hurries;
    size_t added, dropped[DROP_COUNT];
};

/* Copies the body. The oldest that wait make room for it. */
void outbox_add(struct outbox *outbox, struct span body, int64_t start_ns);

/* When there is next something to send; INT64_MAX while it is empty. */
int64_t outbox_due_ns(const struct outbox *outbox);

/* What to send now, or NULL. One of the next two calls must follow before this is called again. */
const struct request *outbox_next(struct outbox *outbox, int64_t now_ns);
void outbox_settle(struct outbox *outbox, bool refused);
/* `asked_ns` is the store's Retry-After, or 0. */
void outbox_retry(struct outbox *outbox, int64_t now_ns, int64_t asked_ns);

/* Little time is left: tries again at once, and then often, unless the store has asked to wait. */
void outbox_hurry(struct outbox *outbox);

/* Drops the rest and frees it. The counts stay. */
void outbox_close(struct outbox *outbox);

size_t outbox_dropped(const struct outbox *outbox);
