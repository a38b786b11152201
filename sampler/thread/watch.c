#include "sampler/thread/watch.h"

#include "base/clock.h"
#include "sampler/thread/sampler.h"
#include "sampler/thread/thread_report.h"

/* Two ticks: what sampling alone can leave owing. */
#define CHANCE_DEBT_NS (8 * NS_PER_MS)
/* More than this, and no thread that could take it over is being sampled. */
#define MAX_ESTATE_NS (200 * NS_PER_MS)

struct watch *watch_of(struct sampler *sampler, int index)
{
    struct watches *watches = &sampler->watches;
    struct watch *watch = &watches->all[index];
    if (watch->id)
        return watch;
    const struct thread *thread = &sampler->shared->threads.all[index];
    watch->id = THREAD_SHORT_LIVED + ++watches->last_id;
    watches->announced[watch->id % ANNOUNCED_IDS] = false;
    watch->is_pythons =
        thread->is_first || range_holds(sampler->interpreter->module, (uintptr_t)thread->routine);
    watch->checked_ns = thread->start_ns;
    watch->checked_clock_ns = watch->charged_clock_ns = thread->start_clock_ns;
    watch->run_delay_ns = thread->is_first || thread->adopted ? -1 : 0;

    struct estate *estate = &watches->estates[watch->is_pythons];
    watch->cpu_debt_ns = estate->cpu_debt_ns;
    watch->wait_debt_ns = estate->wait_debt_ns;
    estate->cpu_debt_ns = estate->wait_debt_ns = 0;
    return watch;
}

int64_t watch_pay_arrears(struct sampler *sampler, struct watch *watch, int parts)
{
    int64_t arrears = watch->cpu_debt_ns - CHANCE_DEBT_NS;
    if (arrears <= 0 || !watch->cpu_stack)
        return 0;
    watch->cpu_debt_ns -= arrears;
    totals_at(sampler, watch->cpu_stack, watch->id)[watch->cpu_metric] += arrears / parts;
    return arrears - arrears / parts;
}

static uint32_t frameless_stack(struct sampler *sampler, bool is_pythons)
{
    return stacks_marked(sampler, 0, is_pythons ? MARKER_INTERPRETER : MARKER_NATIVE_THREADS);
}

uint32_t watch_frameless_stack(struct sampler *sampler, const struct watch *watch)
{
    return frameless_stack(sampler, watch->is_pythons);
}

void watch_set_host(struct watches *watches, struct watch *watch, uint32_t stack, uint64_t modules)
{
    if (!modules != !watch->host_modules) {
        watches->hosts += modules ? 1 : -1;
        watches->host_indexes ^= (int)(watch - watches->all);
    }
    watch->host_stack = modules ? stack : 0;
    watch->host_modules = modules;
}

uint32_t watch_find_host(const struct watches *watches, uint64_t modules)
{
    const struct watch *host = &watches->all[watches->host_indexes];
    return watches->hosts == 1 && host->host_modules & modules ? host->host_stack : 0;
}

static void settle_estate(struct sampler *sampler, bool is_pythons)
{
    struct estate *estate = &sampler->watches.estates[is_pythons];
    if (estate->cpu_debt_ns > 0)
        totals_at(sampler, frameless_stack(sampler, is_pythons),
                  THREAD_SHORT_LIVED)[METRIC_NATIVE] += estate->cpu_debt_ns;
    estate->cpu_debt_ns = 0;
}

static void bequeath(struct sampler *sampler, struct watch *watch, int64_t clock_ns)
{
    if (clock_ns > watch->charged_clock_ns) {
        watch->cpu_debt_ns += clock_ns - watch->charged_clock_ns;
        watch->charged_clock_ns = clock_ns;
    }
    watch_pay_arrears(sampler, watch, 1);
    sampler->watches.estates[watch->is_pythons].cpu_debt_ns += watch->cpu_debt_ns;
    watch->cpu_debt_ns = 0;
}

/* A thread that ends during a pause in its checks has most likely waited on where it was, and there
 * may be no later thread to take that time over. Returns the part of `off_cpu_ns` charged. */
static int64_t finish_long_wait(struct sampler *sampler, int index, int64_t off_cpu_ns)
{
    const struct watch *watch = &sampler->watches.all[index];
    int64_t waited_ns = off_cpu_ns - sampler->process->settings.period_ns;
    if (!watch->wait_stack || watch->quiet_since_ns == watch->checked_ns || waited_ns <= 0)
        return 0;
    totals_at(sampler, watch->wait_stack, watch->id)[watch_wait_metric(watch)] += waited_ns;
    return waited_ns;
}

void watch_retire(struct sampler *sampler, int index)
{
    struct watches *watches = &sampler->watches;
    struct watch *watch = watch_of(sampler, index);
    const struct thread *thread = &sampler->shared->threads.all[index];
    struct estate *estate = &watches->estates[watch->is_pythons];

    bequeath(sampler, watch, thread->end_clock_ns);
    if (estate->cpu_debt_ns > MAX_ESTATE_NS)
        settle_estate(sampler, watch->is_pythons);
    if (watch->is_pythons && thread->end_clock_ns) {
        int64_t off_cpu =
            (thread->end_ns - watch->checked_ns) - (thread->end_clock_ns - watch->checked_clock_ns);
        off_cpu -= finish_long_wait(sampler, index, off_cpu);
        estate->wait_debt_ns += watch->wait_debt_ns + off_cpu;
    }
    watch_set_host(watches, watch, 0, 0);
    loop_block_end(sampler, watch);
    thread_report_end(sampler, index);
    *watch = (struct watch){0};
    watches->due_ns[index] = 0;
    sampler->shared->threads.phases[index] = PHASE_FREE;
}

void watch_settle_all(struct sampler *sampler)
{
    const struct threads *threads = &sampler->shared->threads;
    for (int index = 0; index < threads->used; index++)
        if (threads->phases[index] == PHASE_LIVE)
            bequeath(sampler, watch_of(sampler, index),
                     clock_read(os_thread_clock(threads->all[index].tid, OS_CLOCK_PRECISE)));
    settle_estate(sampler, false);
    settle_estate(sampler, true);
}
