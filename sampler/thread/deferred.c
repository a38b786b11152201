#include "sampler/thread/deferred.h"

#include "sampler/thread/hosts.h"
#include "sampler/thread/sampler.h"

/* The pool thread that allocated or copied, or NULL. */
static const struct watch *pool_thread(struct sampler *sampler, const struct memory_event *event)
{
    bool has_owner =
        event->type == EVENT_ALLOC || event->type == EVENT_MAP || event->type == EVENT_COPY;
    if (!has_owner || event->depth || event->thread == NO_THREAD)
        return NULL;
    const struct watch *watch = watch_of(sampler, event->thread);
    return watch->is_pythons ? NULL : watch;
}

static uint32_t host_of(struct sampler *sampler, const struct memory_event *event)
{
    const struct watch *watch = pool_thread(sampler, event);
    if (!watch)
        return 0;
    uint64_t modules = watch->pool_modules | modules_mask(&sampler->modules, &event->caller, 1);
    return hosts_find(sampler, watch, modules);
}

static void apply(struct sampler *sampler, const struct memory_event *event, uint32_t host)
{
    if (event->type == EVENT_FREE)
        holdings_free(sampler, event->slot, event->address);
    else if (event->type == EVENT_ARENA || event->type == EVENT_RELEASE)
        resident_memory_apply(sampler, event);
    else
        holdings_apply(sampler, event, host);
}

void deferred_add(struct sampler *sampler, const struct memory_event *event)
{
    struct deferred *deferred = &sampler->deferred;
    if (event->depth || deferred->count == MAX_DEFERRED)
        deferred_flush(sampler);
    if (!deferred->count && !pool_thread(sampler, event)) {
        apply(sampler, event, 0);
        return;
    }
    struct deferred_event *entry = &deferred->all[deferred->count++];
    memcpy(entry->event, event, sizeof *event);
    entry->host = host_of(sampler, event);
}

void deferred_flush(struct sampler *sampler)
{
    struct deferred *deferred = &sampler->deferred;
    for (size_t i = 0; i < deferred->count; i++) {
        struct memory_event event;
        memcpy(&event, deferred->all[i].event, sizeof event);
        apply(sampler, &event, host_of(sampler, &event) ?: deferred->all[i].host);
        totals_make_room(sampler, 0);
    }
    deferred->count = 0;
    deferred->sweeps = 0;
}
