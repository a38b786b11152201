#include "sampler/thread/hosts.h"

#include "python/frame.h"
#include "sampler/thread/sampler.h"

void hosts_set(struct watches *watches, struct watch *watch, uint32_t stack, uint64_t modules,
               int64_t clock_ns)
{
    if (!modules != !watch->host_modules) {
        watches->hosts += modules ? 1 : -1;
        watches->host_indexes ^= (int)(watch - watches->all);
    }
    watch->host_stack = modules ? stack : 0;
    watch->host_modules = modules;
    watch->host_clock_ns = clock_ns;
}

void hosts_learn_site(struct sampler *sampler, int index, const struct snapshot *snapshot)
{
    const struct watch *watch = &sampler->watches.all[index];
    struct host_sites *sites = &sampler->shared->host_sites;
    if (!snapshot->trace.leaf_code)
        return;
    uint64_t key = host_site_key(snapshot->trace.leaf_code, snapshot->trace.leaf_instruction);
    struct host_site *site = host_site_of(sites, key);
    if (watch->host_modules) {
        struct thread *thread = &sampler->shared->threads.all[index];
        thread->waiting_state = snapshot->thread_state;
        thread->read_clock_ns = watch->host_clock_ns;
        site->modules = watch->host_modules;
        site->key = key;
        sites->thread = index + 1;
    } else if (site->key == key) {
        site->key = 0;
    }
}

void hosts_apply(struct sampler *sampler, const struct host_event *event)
{
    struct watch *watch = &sampler->watches.all[event->thread];
    const struct host_site *site = host_site_of(&sampler->shared->host_sites, event->site);
    if (!event->depth || !watch->id ||
        sampler->shared->threads.all[event->thread].tid != event->tid ||
        event->clock_ns <= watch->host_clock_ns || site->key != event->site)
        return;
    uint32_t stack = stacks_find(sampler, event->frames, event->depth).id;
    hosts_set(&sampler->watches, watch, stack, stack ? site->modules : 0, event->clock_ns);
    /* It may have waited so long before that it is seldom checked. */
    sampler->watches.due_ns[event->thread] = 0;
}

void hosts_remove(struct sampler *sampler, int index)
{
    hosts_set(&sampler->watches, &sampler->watches.all[index], 0, 0, 0);
    if (sampler->shared->host_sites.thread == index + 1)
        sampler->shared->host_sites.thread = 0;
}

uint32_t hosts_find(const struct sampler *sampler, const struct watch *watch, uint64_t modules)
{
    const struct watches *watches = &sampler->watches;
    if (watch->is_pythons || watches->hosts != 1)
        return 0;
    const struct watch *host = &watches->all[watches->host_indexes];
    uintptr_t routine = (uintptr_t)sampler->shared->threads.all[watch - watches->all].routine;
    modules |= modules_mask(&sampler->modules, &routine, 1);
    return host->host_modules & modules ? host->host_stack : 0;
}
