/* Which line a library's pool works for. A host is a Python thread that is inside foreign code.
 *
 * Context: the sampler thread. */
#pragma once

#include "sampler/thread/snapshot.h"
#include "sampler/thread/watch.h"

/* With no modules, the thread is no host. `clock_ns` is its own clock when it was seen. */
void hosts_set(struct watches *watches, struct watch *watch, uint32_t stack, uint64_t modules,
               int64_t clock_ns);

/* After hosts_set for a thread that waits: lets pools know the call, or forget it. */
void hosts_learn_site(struct sampler *sampler, int index, const struct snapshot *snapshot);

void hosts_apply(struct sampler *sampler, const struct host_event *event);

/* The thread has ended. */
void hosts_remove(struct sampler *sampler, int index);

/* For a thread with no Python frames that runs in these modules: the line that is clearly waiting
 * on it, or 0. */
uint32_t hosts_find(const struct sampler *sampler, const struct watch *watch, uint64_t modules);
