#include "sampler/thread/thread_report.h"

#include <stdio.h>

#include "base/clock.h"
#include "os/process.h"
#include "sampler/thread/sampler.h"
#include "sampler/thread/snapshot.h"

#define YOUNG_NS (30 * NS_PER_MS)
#define STATE_PAUSE_NS (400 * NS_PER_MS)
#define NAMINGS_PER_REPORT 16

uint32_t thread_report_id(const struct watches *watches, uint32_t id)
{
    return id <= THREAD_SHORT_LIVED || watches->announced[id % ANNOUNCED_IDS] ? id
                                                                              : THREAD_SHORT_LIVED;
}

static size_t python_name(struct sampler *sampler, int index, int64_t now_ns, char *name)
{
    uintptr_t state = snapshot_thread_state(sampler, index, now_ns);
    return py_thread_name(&sampler->peer.cache.reader, state, name, THREAD_NAME_SIZE - 1);
}

/* True if it has changed. */
static bool look_up_name(struct sampler *sampler, int index, int64_t now_ns)
{
    const struct thread *thread = &sampler->shared->threads.all[index];
    struct watch *watch = &sampler->watches.all[index];
    char name[THREAD_NAME_SIZE] = {0};
    if (thread->is_first) {
        snprintf(name, sizeof name, "MainThread");
    } else if (watch->is_pythons && python_name(sampler, index, now_ns, name)) {
        watch->named_by_python = true;
    } else if (watch->named_by_python) {
        /* Its frames are gone or in motion, as at exit; the kernel's name would be a worse one. */
        memcpy(name, watch->name, sizeof name);
    } else {
        os_name(OS_SELF, thread->tid, name, sizeof name);
    }
    /* Threads are mostly named as they start, so the looks grow further apart. */
    watch->next_naming_ns = now_ns + (now_ns - thread->start_ns);
    bool changed = strcmp(name, watch->name) != 0;
    memcpy(watch->name, name, sizeof name);
    return changed;
}

static bool send_thread(struct sampler *sampler, int index, enum thread_state state)
{
    const struct watch *watch = &sampler->watches.all[index];
    struct record record = {
        .type = RECORD_THREAD,
        .thread = {OWN_PROCESS, watch->id, sampler->shared->threads.all[index].tid, state,
                   span_of(watch->name)},
    };
    return link_send(&sampler->link, &record);
}

void thread_report_all(struct sampler *sampler, int64_t now_ns)
{
    const struct threads *threads = &sampler->shared->threads;
    int namings = 0;
    for (int index = 0; index < threads->used; index++) {
        const struct thread *thread = &threads->all[index];
        if (threads->phases[index] != PHASE_LIVE ||
            (!thread->is_first && now_ns - thread->start_ns < YOUNG_NS))
            continue;
        struct watch *watch = watch_of(sampler, index);
        bool *announced = &sampler->watches.announced[watch->id % ANNOUNCED_IDS];
        bool renamed = now_ns >= watch->next_naming_ns && namings++ < NAMINGS_PER_REPORT &&
                       look_up_name(sampler, index, now_ns);
        bool moved =
            watch->state != watch->announced_state && now_ns - watch->announced_ns > STATE_PAUSE_NS;
        if ((!*announced || renamed || moved) && send_thread(sampler, index, watch->state)) {
            *announced = true;
            watch->announced_state = watch->state;
            watch->announced_ns = now_ns;
        }
        loop_block_report(sampler, watch);
    }
}

void thread_report_end(struct sampler *sampler, int index)
{
    uint32_t id = sampler->watches.all[index].id;
    if (thread_report_id(&sampler->watches, id) == id)
        send_thread(sampler, index, THREAD_ENDED);
}
