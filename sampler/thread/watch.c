#include "sampler/thread/watch.h"

#include "base/clock.h"
#include "sampler/shared/timer.h"
#include "sampler/thread/hosts.h"
#include "sampler/thread/sampler.h"
#include "sampler/thread/thread_report.h"

static uint32_t frameless_stack(struct sampler *sampler, bool is_pythons)
{
    return stacks_marked(sampler, 0, is_pythons ? MARKER_INTERPRETER : MARKER_NATIVE_THREADS);
}

static int64_t *totals_of(void *sampler, const struct account *account, uint32_t stack)
{
    return totals_at(sampler, stack ?: frameless_stack(sampler, !account->is_native),
                     account->thread);
}

void watch_prepare(struct sampler *sampler)
{
    const struct py_layout *layout = sampler->interpreter->runtime.layout;
    account_prepare(&sampler->watches.accounts, totals_of, sampler,
                    layout && !layout->free_threaded);
    sampler->watches.accounts.interval_ns = sampler->process->settings.period_ns;
}

struct watch *watch_of(struct sampler *sampler, int index)
{
    struct watches *watches = &sampler->watches;
    struct watch *watch = &watches->all[index];
    if (watch->id)
        return watch;
    const struct thread *thread = &sampler->shared->threads.all[index];
    watch->id = THREAD_SHORT_LIVED + ++watches->last_id;
    watches->announced[watch->id % ANNOUNCED_IDS] = false;
    watch->is_pythons = thread->is_first || thread->runs_python ||
                        range_holds(sampler->interpreter->module, (uintptr_t)thread->routine);
    bool is_new = !thread->is_first && !thread->adopted && !thread->is_older;
    watch->run_delay_ns = is_new ? 0 : -1;
    watch->account =
        (struct account){.thread = watch->id, .is_native = !watch->is_pythons, .is_young = is_new};
    account_open(&watch->account, thread->start_ns, thread->start_clock_ns);
    return watch;
}

uint32_t watch_id_of(struct sampler *sampler, int index)
{
    return index == NO_THREAD ? THREAD_SHORT_LIVED : watch_of(sampler, index)->id;
}

uint32_t watch_frameless_stack(struct sampler *sampler, const struct watch *watch)
{
    return frameless_stack(sampler, watch->is_pythons);
}

void watch_retire(struct sampler *sampler, int index)
{
    struct watches *watches = &sampler->watches;
    struct watch *watch = watch_of(sampler, index);
    struct thread *thread = &sampler->shared->threads.all[index];
    if (thread->adopted && thread->is_older) {
        timer_remove(thread);
        sampler->shared->threads.alive--;
    }
    deferred_flush(sampler);
    account_close(&watches->accounts, &watch->account, thread->end_ns, thread->end_clock_ns);
    hosts_remove(sampler, index);
    loop_block_end(sampler, watch);
    thread_report_end(sampler, index);
    *watch = (struct watch){0};
    watches->due_ns[index] = 0;
    sampler->shared->threads.phases[index] = PHASE_FREE;
}

static struct account *find_account(void *owner, int index)
{
    struct watch *watch = &((struct sampler *)owner)->watches.all[index];
    return watch->id ? &watch->account : NULL;
}

void watch_settle(struct sampler *sampler, bool exiting)
{
    const struct threads *threads = &sampler->shared->threads;
    struct accounts *accounts = &sampler->watches.accounts;
    for (int index = 0; exiting && index < threads->used; index++)
        if (threads->phases[index] == PHASE_LIVE)
            account_count(accounts, &watch_of(sampler, index)->account,
                          clock_read(os_thread_clock(threads->all[index].tid, OS_CLOCK_PRECISE)));
    account_settle(accounts, find_account, threads->used, exiting);
}
