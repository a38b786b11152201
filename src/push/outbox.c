#include "push/outbox.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/number.h"
#include "push/limits.h"

#define FIRST_BACKOFF_NS (500 * NS_PER_MS)
#define MAX_BACKOFF_NS (30 * NS_PER_S)
#define MAX_DOUBLINGS 6
/* A store that asks for longer would only be sent what is too old. */
#define MAX_ASKED_NS (600 * NS_PER_S)

static struct request take_oldest(struct outbox *outbox)
{
    struct request *items = outbox->waiting.items, oldest = items[0];
    memmove(items, items + 1, --outbox->waiting.count * sizeof *items);
    outbox->waiting_bytes -= oldest.size;
    return oldest;
}

void outbox_add(struct outbox *outbox, struct span body, int64_t start_ns)
{
    while (outbox->waiting.count && outbox->waiting_bytes + body.size > OUTBOX_MAX_BYTES) {
        free(take_oldest(outbox).body);
        outbox->dropped[DROP_NO_ROOM]++;
    }
    ARRAY_PUSH(outbox->waiting, (struct request){alloc_text(body), body.size, start_ns});
    outbox->waiting_bytes += body.size;
    outbox->added++;
}

int64_t outbox_due_ns(const struct outbox *outbox)
{
    return outbox->current.body || outbox->waiting.count
               ? number_max(outbox->backoff_until_ns, outbox->asked_until_ns)
               : INT64_MAX;
}

static void forget_current(struct outbox *outbox)
{
    free(outbox->current.body);
    outbox->current.body = NULL;
}

const struct request *outbox_next(struct outbox *outbox, int64_t now_ns)
{
    while (now_ns >= outbox_due_ns(outbox)) {
        if (!outbox->current.body)
            outbox->current = take_oldest(outbox);
        if (now_ns - outbox->current.start_ns <= LIMIT_AGE_NS)
            return &outbox->current;
        forget_current(outbox);
        outbox->dropped[DROP_TOO_OLD]++;
    }
    return NULL;
}

void outbox_settle(struct outbox *outbox, bool refused)
{
    forget_current(outbox);
    outbox->dropped[DROP_REFUSED] += refused;
    outbox->failures = 0;
}

void outbox_retry(struct outbox *outbox, int64_t now_ns, int64_t asked_ns)
{
    int64_t doublings = outbox->hurries ? 0 : number_min(outbox->failures, MAX_DOUBLINGS);
    int64_t half_ns = number_min(FIRST_BACKOFF_NS << doublings, MAX_BACKOFF_NS) / 2;
    /* Uneven, so that a fleet does not come back to its store all at once. */
    int64_t jitter_ns = (int64_t)(hash_word((uint64_t)now_ns) % (uint64_t)half_ns);
    outbox->backoff_until_ns = now_ns + half_ns + jitter_ns;
    outbox->asked_until_ns = now_ns + number_min(asked_ns, MAX_ASKED_NS);
    outbox->failures++;
}

void outbox_hurry(struct outbox *outbox)
{
    outbox->hurries = true;
    outbox->backoff_until_ns = 0;
}

void outbox_close(struct outbox *outbox)
{
    outbox->dropped[DROP_AT_EXIT] += outbox->waiting.count + (outbox->current.body != NULL);
    forget_current(outbox);
    while (outbox->waiting.count)
        free(outbox->waiting.items[--outbox->waiting.count].body);
    free(outbox->waiting.items);
    outbox->waiting.items = NULL;
    outbox->waiting.capacity = outbox->waiting_bytes = 0;
}

size_t outbox_dropped(const struct outbox *outbox)
{
    size_t sum = 0;
    for (size_t i = 0; i < DROP_COUNT; i++)
        sum += outbox->dropped[i];
    return sum;
}
