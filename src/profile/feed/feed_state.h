/* What the two halves of a feed share: feed.c frames the stream and takes its definitions, and
 * feed_events.c takes what processes do. */
#pragma once

#include "profile/feed/feed.h"
#include "profile/model/ledger.h"
#include "profile/model/model.h"

/* The profile's ids, by the stream's. */
struct id_table {
    ARRAY(uint32_t) ids;
};

struct feed {
    struct profile *profile;
    feed_handler *handler;
    void *context;
    uint64_t serial;

    bool past_preamble, refused;
    struct error refusal;
    /* The start of a record that has not all come. */
    struct buffer partial;

    enum role role;
    char *host;
    /* Added to the sender's times. */
    int64_t offset_ns;
    struct id_table names, frames, stacks;
    /* By the stream's id, an agent's strings that are not among the profile's names. They wait here
     * once room is short, until a frame shows that they are worth it. */
    ARRAY(char *) waiting;
    size_t waiting_bytes;
    struct source_reader reader;
    struct map processes;
    /* The last process defined, whose command says which frames are the program's. */
    uint32_t current_process;

    /* See marks_follow. */
    char *marks;

    struct ledger_batch batch;
    uint64_t batch_end_ns, batch_process;
    /* As a collector last stated it. */
    struct rss_peak rss_peak;
    /* NULL unless only a part of the stream is wanted. */
    struct excerpt *excerpt;
};

/* A time of the stream as the profile's. */
bool feed_time(const struct feed *feed, uint64_t time, int64_t *time_ns, struct error *error);

/* Takes a record that is not a HELLO or a definition of a string, frame or stack. */
bool feed_event(struct feed *feed, const struct record *record, struct error *error);

/* In place of that, for a feed that has an excerpt. */
bool excerpt_take(struct feed *feed, const struct record *record, struct error *error);

/* These three check what they read, and give it the profile's times and ids. */
bool feed_interval(const struct feed *feed, const struct record_delta *delta, int64_t *start_ns,
                   int64_t *end_ns, struct error *error);
bool feed_read_entry(const struct feed *feed, struct span *entries, struct delta_entry *entry,
                     struct error *error);
bool feed_rss_peak(const struct feed *feed, const struct record_peaks *peaks, struct rss_peak *peak,
                   struct error *error);

/* Always returns false. */
bool feed_undefined(struct error *error, const char *what, uint64_t id);

/* 0 when it is not defined. */
static inline uint32_t feed_lookup(const struct id_table *table, uint64_t id)
{
    return id < table->ids.count ? table->ids.items[id] : 0;
}

/* The empty name is the profile's 0, so names are stored one higher. */
bool feed_name(const struct feed *feed, uint64_t id, uint32_t *name, struct error *error);
