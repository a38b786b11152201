/* Feeds the helper that pushes a profile to stores, and takes its word of trouble into the
 * profile's notices.
 *
 * The helper gets the stream as a viewer does, an interval at a time with a CONTROL_PUSH after
 * each. It sends a CONTROL_SYNC when it has accepted its settings and another as it exits. When the
 * stream ends, it has PUSHER_FLUSH_NS to send the rest. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "profile/model/profile.h"

#define PUSHER_FILE_NAME "pytop-push"
#define PUSHER_DEFAULT_INTERVAL_NS (10 * NS_PER_S)
#define PUSHER_FLUSH_NS (5 * NS_PER_S)

struct pusher;

/* Starts the helper with those words, as push/settings.h has them, and waits for its verdict on
 * them. NULL on failure. */
struct pusher *pusher_new(const char *const *words, size_t count, int64_t interval_ns,
                          struct profile *profile, struct error *error);

/* The rest take NULL too, and only the two that await ever wait. */

/* What a forked process must keep open to go on with it; -1 for none. */
int pusher_fd(const struct pusher *pusher);

/* Leaves out the costs so far, which another pytop may have pushed. Before the first update. */
void pusher_skip_past(struct pusher *pusher);

/* Call a few times a second. */
void pusher_update(struct pusher *pusher);

/* Makes the present the end of the last interval. Updates go on to deliver it. */
void pusher_finish(struct pusher *pusher);

/* Finishes, and waits for the helper's last word for little more than PUSHER_FLUSH_NS. */
void pusher_await(struct pusher *pusher);

/* After that: goes on from the present with a new helper. */
void pusher_resume(struct pusher *pusher);

/* The same wait as pusher_await, in a process that has left the pusher to a fork of itself. */
void pusher_await_fork(const struct pusher *pusher);

/* Sends nothing, since a forked process may be going on with it. */
void pusher_free(struct pusher *pusher);
