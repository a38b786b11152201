#include "profile/model/history.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "profile/model/model.h"

/* Added to every age, so that the latest seconds are not kept finer than anyone looks. */
#define BASE_AGE_NS (5 * NS_PER_S)
/* Beyond this ratio of width to age, merging neighbours is worse than growing the oldest slice. */
#define MAX_BLUR 0.5

static size_t size_of(const struct slice *slice)
{
    return buffer_span(&slice->entries).size;
}

/* Its slices are sealed and in order of their ends, and it is within its bounds. */
__attribute__((unused)) static bool is_sound(const struct history *history)
{
    struct slice *const *slices = history->slices.items;
    size_t count = history->slices.count, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (!slices[i]->references || slices[i]->start_ns > slices[i]->end_ns ||
            (i && slices[i - 1]->end_ns > slices[i]->end_ns))
            return false;
        bytes += size_of(slices[i]);
    }
    return bytes == history->bytes && count <= HISTORY_MAX_SLICES &&
           (!count || bytes - size_of(slices[0]) <= HISTORY_MAX_BYTES);
}

static struct slice *remove_at(struct history *history, size_t at)
{
    assert(at < history->slices.count);
    struct slice **slices = history->slices.items;
    struct slice *slice = slices[at];
    history->bytes -= size_of(slice);
    history->slices.count--;
    for (size_t i = at; i < history->slices.count; i++)
        slices[i] = slices[i + 1];
    return slice;
}

static void insert_at(struct history *history, size_t at, struct slice *slice)
{
    ARRAY_PUSH(history->slices, slice);
    struct slice **slices = history->slices.items;
    for (size_t i = history->slices.count - 1; i > at; i--)
        slices[i] = slices[i - 1];
    slices[at] = slice;
    history->bytes += size_of(slice);
}

/* Replaces the slice at `at`, and the next one too if `pair`. */
static void rewrite(struct history *history, const struct profile *profile, size_t at, bool pair,
                    enum folding folding)
{
    struct slice *a = remove_at(history, at), *b = pair ? remove_at(history, at) : NULL;
    insert_at(history, at, slice_merge(profile, a, b, folding));
    slice_release(a);
    slice_release(b);
}

static void merge_at(struct history *history, const struct profile *profile, size_t at)
{
    struct slice **slices = history->slices.items;
    rewrite(history, profile, at, true,
            (enum folding)number_max(slices[at]->folding, slices[at + 1]->folding));
}

static double blur_of(const struct history *history, const struct profile *profile, size_t at)
{
    const struct slice *a = history->slices.items[at], *b = history->slices.items[at + 1];
    if ((a->end_ns <= profile->mark_ns && profile->mark_ns < b->end_ns) ||
        a->end_ns == profile->baseline_ns)
        return INFINITY;
    int64_t width = b->end_ns - number_min(a->start_ns, b->start_ns);
    /* Not the profile's clock, so that a replay merges the same slices and finds the same leaks. */
    int64_t latest_ns = history->slices.items[history->slices.count - 1]->end_ns;
    return (double)width / (double)(latest_ns - b->end_ns + BASE_AGE_NS);
}

static void merge_one(struct history *history, const struct profile *profile)
{
    size_t best = 0;
    double least = INFINITY;
    for (size_t at = 0; at + 1 < history->slices.count; at++) {
        double blur = blur_of(history, profile, at);
        if (blur < least) {
            least = blur;
            best = at;
        }
    }
    if (least > MAX_BLUR && history->slices.count <= HISTORY_MAX_SLICES)
        best = history->slices.count > 2 && isinf(blur_of(history, profile, 0)) ? 1 : 0;
    merge_at(history, profile, best);
}

static void fold_oldest(struct history *history, const struct profile *profile)
{
    for (;;) {
        const struct slice *oldest = history->slices.items[0];
        if (size_of(oldest) <= HISTORY_MAX_ARCHIVE_BYTES || oldest->folding == FOLDING_PROCESSES)
            return;
        rewrite(history, profile, 0, false, (enum folding)(oldest->folding + 1));
    }
}

void history_add(struct history *history, const struct profile *profile, struct slice *slice)
{
    size_t at = history->slices.count;
    while (at && history->slices.items[at - 1]->end_ns > slice->end_ns)
        at--;
    const struct slice *before = at ? history->slices.items[at - 1] : NULL;
    /* An instant has no place of its own on a time line. */
    bool joins = before && before->end_ns == slice->end_ns &&
                 (before->start_ns == slice->start_ns || slice->start_ns == slice->end_ns);
    slice->references++;
    insert_at(history, at, slice);
    if (joins)
        merge_at(history, profile, at - 1);
    while (history->slices.count > HISTORY_MAX_SLICES ||
           history->bytes - size_of(history->slices.items[0]) > HISTORY_MAX_BYTES)
        merge_one(history, profile);
    fold_oldest(history, profile);
    assert(is_sound(history));
}

struct slice *history_take(struct history *history)
{
    return history->slices.count ? remove_at(history, 0) : NULL;
}

void history_collapse(struct history *history, const struct profile *profile, enum folding folding)
{
    /* In rounds of pairs, so that no entry is copied more than a few times. */
    while (history->slices.count > 1)
        for (size_t at = 0; at + 1 < history->slices.count; at++)
            merge_at(history, profile, at);
    if (history->slices.count && history->slices.items[0]->folding < folding)
        rewrite(history, profile, 0, false, folding);
    assert(is_sound(history));
}

void history_free(struct history *history)
{
    for (size_t i = 0; i < history->slices.count; i++)
        slice_release(history->slices.items[i]);
    free(history->slices.items);
    *history = (struct history){0};
}
