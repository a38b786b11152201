/* All that happened at a certain time, in one list: the event log, processes that came and went,
 * leaks and blocked loops. */
#pragma once

#include "profile/model/event_log.h"
#include "profile/query/query.h"

struct event {
    /* EVENT_NONE for one that is not from the log. */
    enum event_kind kind;
    int64_t start_ns, end_ns;
    /* The stretch of the run that shows it best. */
    int64_t from_ns, to_ns;
    /* It has not ended. */
    bool lasts;
    bool is_alarming;
    bool is_leak, is_gpu_leak;
    int64_t size;
    /* Either may be 0. */
    uint32_t line_id, process;
    /* Not safe to show. */
    char *text;
};

/* Oldest first. Empty when zeroed. */
struct events {
    ARRAY(struct event) all;
};

/* Those that touch the query's window and process, in place of what `events` held. */
void events_query(struct events *events, struct profile *profile, const struct query *query);

/* The same for the log alone, which is cheap enough for the header. */
void events_query_log(struct events *events, const struct profile *profile,
                      const struct query *query);
void events_free(struct events *events);

bool events_are_logged(const struct profile *profile);

/* What stands between its text and the name of its line; "" if that is not to follow. */
const char *events_link_word(const struct event *event);
