#include "sampler/thread/adoption.h"

#include "base/clock.h"
#include "os/thread.h"
#include "sampler/shared/shared.h"

#define LOOK_INTERVAL_NS (250 * NS_PER_MS)

struct search {
    struct watches *watches;
    pid_t strangers[MAX_STRANGERS];
    size_t count;
};

static bool has_slot(pid_t tid)
{
    const struct threads *threads = &agent.shared->threads;
    for (int index = 0; index < threads->used; index++)
        if (threads->phases[index] >= PHASE_LIVE && threads->all[index].tid == tid)
            return true;
    return tid == agent.shared->control.tid || tid == agent.shared->gpu.flusher_tid;
}

static void adopt(pid_t tid)
{
    struct thread *thread = threads_claim();
    if (!thread)
        return;
    thread->tid = tid;
    thread->adopted = true;
    thread->start_ns = clock_now();
    agent.shared->threads.phases[threads_index(thread)] = PHASE_LIVE;
}

/* Only at second sight: a thread that is just starting or ending has no slot either. */
static void consider(void *context, pid_t tid)
{
    struct search *search = context;
    if (has_slot(tid))
        return;
    for (size_t i = 0; i < MAX_STRANGERS; i++)
        /* A first thread that has left stays listed until the process ends. */
        if (search->watches->strangers[i] == tid && tid != agent.pid) {
            adopt(tid);
            return;
        }
    if (search->count < MAX_STRANGERS)
        search->strangers[search->count++] = tid;
}

void adoption_look(struct watches *watches, int64_t now_ns)
{
    if (now_ns < watches->next_adoption_ns)
        return;
    struct search search = {.watches = watches};
    if ((int)os_thread_count(OS_SELF, -1) > watches->alive + 1 && !agent.shared->threads.overflowed)
        os_each_thread(OS_SELF, 0, consider, &search);
    memcpy(watches->strangers, search.strangers, sizeof watches->strangers);
    /* The search is quadratic, and a crowd of threads makes it rare. */
    watches->next_adoption_ns = now_ns + LOOK_INTERVAL_NS * (1 + watches->alive / 100);
}
