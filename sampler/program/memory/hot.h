/* Decides which of a hot site's large blocks may wait among the brief blocks, and under what name
 * the sampler knows their stack. A site is only two frames, so a quiet line can share one with a
 * busy line, and must not be thinned with it.
 *
 * Context: hooks. */
#pragma once

#include "sampler/program/core/local.h"
#include "sampler/program/stack/signature.h"
#include "sampler/shared/shared.h"

/* Sets local.hot for a block whose stack has this signature. True if the stack is frequent, and so
 * is thinned by blocks and not by bytes. */
bool hot_weigh(struct shared *shared, struct site *site, struct signature signature);

/* After an event has carried the frames for `name`. */
void hot_note_sent(struct shared *shared, uint64_t name, bool has_labels);
