/* Turns an interval's series into requests that are within a store's limits. */
#pragma once

#include "push/outbox.h"
#include "push/protocol.h"

/* One request if all of it fits; otherwise one for each series. `start_ns` is on the outbox's
 * clock. True if stacks had to be folded, which changes the series. */
bool batch_queue(const struct batch *batch, const struct protocol *protocol, struct outbox *outbox,
                 int64_t start_ns);
