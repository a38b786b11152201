/* The processes that were killed, in words. */
#pragma once

#include "profile/query/query.h"

struct kill_text {
    char text[48];
};

/* "killed for memory (OOM)", "killed by SIGSEGV" or "killed (signal unknown)". */
struct kill_text kills_describe(struct ending ending);

/* The same in at most eight columns: "OOM", "SIGSEGV" or "killed". */
struct kill_text kills_state(struct ending ending);

/* Whether it was killed other than by being asked to stop. */
bool kills_is_alarming(struct ending ending);

/* Names those that the query selects and whose death is `alarming`, or else the others, which were
 * asked to stop, as a pool's workers are. NULL if there is none. Release with free(). */
char *kills_notice(const struct profile *profile, const struct query *query, bool alarming);
