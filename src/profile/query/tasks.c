#include "profile/query/tasks.h"

#include <stdlib.h>

#include "profile/query/scan.h"

static struct task_group *group_of(struct tasks *tasks, struct map *places,
                                   const struct profile *profile, uint32_t stack, enum scope scope)
{
    uint32_t line = model_charged_line(profile, stack, scope);
    if (!map_get(places, line)) {
        ARRAY_PUSH(tasks->groups,
                   (struct task_group){line, model_charged_line(profile, stack, SCOPE_ALL), 0, 0});
        map_set(places, line, (int64_t)tasks->groups.count);
    }
    return &tasks->groups.items[map_get(places, line) - 1];
}

static bool has_label(const struct profile *profile, const struct query *query, uint32_t stack)
{
    return !query->label ||
           labels_on_path(&profile->labels, model_label_path(profile, stack), query->label);
}

static int compare_groups(const void *left, const void *right)
{
    const struct task_group *a = left, *b = right;
    if (a->count != b->count)
        return NUMBER_ORDER(b->count, a->count);
    return a->wait_ns != b->wait_ns ? NUMBER_ORDER(b->wait_ns, a->wait_ns)
                                    : NUMBER_ORDER(a->line_id, b->line_id);
}

void tasks_query(struct tasks *tasks, const struct profile *profile, const struct query *query)
{
    /* Tasks belong to a process, not to a thread. */
    struct query own = *query;
    own.thread = 0;
    struct map places = {0};
    tasks->basis = scan_basis(profile, &own);
    tasks->groups.count = tasks->task_count = 0;
    for (size_t i = 0; i < profile->processes.members.count; i++) {
        const struct member *member = profile->processes.members.items[i];
        if (own.process && member->process.id != own.process)
            continue;
        for (size_t j = 0; j < member->tasks.count; j++) {
            struct waiting_tasks waiting = member->tasks.items[j];
            if (!has_label(profile, query, waiting.stack))
                continue;
            group_of(tasks, &places, profile, waiting.stack, own.scope)->count +=
                (uint64_t)waiting.count;
            tasks->task_count += (uint64_t)waiting.count;
        }
    }
    struct scan scan = scan_start(profile, &own);
    while (tasks->basis.total.values[METRIC_TASK_WAIT] && scan_next(&scan)) {
        int64_t wait_ns = slice_sum(&scan.entry, METRIC_BIT(METRIC_TASK_WAIT));
        if (wait_ns)
            number_grow(&group_of(tasks, &places, profile, scan.entry.stack, own.scope)->wait_ns,
                        wait_ns);
    }
    if (tasks->groups.count)
        qsort(tasks->groups.items, tasks->groups.count, sizeof(struct task_group), compare_groups);
    map_free(&places);
}

void tasks_free(struct tasks *tasks)
{
    free(tasks->groups.items);
    *tasks = (struct tasks){0};
}

static void add_block(struct loop_block *sum, const struct record_loop_block *block, bool earlier)
{
    int64_t duration_ns = (int64_t)block->duration_ns;
    sum->count += 1 + (earlier ? block->earlier_count : 0);
    number_grow(&sum->total_ns, duration_ns + (earlier ? (int64_t)block->earlier_total_ns : 0));
    sum->longest_ns = number_max(number_max(sum->longest_ns, duration_ns),
                                 earlier ? (int64_t)block->earlier_longest_ns : 0);
    sum->last_end_ns = number_max(sum->last_end_ns, (int64_t)block->start_ns + duration_ns);
}

/* Makes room by counting the oldest block that has a successor on its stack with that one. */
static void fold_oldest_block(struct profile *profile)
{
    struct stored_block *blocks = profile->blocks.items;
    struct map latest = {0};
    size_t oldest = 0, successor = 0;
    for (size_t at = profile->blocks.count; at--;) {
        size_t later = (size_t)map_get(&latest, blocks[at].record.stack);
        if (later) {
            oldest = at;
            successor = later - 1;
        }
        map_set(&latest, blocks[at].record.stack, (int64_t)at + 1);
    }
    map_free(&latest);
    if (successor) {
        struct record_loop_block *next = &blocks[successor].record;
        struct loop_block sum = {.count = next->earlier_count,
                                 .longest_ns = (int64_t)next->earlier_longest_ns,
                                 .total_ns = (int64_t)next->earlier_total_ns};
        add_block(&sum, &blocks[oldest].record, true);
        next->earlier_count = sum.count % FEED_MAX_TIME_NS;
        next->earlier_total_ns = (uint64_t)number_min(sum.total_ns, FEED_MAX_TIME_NS - 1);
        next->earlier_longest_ns = (uint64_t)sum.longest_ns;
    }
    memmove(&blocks[oldest], &blocks[oldest + 1],
            (--profile->blocks.count - oldest) * sizeof *blocks);
}

void model_add_loop_block(struct profile *profile, const struct record_loop_block *block)
{
    profile->blocks_changed = ++profile->revision;
    for (size_t at = profile->blocks.count; at--;) {
        struct stored_block *known = &profile->blocks.items[at];
        if (known->record.start_ns == block->start_ns && known->record.process == block->process &&
            known->record.thread == block->thread) {
            known->record.stack = block->stack;
            known->record.duration_ns = block->duration_ns;
            known->changed = profile->revision;
            return;
        }
    }
    if (profile->blocks.count == PROFILE_MAX_LOOP_BLOCKS)
        fold_oldest_block(profile);
    ARRAY_PUSH(profile->blocks, (struct stored_block){*block, profile->revision});
}

static bool in_view(const struct record_loop_block *block, const struct scan *scan)
{
    const struct query *query = &scan->query;
    int64_t start_ns = (int64_t)block->start_ns;
    return (!query->process || block->process == query->process) &&
           (!query->thread || block->thread == query->thread) &&
           has_label(scan->profile, query, (uint32_t)block->stack) &&
           (scan->from_start || start_ns + (int64_t)block->duration_ns > scan->basis.from_ns) &&
           (query->window != WINDOW_RANGE || start_ns < scan->basis.to_ns);
}

static int compare_blocks(const void *left, const void *right)
{
    const struct loop_block *a = left, *b = right;
    return a->longest_ns != b->longest_ns ? NUMBER_ORDER(b->longest_ns, a->longest_ns)
                                          : NUMBER_ORDER(a->line_id, b->line_id);
}

size_t tasks_loop_blocks(const struct profile *profile, const struct query *query,
                         struct loop_block *blocks, size_t capacity)
{
    struct scan scan = scan_start(profile, query);
    struct loop_block *sums = alloc_zeroed(profile->blocks.count, sizeof *sums);
    struct map places = {0};
    for (size_t i = 0; i < profile->blocks.count; i++) {
        const struct record_loop_block *block = &profile->blocks.items[i].record;
        if (!in_view(block, &scan))
            continue;
        uint32_t line = model_charged_line(profile, (uint32_t)block->stack, query->scope);
        if (!map_get(&places, line))
            map_set(&places, line, (int64_t)places.count + 1);
        struct loop_block *sum = &sums[map_get(&places, line) - 1];
        sum->line_id = line;
        add_block(sum, block, scan.from_start);
    }
    qsort(sums, places.count, sizeof *sums, compare_blocks);
    size_t count = places.count < capacity ? places.count : capacity;
    for (size_t i = 0; i < count; i++)
        blocks[i] = sums[i];
    map_free(&places);
    free(sums);
    return count;
}
