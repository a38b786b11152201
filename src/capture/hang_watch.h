/* The collector's watch for deadlocks, and for a thread that keeps the GIL from the others. */
#pragma once

#include "base/alloc.h"
#include "profile/model/event_log.h"

struct collector;

/* A hang that has been logged, and has not ended. */
struct known_hang {
    struct logged_event event;
    /* The profile's threads that go on waiting for as long as it lasts, as they were. */
    ARRAY(struct thread) threads;
};

/* Empty when zeroed. */
struct hang_watch {
    ARRAY(struct known_hang) hangs;
    int64_t next_ns;
    size_t next_peer;
};

/* Call a few times a second. It looks into a process once one of its threads has waited a while
 * for a lock or for the GIL. */
void hang_watch_tend(struct collector *collector);
void hang_watch_free(struct hang_watch *watch);
