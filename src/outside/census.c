#include "outside/census.h"

#include "base/clock.h"
#include "base/number.h"
#include "outside/glimpse.h"

#define MIN_PAUSE_NS (400 * NS_PER_MS)
/* A count may take this share of a core. */
#define COST_LIMIT 50

struct census {
    struct subject *subject;
    int64_t now_ns;
    struct map tasks_by_stack;
};

static bool count_task(void *context, uintptr_t coroutine)
{
    struct census *census = context;
    uint32_t stack = glimpse_task(census->subject, coroutine, census->now_ns);
    if (stack)
        map_set(&census->tasks_by_stack, stack, map_get(&census->tasks_by_stack, stack) + 1);
    return true;
}

static void send_groups(const struct census *census)
{
    struct subject *subject = census->subject;
    struct buffer groups = {0};
    for (size_t i = 0; i < census->tasks_by_stack.capacity; i++) {
        struct map_slot group = census->tasks_by_stack.slots[i];
        if (!group.value)
            continue;
        uint8_t *out = buffer_reserve(&groups, (size_t)2 * VARINT_MAX_SIZE);
        buffer_commit(&groups, varint_write(varint_write(out, group.key), group.value) - out);
    }
    struct record_tasks tasks = {OUTLET_PROCESS, census->now_ns, buffer_span(&groups)};
    if (tasks.groups.size || subject->had_tasks)
        channel_send(&subject->outlet.channel,
                     &(struct record){.type = RECORD_TASKS, .tasks = tasks});
    subject->had_tasks = tasks.groups.size;
    buffer_free(&groups);
}

/* Between counts too, or a window would hold more or less waiting than its length allows. */
static void charge_groups(struct subject *subject, int64_t now_ns)
{
    for (size_t i = 0; i < subject->tasks_by_stack.capacity; i++) {
        struct map_slot group = subject->tasks_by_stack.slots[i];
        if (group.value)
            outlet_totals(&subject->outlet, (uint32_t)group.key, THREAD_NONE)[METRIC_TASK_WAIT] +=
                group.value * (now_ns - subject->tasks_charged_ns);
    }
    subject->tasks_charged_ns = now_ns;
}

void census_take(struct subject *subject, int64_t now_ns)
{
    charge_groups(subject, now_ns);
    if (now_ns < subject->next_count_ns)
        return;
    int64_t before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct census census = {subject, now_ns, {0}};
    enum py_tasks_outcome outcome =
        py_tasks_visit(remote_begin(&subject->remote), &subject->task_index, count_task, &census);
    if (outcome != TASKS_COUNTED)
        map_free(&census.tasks_by_stack);
    if (outcome != TASKS_INTERRUPTED) {
        send_groups(&census);
        map_free(&subject->tasks_by_stack);
        subject->tasks_by_stack = census.tasks_by_stack;
    }
    if (outcome == TASKS_UNREADABLE && !subject->told_of_tasks)
        outlet_notify(&subject->outlet, NOTICE_WARNING, TASKS_UNREADABLE_NOTICE);
    subject->told_of_tasks |= outcome == TASKS_UNREADABLE;
    int64_t cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    subject->next_count_ns =
        now_ns + number_max(cost_ns * COST_LIMIT, outcome == TASKS_INTERRUPTED ? 0 : MIN_PAUSE_NS);
}
