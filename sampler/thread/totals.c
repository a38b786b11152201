#include "sampler/thread/totals.h"

#include <assert.h>

#include "base/clock.h"
#include "base/hash.h"
#include "sampler/thread/definitions.h"
#include "sampler/thread/sampler.h"
#include "sampler/thread/thread_report.h"
#include "wire/delta.h"

/* Kept for the few totals that all the others fall back on. */
#define RESERVE 4
/* As the table fills they are sent early. If the collector takes none, new ones lose their threads,
 * then memory loses its callers and its lines, and only then does time. */
#define SENT_FROM (MAX_TOTALS / 2 - RESERVE)
#define NO_THREAD_FROM (MAX_TOTALS / 2)
#define SHORT_ALLOCATIONS_FROM (MAX_TOTALS / 2)
#define SHORT_FREES_FROM (MAX_TOTALS / 8 * 5)
#define NO_ALLOCATIONS_FROM (MAX_TOTALS / 4 * 3)
#define SHORT_TIME_FROM (MAX_TOTALS / 8 * 7)
#define TOTALS_BETWEEN_TRIES 128

static uint16_t *index_way(struct totals *totals, uint32_t stack, uint32_t thread)
{
    size_t way = hash_word((uint64_t)stack << 32 | thread) % COUNT_OF(totals->index);
    for (; totals->index[way]; way = (way + 1) % COUNT_OF(totals->index)) {
        const struct total *total = &totals->all[totals->index[way] - 1];
        if (total->stack == stack && total->thread == thread)
            break;
    }
    return &totals->index[way];
}

static struct total *find(struct sampler *sampler, uint32_t stack, uint32_t thread,
                          size_t short_from)
{
    struct totals *totals = &sampler->totals;
    if (totals->count > NO_THREAD_FROM && thread != THREAD_NONE &&
        !*index_way(totals, stack, thread))
        thread = THREAD_SHORT_LIVED;
    uint16_t *way = index_way(totals, stack, thread);
    if (!*way && totals->count >= short_from) {
        stack = stacks_shortened(sampler, stack);
        way = index_way(totals, stack, thread);
    }
    if (!*way && totals->count >= MAX_TOTALS - RESERVE) {
        stack = OMITTED_STACK;
        sampler->stacks.overflowed = true;
        way = index_way(totals, stack, thread);
        sampler->shared->dropped++;
    }
    if (!*way) {
        /* RESERVE has room for all that fall back on OMITTED_STACK. */
        assert(totals->count < MAX_TOTALS);
        totals->all[totals->count] =
            (struct total){.stack = stack, .thread = thread, .way = way - totals->index};
        *way = ++totals->count;
    }
    return &totals->all[*way - 1];
}

int64_t *totals_at(struct sampler *sampler, uint32_t stack, uint32_t thread)
{
    return find(sampler, stack, thread, SHORT_TIME_FROM)->values;
}

uint32_t totals_memory_stack(struct sampler *sampler, uint32_t stack)
{
    struct totals *totals = &sampler->totals;
    if (totals->count < SHORT_ALLOCATIONS_FROM || *index_way(totals, stack, THREAD_NONE))
        return stack;
    stack = stacks_shortened(sampler, stack);
    if (totals->count < NO_ALLOCATIONS_FROM || *index_way(totals, stack, THREAD_NONE) ||
        *index_way(totals, stack, THREAD_SHORT_LIVED))
        return stack;
    sampler->stacks.overflowed = true;
    return OMITTED_STACK;
}

static const struct {
    enum metric live, rise, at_peak;
} held_metrics[HELD_PLACE_COUNT] = {
    [HELD_ON_HOST] = {METRIC_LIVE, METRIC_LIVE_RISE, METRIC_LIVE_AT_PEAK},
    [HELD_ON_GPU] = {METRIC_GPU_LIVE, METRIC_GPU_LIVE_RISE, METRIC_GPU_LIVE_AT_PEAK},
};

/* A total that has not changed since the latest peak still stands where it did then. */
static void catch_up_with_peaks(const struct totals *totals, struct total *total)
{
    for (int place = 0; place < HELD_PLACE_COUNT; place++) {
        if (total->peaks[place] != totals->held[place].peak)
            total->values[held_metrics[place].at_peak] = total->values[held_metrics[place].live];
        total->peaks[place] = totals->held[place].peak;
    }
}

static int64_t *hold(struct sampler *sampler, enum held_place place, uint32_t stack, int64_t bytes)
{
    struct total *total = find(sampler, stack, THREAD_NONE, SHORT_FREES_FROM);
    catch_up_with_peaks(&sampler->totals, total);
    int64_t live = total->values[held_metrics[place].live] += bytes;
    if (live > total->values[held_metrics[place].rise])
        total->values[held_metrics[place].rise] = live;
    struct held_bytes *held = &sampler->totals.held[place];
    held->live += bytes;
    if (held->live > held->highest) {
        held->highest = held->live;
        held->peak++;
    }
    return total->values;
}

int64_t *totals_hold(struct sampler *sampler, uint32_t stack, int64_t bytes)
{
    return hold(sampler, HELD_ON_HOST, stack, bytes);
}

int64_t *totals_hold_on_gpu(struct sampler *sampler, uint32_t stack, int64_t bytes)
{
    return hold(sampler, HELD_ON_GPU, stack, bytes);
}

static void begin_interval(struct totals *totals)
{
    for (int place = 0; place < HELD_PLACE_COUNT; place++)
        totals->held[place].live = totals->held[place].highest = 0;
}

int64_t *totals_reside(struct sampler *sampler, uint32_t stack, int64_t bytes)
{
    int64_t *values = find(sampler, stack, THREAD_NONE, SHORT_FREES_FROM)->values;
    values[METRIC_RESIDENT] += bytes;
    if (values[METRIC_RESIDENT] > values[METRIC_RESIDENT_RISE])
        values[METRIC_RESIDENT_RISE] = values[METRIC_RESIDENT];
    return values;
}

void totals_forget_live(struct totals *totals)
{
    for (struct total *total = totals->all; total < totals->all + totals->count; total++) {
        int64_t *values = total->values;
        for (int place = 0; place < HELD_PLACE_COUNT; place++)
            values[held_metrics[place].live] = values[held_metrics[place].rise] =
                values[held_metrics[place].at_peak] = 0;
        values[METRIC_RESIDENT] = values[METRIC_FIRST_TOUCHED] = values[METRIC_RESIDENT_RISE] = 0;
    }
    begin_interval(totals);
}

/* Takes totals from the end of the table, which is the only order that its index allows. */
static size_t pack(struct sampler *sampler, uint8_t *entries, size_t capacity)
{
    struct totals *totals = &sampler->totals;
    uint8_t *out = entries;
    while (totals->count && out + DELTA_ENTRY_MAX_SIZE <= entries + capacity) {
        struct total *total = &totals->all[totals->count - 1];
        if (!define_stack(sampler, total->stack))
            break;
        catch_up_with_peaks(totals, total);
        struct delta_entry entry = {.stack = total->stack,
                                    .thread = thread_report_id(&sampler->watches, total->thread)};
        memcpy(entry.values, total->values, sizeof entry.values);
        out = delta_write(out, &entry);
        totals->index[total->way] = 0;
        totals->count--;
    }
    return out - entries;
}

bool totals_send(struct sampler *sampler, int64_t now_ns)
{
    struct totals *totals = &sampler->totals;
    uint8_t entries[LINK_RESERVE - 64];
    struct record record = {
        .type = RECORD_DELTA,
        .delta = {OWN_PROCESS, now_ns, now_ns - totals->since_ns, {entries, 0}},
    };
    do {
        if (!link_has_room(&sampler->link, 0))
            return false;
        record.delta.entries.size = pack(sampler, entries, sizeof entries);
        link_send_reserved(&sampler->link, &record);
    } while (totals->count && record.delta.entries.size);
    if (totals->count)
        return false;
    begin_interval(totals);
    totals->since_ns = now_ns;
    return true;
}

void totals_make_room(struct sampler *sampler, int64_t deadline_ns)
{
    struct totals *totals = &sampler->totals;
    if (totals->count < SENT_FROM)
        totals->next_try = 0;
    if (totals->count < SENT_FROM || totals->count < totals->next_try)
        return;
    while (!totals_send(sampler, clock_now()) && link_await_room(&sampler->link, deadline_ns))
        continue;
    totals->next_try = totals->count + TOTALS_BETWEEN_TRIES;
}
