#include "sampler/thread/task_report.h"

#include "base/clock.h"
#include "base/number.h"
#include "sampler/thread/drain.h"
#include "sampler/thread/sampler.h"
#include "wire/varint.h"

#define MIN_PAUSE_NS (400 * NS_PER_MS)
/* A count may take this share of a core. */
#define COST_LIMIT 100

static bool count_task(void *context, uintptr_t task, uintptr_t coroutine)
{
    struct sampler *sampler = context;
    struct trace trace;
    trace_walk_task(&trace, sampler->process, &sampler->peer.cache.reader, coroutine);
    trace_add_regions_of_task(&trace, sampler->process, &sampler->peer.cache.reader, task);
    size_t page_size = sampler->peer.cache.page_size;
    bool is_drained = drain_events(sampler);
    /* A sample may have had a look of its own, in pieces too small for so many objects. */
    if (sampler->peer.cache.page_size < page_size)
        peer_reader_begin(&sampler->peer);
    if (!is_drained)
        return true;
    uint32_t stack = stacks_resolve(sampler, trace.frames, trace.depth).id;
    task_groups_add(sampler->tasks.counting, stack, 1);
    /* An exit must not wait for the count. */
    return !(sampler->shared->control.requests & ~REQUEST_DRAIN);
}

static uint8_t *write_groups(struct sampler *sampler, const struct waiting_group *groups,
                             uint8_t *out)
{
    for (size_t i = 0; i < MAX_TASK_GROUPS; i++)
        if (groups[i].stack && define_stack(sampler, groups[i].stack))
            out = varint_write(varint_write(out, groups[i].stack), groups[i].tasks);
    return out;
}

static void send_groups(struct sampler *sampler, int64_t now_ns)
{
    struct task_report *report = &sampler->tasks;
    uint8_t bytes[2 * MAX_TASK_GROUPS * 2 * VARINT_MAX_SIZE];
    uint8_t *out = write_groups(sampler, report->groups, bytes);
    if (sampler->process->greenlets.keys)
        out = write_groups(sampler, sampler->greenlets.groups, out);
    struct record record = {.type = RECORD_TASKS,
                            .tasks = {OWN_PROCESS, now_ns, {bytes, out - bytes}}};
    if (out > bytes || report->had_tasks)
        link_send(&sampler->link, &record);
    report->had_tasks = out > bytes;
}

static void charge_groups(struct sampler *sampler, const struct waiting_group *groups,
                          int64_t time_ns)
{
    for (size_t i = 0; i < MAX_TASK_GROUPS; i++)
        if (groups[i].stack)
            totals_at(sampler, groups[i].stack, THREAD_NONE)[METRIC_TASK_WAIT] +=
                groups[i].tasks * time_ns;
}

/* Between counts too, or a window would hold more or less waiting than its length allows. */
void task_report_charge(struct sampler *sampler, int64_t now_ns)
{
    struct task_report *report = &sampler->tasks;
    if (report->had_tasks)
        charge_groups(sampler, report->groups, now_ns - report->charged_ns);
    if (report->had_tasks && sampler->process->greenlets.keys)
        charge_groups(sampler, sampler->greenlets.groups, now_ns - report->charged_ns);
    report->charged_ns = now_ns;
}

static enum py_tasks_outcome count(struct sampler *sampler, int64_t now_ns)
{
    struct task_report *report = &sampler->tasks;
    memset(report->counting, 0, sizeof report->counting);
    struct py_reader *reader = report->index.failures
                                   ? page_reader_begin_sparse(&sampler->peer.cache)
                                   : peer_reader_begin(&sampler->peer);
    enum py_tasks_outcome outcome = py_tasks_visit(reader, &report->index, count_task, sampler);
    if (outcome == TASKS_INTERRUPTED)
        return outcome;
    if (outcome == TASKS_COUNTED)
        memcpy(report->groups, report->counting, sizeof report->groups);
    else
        memset(report->groups, 0, sizeof report->groups);
    send_groups(sampler, now_ns);
    struct record notice = {
        .type = RECORD_NOTICE,
        .notice = {OWN_PROCESS, NOTICE_WARNING, span_of(TASKS_UNREADABLE_NOTICE)},
    };
    if (outcome == TASKS_UNREADABLE && !report->told)
        report->told = link_send(&sampler->link, &notice);
    return outcome;
}

void task_report_send(struct sampler *sampler, int64_t now_ns)
{
    struct task_report *report = &sampler->tasks;
    task_report_charge(sampler, now_ns);
    if (sampler->interpreter->is_finalizing())
        return;
    if (greenlet_count(sampler, now_ns))
        send_groups(sampler, now_ns);
    if (now_ns < report->next_ns)
        return;
    int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool retry = report->next_ns && count(sampler, now_ns) == TASKS_INTERRUPTED;
    int64_t pause = (clock_read(CLOCK_THREAD_CPUTIME_ID) - before) * COST_LIMIT;
    pause *= greenlet_count_takes_a_share(sampler) ? 3 : 1;
    report->next_ns = now_ns + number_max(pause, retry ? 0 : MIN_PAUSE_NS);
}
