/* Counts the requests and jobs that samples have seen. Empty when zeroed.
 *
 * Each is counted when it is first seen, and apart from that when it is seen again. If few are
 * seen only once, few can have been missed; readers judge that.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/events.h"

#define KEPT_CALLS 8192
#define CALL_WAYS 4

struct calls {
    /* In each set, the most lately seen comes first. */
    struct seen_call {
        uint32_t id : CALL_BITS, is_seen_again : 1;
    } sets[KEPT_CALLS / CALL_WAYS][CALL_WAYS];
};

struct sampler;

/* `call` is a frame of CODE_CALL, or zeroed if the stack has none. */
void calls_see(struct sampler *sampler, struct raw_frame call, uint32_t stack);
