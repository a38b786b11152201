/* The collector's dumps of the processes that it hears from. It may be allowed to read them where a
 * viewer is not: as their ancestor, or from inside their container. */
#pragma once

#include "capture/peers.h"
#include "dump/dump.h"

/* NULL unless `peer`, which may be NULL, speaks for a process that runs. */
const struct process *dumps_process_of(const struct collector *collector, const struct peer *peer);
struct dump_subject dumps_subject_of(const struct peer *peer);

/* Queues the answer to a viewer's CONTROL_DUMP. */
void dumps_answer(struct collector *collector, struct peer *viewer,
                  const struct record_control *request);
