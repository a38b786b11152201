#include "sampler/thread/adoption.h"

#include "base/clock.h"
#include "os/thread.h"
#include "sampler/thread/sampler.h"

#define LOOK_INTERVAL_NS (250 * NS_PER_MS)

struct search {
    struct sampler *sampler;
    pid_t strangers[MAX_STRANGERS];
    size_t count;
};

static bool has_slot(const struct shared *shared, pid_t tid)
{
    const struct threads *threads = &shared->threads;
    for (int index = 0; index < threads->used; index++)
        if (threads->phases[index] >= PHASE_LIVE && threads->all[index].tid == tid)
            return true;
    return tid == shared->control.tid || tid == shared->gpu.flusher_tid;
}

static void adopt(struct threads *threads, pid_t tid)
{
    struct thread *thread = threads_claim(threads);
    if (!thread)
        return;
    thread->tid = tid;
    thread->adopted = true;
    thread->start_ns = clock_now();
    threads->phases[threads_index(threads, thread)] = PHASE_LIVE;
}

/* Only when it is seen again: a thread that is just starting or ending has no slot either. */
static void consider(void *context, pid_t tid)
{
    struct search *search = context;
    struct sampler *sampler = search->sampler;
    if (has_slot(sampler->shared, tid))
        return;
    for (size_t i = 0; i < MAX_STRANGERS; i++)
        /* A first thread that has left stays listed until the process ends. */
        if (sampler->watches.strangers[i] == tid && tid != sampler->process->pid) {
            adopt(&sampler->shared->threads, tid);
            return;
        }
    if (search->count < MAX_STRANGERS)
        search->strangers[search->count++] = tid;
}

void adoption_look(struct sampler *sampler, int64_t now_ns)
{
    struct watches *watches = &sampler->watches;
    if (now_ns < watches->next_adoption_ns)
        return;
    struct search search = {.sampler = sampler};
    if ((int)os_thread_count(OS_SELF, -1) > watches->alive + 1 &&
        !sampler->shared->threads.overflowed)
        os_each_thread(OS_SELF, 0, consider, &search);
    memcpy(watches->strangers, search.strangers, sizeof watches->strangers);
    /* The search is quadratic, and a crowd of threads makes it rare. */
    watches->next_adoption_ns = now_ns + LOOK_INTERVAL_NS * (1 + watches->alive / 100);
}
