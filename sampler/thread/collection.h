/* Keeps room in the tables of stacks, frames and strings, so that a run of any length has the
 * detail of its first day. What nothing refers to is dropped, and its id is used again.
 *
 * Context: the sampler thread. */
#pragma once

struct sampler;

/* Ids held anywhere but in the sampler's tables may become invalid. */
void collection_make_room(struct sampler *sampler);
