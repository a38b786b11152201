#include "outside/task_report.h"

#include "base/clock.h"
#include "base/number.h"
#include "outside/snapshot.h"

#define MIN_PAUSE_NS (400 * NS_PER_MS)
/* A count may take this share of a core. */
#define COST_LIMIT 50

struct task_report {
    struct tracee *tracee;
    int64_t now_ns;
    struct map tasks_by_stack;
};

static bool count_task(void *context, uintptr_t task, uintptr_t coroutine)
{
    struct task_report *task_report = context;
    uint32_t stack = snapshot_task(task_report->tracee, task, coroutine, task_report->now_ns);
    if (stack)
        map_set(&task_report->tasks_by_stack, stack,
                map_get(&task_report->tasks_by_stack, stack) + 1);
    return true;
}

static void send_groups(const struct task_report *task_report)
{
    struct tracee *tracee = task_report->tracee;
    struct buffer groups = {0};
    for (size_t i = 0; i < task_report->tasks_by_stack.capacity; i++) {
        struct map_slot group = task_report->tasks_by_stack.slots[i];
        if (!group.value)
            continue;
        uint8_t *out = buffer_reserve(&groups, (size_t)2 * VARINT_MAX_SIZE);
        buffer_commit(&groups, varint_write(varint_write(out, group.key), group.value) - out);
    }
    struct record_tasks tasks = {SENDER_PROCESS, task_report->now_ns, buffer_span(&groups)};
    if (tasks.groups.size || tracee->had_tasks)
        channel_send(&tracee->sender.channel,
                     &(struct record){.type = RECORD_TASKS, .tasks = tasks});
    tracee->had_tasks = tasks.groups.size;
    buffer_free(&groups);
}

/* Between counts too, or a window would hold more or less waiting than its length allows. */
void task_report_charge(struct tracee *tracee, int64_t now_ns)
{
    for (size_t i = 0; i < tracee->tasks_by_stack.capacity; i++) {
        struct map_slot group = tracee->tasks_by_stack.slots[i];
        if (group.value)
            sender_totals(&tracee->sender, (uint32_t)group.key, THREAD_NONE)[METRIC_TASK_WAIT] +=
                group.value * (now_ns - tracee->tasks_charged_ns);
    }
    tracee->tasks_charged_ns = now_ns;
}

void task_report_send(struct tracee *tracee, int64_t now_ns)
{
    if (now_ns < tracee->next_count_ns)
        return;
    greenlets_look_for(tracee);
    snapshot_look_for_regions(tracee);
    int64_t before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct task_report task_report = {tracee, now_ns, {0}};
    struct py_reader *reader = tracee->task_index.failures
                                   ? page_reader_begin_sparse(&tracee->remote.cache)
                                   : remote_begin(&tracee->remote);
    enum py_tasks_outcome outcome =
        py_tasks_visit(reader, &tracee->task_index, count_task, &task_report);
    if (outcome != TASKS_COUNTED)
        map_free(&task_report.tasks_by_stack);
    if (outcome != TASKS_INTERRUPTED &&
        !greenlets_count(tracee, &task_report.tasks_by_stack, now_ns)) {
        outcome = TASKS_INTERRUPTED;
        map_free(&task_report.tasks_by_stack);
    }
    if (outcome != TASKS_INTERRUPTED) {
        send_groups(&task_report);
        map_free(&tracee->tasks_by_stack);
        tracee->tasks_by_stack = task_report.tasks_by_stack;
    }
    if (outcome == TASKS_UNREADABLE && !tracee->told_of_tasks)
        sender_notify(&tracee->sender, NOTICE_WARNING, TASKS_UNREADABLE_NOTICE);
    tracee->told_of_tasks |= outcome == TASKS_UNREADABLE;
    int64_t cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    tracee->next_count_ns =
        now_ns + number_max(cost_ns * COST_LIMIT, outcome == TASKS_INTERRUPTED ? 0 : MIN_PAUSE_NS);
}
