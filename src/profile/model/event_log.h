/* What happened at certain times, and that no other part of a profile tells. */
#pragma once

#include "profile/model/profile.h"

struct logged_event {
    enum event_kind kind;
    /* 0 for the run as a whole. */
    uint32_t process;
    /* `end_ns` is 0 while it lasts. */
    int64_t start_ns, end_ns;
    /* A frame of the line that it is about, or 0. */
    uint32_t frame;
    /* Ranks it among those of its kind. */
    int64_t size;
    char text[240];
    /* The profile's revision when it last changed. */
    uint64_t changed;
};

/* Empty when zeroed. */
struct event_log {
    ARRAY(struct logged_event) all;
    /* A collector or a file states the jumps, so this profile does not look for them itself. */
    bool stated;
    uint64_t changed;
};

/* In place of the one with the same kind, process and start. A full log loses its oldest. */
void event_log_put(struct profile *profile, struct logged_event event);
