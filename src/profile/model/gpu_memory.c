#include "profile/model/gpu_memory.h"

#include <stdio.h>

#include "base/cell.h"
#include "profile/model/ledger.h"
#include "profile/model/model.h"
#include "profile/model/timeline.h"

static struct map copy_of(const struct map *bytes)
{
    struct map copy = *bytes;
    if (bytes->capacity)
        copy.slots = memcpy(alloc_resize(NULL, bytes->capacity, sizeof *bytes->slots), bytes->slots,
                            bytes->capacity * sizeof *bytes->slots);
    return copy;
}

static void add_change(struct profile *profile, const struct member *member, uint64_t stack,
                       enum metric metric, int64_t bytes)
{
    struct delta_entry entry = {.stack = stack};
    entry.values[metric] = bytes;
    if (bytes)
        timeline_add(profile, member->process.id, &entry);
}

/* Takes `snapshot`. */
static void replace_snapshot(struct profile *profile, const struct member *member, struct map *kept,
                             struct map snapshot, enum metric metric)
{
    for (size_t i = 0; i < snapshot.capacity; i++) {
        struct map_slot slot = snapshot.slots[i];
        if (slot.value)
            add_change(profile, member, slot.key, metric,
                       number_add(slot.value, -map_get(kept, slot.key)));
    }
    for (size_t i = 0; i < kept->capacity; i++) {
        struct map_slot slot = kept->slots[i];
        if (slot.value && !map_get(&snapshot, slot.key))
            add_change(profile, member, slot.key, metric, -slot.value);
    }
    map_free(kept);
    *kept = snapshot;
}

void gpu_memory_settle(struct profile *profile, struct member *member,
                       const struct ledger_move *moves, size_t count)
{
    struct gpu_memory *memory = &member->gpu_memory;
    int64_t above_end = 0;
    for (size_t i = 0; i < count; i++)
        number_grow(&above_end, number_add(moves[i].at_peak, -moves[i].change));
    int64_t highest = number_add(memory->held, number_max(above_end, 0));
    if (highest <= memory->highest)
        return;
    memory->highest = highest;
    struct map then = copy_of(&memory->live);
    for (size_t i = 0; above_end > 0 && i < count; i++)
        map_set(&then, moves[i].stack,
                number_add(map_get(&then, moves[i].stack),
                           number_add(moves[i].at_peak, -moves[i].change)));
    replace_snapshot(profile, member, &memory->at_peak, then, METRIC_GPU_AT_PEAK);
}

void gpu_memory_set_spare(struct profile *profile, struct member *member, int64_t bytes)
{
    add_change(profile, member, 0, METRIC_GPU_SPARE, bytes - member->gpu_memory.spare);
    member->gpu_memory.spare = bytes;
}

void gpu_memory_run_out(struct profile *profile, struct member *member, uint32_t stack,
                        int64_t time_ns, int64_t wanted_bytes)
{
    struct gpu_memory *memory = &member->gpu_memory;
    replace_snapshot(profile, member, &memory->at_oom, copy_of(&memory->live), METRIC_GPU_AT_OOM);
    struct logged_event event = {
        .kind = EVENT_GPU_OOM,
        .process = member->process.id,
        .start_ns = time_ns,
        .end_ns = time_ns,
        .frame = model_stack(profile, stack)->charged[profile_scope(profile)],
        .size = wanted_bytes,
    };
    snprintf(event.text, sizeof event.text,
             "out of GPU memory with %s held and %s reserved but unused: asked for %s",
             cell_bytes((double)memory->held, false).text,
             cell_bytes((double)memory->spare, false).text,
             cell_bytes((double)wanted_bytes, false).text);
    event_log_put(profile, event);
}

void gpu_memory_free(struct gpu_memory *memory)
{
    map_free(&memory->live);
    map_free(&memory->at_peak);
    map_free(&memory->at_oom);
}
