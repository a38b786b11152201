#include "profile/query/detail.h"

#include <stdlib.h>

#include "base/bits.h"
#include "profile/query/tally.h"

/* How a stack passes through the line, by its innermost pass. All are stack ids. */
struct passage {
    uint32_t at;
    /* The first step below it that is not a label. */
    uint32_t below;
};

/* Both by stack. The bits fit in the cache, and say which passages have been filled in. */
struct passages {
    struct passage *all;
    uint64_t *passing;
};

static struct passages find_passages(const struct profile *profile, uint32_t line_id)
{
    size_t count = profile->stacks.all.count;
    struct passages found = {alloc_resize(NULL, count, sizeof *found.all), bits_new(count)};
    uint64_t *frames = bits_new(profile->code.frames.count);
    for (uint32_t id = 0; id < profile->code.frames.count; id++)
        bits_put(frames, id, line_id && profile->code.frames.items[id].line == line_id);
    for (uint32_t id = 1; id < count; id++) {
        const struct stack *stack = model_stack(profile, id);
        const struct passage *outer = &found.all[stack->parent];
        if (bits_has(frames, stack->frame))
            found.all[id] = (struct passage){id, 0};
        else if (bits_has(found.passing, stack->parent))
            found.all[id] = (struct passage){
                outer->at, outer->below || model_frame(profile, id)->label ? outer->below : id};
        else
            continue;
        bits_put(found.passing, id, true);
    }
    free(frames);
    return found;
}

/* Labels are not code, so callers and callees are found through them. */
static uint32_t past_labels(const struct profile *profile, uint32_t stack)
{
    while (model_frame(profile, stack)->label)
        stack = model_stack(profile, stack)->parent;
    return stack;
}

static uint32_t code_above(const struct profile *profile, uint32_t stack)
{
    return past_labels(profile, model_stack(profile, stack)->parent);
}

static uint32_t caller_of(const struct profile *profile, uint32_t stack, enum scope scope)
{
    uint32_t line = model_frame(profile, stack)->line;
    /* A comprehension is called from its own line, which says nothing. */
    while (stack && model_frame(profile, stack)->line == line)
        stack = code_above(profile, stack);
    if (scope == SCOPE_YOURS && model_stack(profile, stack)->yours)
        return model_charged_line(profile, stack, scope);
    return model_frame(profile, stack)->line;
}

/* The outermost line of your code that is reached from `stack` without leaving it: a handler that
 * a framework called, not the line that started the framework. */
static uint32_t origin_of(const struct profile *profile, uint32_t stack)
{
    uint32_t own = model_frame(profile, stack)->line, origin = 0;
    while (stack && !model_frame(profile, stack)->yours)
        stack = model_stack(profile, stack)->parent;
    for (; stack && model_frame(profile, stack)->yours; stack = code_above(profile, stack))
        origin = model_frame(profile, stack)->line;
    return origin == own ? 0 : origin;
}

static void add_cost(struct tally *tally, uint32_t id, const struct scan *scan)
{
    if (id)
        scan_add_entry(scan, &tally_get(tally, id)->cost);
}

enum part {
    CALLERS,
    ORIGINS,
    CALLEES,
    LEAVES,
    THREADS,
    LABELS,
    PART_COUNT
};

/* Entries that pass the line at one place tend to come together, so their callers are kept. */
struct above {
    uint32_t at, caller, origin;
    struct innermost_labels labels;
};

static void add_entry(struct detail *detail, struct tally *parts, const struct scan *scan,
                      struct passage passage, struct above *above)
{
    const struct profile *profile = scan->profile;
    const struct slice_entry *entry = &scan->entry;
    if (above->at != passage.at)
        *above = (struct above){
            passage.at, caller_of(profile, passage.at, scan->query.scope),
            origin_of(profile, passage.at),
            labels_innermost(&profile->labels, model_label_path(profile, passage.at))};
    scan_add_entry(scan, &detail->total.cost);
    if (model_charged_line(profile, entry->stack, scan->query.scope) == detail->own.id)
        scan_add_entry(scan, &detail->own.cost);
    if (!(scan->ignored & METRICS_CPU))
        scan_add_entry_to_trend(scan, &detail->trend);
    add_cost(&parts[CALLERS], above->caller, scan);
    add_cost(&parts[ORIGINS], above->origin, scan);
    for (size_t i = 0; i < above->labels.count; i++)
        add_cost(&parts[LABELS], above->labels.ids[i], scan);
    if (passage.below) {
        add_cost(&parts[CALLEES], model_frame(profile, passage.below)->line, scan);
        add_cost(&parts[LEAVES], model_frame(profile, past_labels(profile, entry->stack))->line,
                 scan);
    }
    if (entry->thread && profile_process(profile, entry->process))
        scan_add_entry(scan,
                       &tally_of_thread(&parts[THREADS], entry->process, scan_thread(scan))->cost);
}

/* In a part of the run, a caller that did nothing is listed only if it holds enough to show, or did
 * at the peak. */
static void drop_idle_rows(struct table *table)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        const int64_t *values = table->rows[i]->cost.values;
        bool listed = false;
        for (int metric = 0; !listed && metric < METRIC_COUNT; metric++)
            listed = METRIC_BIT(metric) & scan_standing(&table->query)
                         ? (double)values[metric] >= BYTES_PER_MB
                         : values[metric] != 0;
        if (listed)
            table->rows[kept++] = table->rows[i];
    }
    table->count = kept;
}

void detail_query(struct detail *detail, struct profile *profile, const struct query *query,
                  uint32_t line_id, size_t trend_points)
{
    size_t lines = profile->code.lines.count;
    line_id = line_id < lines ? line_id : 0;
    struct tally parts[PART_COUNT] = {
        [CALLERS] = tally_begin(&detail->callers, TABLE_RELATED, query, lines),
        [ORIGINS] = tally_begin(&detail->origins, TABLE_RELATED, query, lines),
        [CALLEES] = tally_begin(&detail->callees, TABLE_RELATED, query, lines),
        [LEAVES] = tally_begin(&detail->leaves, TABLE_RELATED, query, lines),
        [THREADS] = tally_begin(&detail->threads, TABLE_THREADS, query, 0),
        [LABELS] = tally_begin(&detail->labels, TABLE_LABELS, query, profile->labels.all.count),
    };
    detail->basis = scan_basis(profile, query);
    detail->own = detail->total = (struct row){.id = line_id};
    scan_begin_trend(&detail->trend, profile->totals_only ? 0 : trend_points);
    struct passages passages = find_passages(profile, line_id);
    struct above above = {0};
    struct scan scan = scan_start(profile, query);
    struct scan passes[SCAN_MAX_PASSES];
    size_t pass_count = scan_passes(&scan, passes);
    passes[0].ignored |= METRICS_CALLS;
    for (struct scan *pass = passes; pass < passes + pass_count; pass++)
        while (scan_next_among(pass, passages.passing))
            if (slice_has_any(&pass->entry, ~pass->ignored))
                add_entry(detail, parts, pass, passages.all[pass->entry.stack], &above);
    free(passages.all);
    free(passages.passing);
    scan_finish_trend(&scan, &detail->trend, 0);
    tally_describe_line(&detail->own, profile, query, &detail->basis);
    tally_describe_line(&detail->total, profile, query, &detail->basis);
    for (int part = 0; part < PART_COUNT; part++) {
        tally_finish(&parts[part], profile, &detail->basis);
        if (pass_count > 1)
            drop_idle_rows(parts[part].table);
        tally_sort_by_cpu(parts[part].table);
    }
}

void detail_free(struct detail *detail)
{
    table_free(&detail->callers);
    table_free(&detail->origins);
    table_free(&detail->callees);
    table_free(&detail->leaves);
    table_free(&detail->threads);
    table_free(&detail->labels);
}
