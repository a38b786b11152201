/* Finds the Python processes under the program that have no agent, and lists each in the profile
 * with the reason. One that ends between two searches is missed. */
#pragma once

#include "capture/family.h"

struct collector;

/* Empty when zeroed. */
struct unprofiled {
    struct family family;
    /* Speaks for the listed processes, by pid. */
    struct feed *feed;
    int64_t due_ns;
    /* The kernel's newest pid at the last two searches. */
    pid_t newest_pids[2];
};

/* Searches if that is due. */
void unprofiled_search(struct collector *collector, int64_t now_ns);

/* Ends the listed processes that have gone, without waiting for the next search. */
void unprofiled_settle(struct collector *collector);

void unprofiled_free(struct unprofiled *unprofiled);
