#include "push/series.h"

#include <stdlib.h>

#include "profile/model/model.h"

const struct sample_type sample_types[SAMPLE_TYPE_COUNT] = {
    {"cpu", "nanoseconds", "process_cpu", "cpu", METRICS_CPU, 0, false},
    {"wall", "nanoseconds", "wall", "wall", METRICS_CPU | METRICS_WAIT, 0, false},
    {"alloc_space", "bytes", "memory", "space", METRIC_BIT(METRIC_ALLOC), MEASURED_MEMORY, false},
    {"inuse_space", "bytes", "memory", "space", METRIC_BIT(METRIC_LIVE), MEASURED_MEMORY, true},
    {"gpu", "nanoseconds", "gpu", "gpu", METRIC_BIT(METRIC_GPU), MEASURED_GPU, false},
};

const enum label_kind sent_kinds[SENT_KIND_COUNT] = {LABEL_ENDPOINT, LABEL_JOB, LABEL_REGION};

int series_sent_kind(const struct profile *profile, uint32_t label)
{
    for (int i = 0; label && i < SENT_KIND_COUNT; i++)
        if (profile->labels.all.items[label].group == sent_kinds[i])
            return i;
    return -1;
}

/* A stack that folding should not pass: a root, or one that ends in a label. */
static bool is_anchor(const struct profile *profile, uint32_t stack)
{
    return !model_stack(profile, stack)->parent ||
           series_sent_kind(profile, model_frame(profile, stack)->label) >= 0;
}

static size_t count_anchors(const struct series *series, const struct profile *profile)
{
    struct map anchors = {0};
    for (size_t i = 0; i < series->values.count; i++) {
        uint32_t stack = series->values.items[i].stack;
        while (!is_anchor(profile, stack))
            stack = model_stack(profile, stack)->parent;
        map_set(&anchors, stack, 1);
    }
    size_t count = anchors.count;
    map_free(&anchors);
    return count;
}

void series_fold(struct series *series, const struct profile *profile, size_t limit)
{
    size_t left = series->values.count;
    if (left <= limit)
        return;
    bool keeps_anchors = count_anchors(series, profile) <= limit / 2;
    uint32_t stack_count = (uint32_t)profile->stacks.all.count;
    int64_t *values = alloc_zeroed(stack_count, sizeof *values), ceiling = INT64_MAX;
    for (size_t i = 0; i < left; i++) {
        values[series->values.items[i].stack] = series->values.items[i].value;
        ceiling = number_min(ceiling, series->values.items[i].value);
    }
    /* Whole branches go, so many small callees add up in a caller that stays. */
    int64_t *totals =
        memcpy(alloc_zeroed(stack_count, sizeof *totals), values, stack_count * sizeof *values);
    for (uint32_t id = stack_count - 1; id; id--)
        number_grow(&totals[model_stack(profile, id)->parent], totals[id]);
    for (; left > limit; ceiling = number_add(ceiling, ceiling / 2 + 1)) {
        for (uint32_t id = stack_count - 1; id && left > limit; id--) {
            if (!values[id] || totals[id] > ceiling || (keeps_anchors && is_anchor(profile, id)))
                continue;
            int64_t *caller = &values[model_stack(profile, id)->parent];
            left -= *caller != 0;
            number_grow(caller, values[id]);
            values[id] = 0;
        }
    }
    series->values.count = 0;
    for (uint32_t id = 0; id < stack_count; id++)
        if (values[id])
            ARRAY_PUSH(series->values, (struct stack_value){id, values[id]});
    free(totals);
    free(values);
}
