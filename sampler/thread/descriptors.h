/* The sampler thread's table of descriptors. It is the thread's own unless the kernel or a sandbox
 * denies that; see shared/descriptor.h.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/shared/descriptor.h"

struct sampler;

/* As it begins: takes over what its predecessor left, and makes a table that holds only that. */
void descriptors_receive(struct sampler *sampler);
/* As it ends: leaves them for a successor, or closes them if there will be none. */
void descriptors_pass_on(struct sampler *sampler);

bool descriptors_are_private(const struct sampler *sampler);
/* Takes over `number`, which may be -1. */
void descriptors_keep(const struct sampler *sampler, struct descriptor *descriptor, int number);

/* Context: these two also serve sampler_abandon, on a program thread. */
void descriptors_take_waiting(struct sampler *sampler);
void descriptors_close_all(struct sampler *sampler);
