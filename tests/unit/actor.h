/* Plays an agent to a profile, on a clock of its own. */
#pragma once

#include "base/buffer.h"
#include "profile/feed/feed.h"
#include "profile/query/table.h"

#define MB (INT64_C(1) << 20)
#define ACTOR_EPOCH_NS (1000 * NS_PER_S)

/* Zeros get defaults. */
struct casting {
    uint64_t pid, ppid, key;
    /* Words with "|" between them. */
    const char *command;
    unsigned measured;
    /* From ACTOR_EPOCH_NS. */
    int64_t start_ms;
};

struct actor {
    struct feed *feed;
    uint64_t last_id;
    int64_t now_ns;
    struct buffer entries;
    /* Sent with every delta. */
    struct record_status status;
};

struct actor actor_start(struct profile *profile, struct casting casting);

/* Aborts if the feed refuses it. */
void actor_say(struct actor *actor, const struct record *record);

/* From "FILE:LINE:FUNCTION[:FIRST_LINE]" frames with ";" between them, the outermost first. A file
 * that ends in ".so" is native, and a frame without ":" is a marker. "@KIND=NAME" is a label. */
uint64_t actor_stack(struct actor *actor, const char *frames);

void actor_add(struct actor *actor, struct delta_entry entry);

/* Adds costs on thread 2, given as [METRIC_...] = value. */
#define ACTOR_SPEND(actor, stack_id, ...)                                                          \
    actor_add(actor, (struct delta_entry){(stack_id), 2, {__VA_ARGS__}})
/* The same for the metrics that belong to no thread. */
#define ACTOR_HOLD(actor, stack_id, ...)                                                           \
    actor_add(actor, (struct delta_entry){(stack_id), THREAD_NONE, {__VA_ARGS__}})

/* Sends what was added as the costs of the next `ms`. */
void actor_tick(struct actor *actor, int64_t ms);
void actor_name_thread(struct actor *actor, uint64_t id, const char *name, enum thread_state state);

/* With and without an EXIT. Both free the actor. */
void actor_exit(struct actor *actor);
void actor_vanish(struct actor *actor);

/* The row of that line in the whole run; all zero, with a NULL file, when there is none. */
struct row row_at(struct profile *profile, enum scope scope, const char *file, uint32_t line);
struct row row_in(const struct table *table, const char *file, uint32_t line);

/* Seeded, so that every run is the same. */
uint64_t dice_roll(uint64_t *state, uint64_t sides);
