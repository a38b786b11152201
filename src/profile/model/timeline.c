#include "profile/model/timeline.h"

#include "profile/model/collect.h"
#include "profile/model/model.h"

/* An interval further than this from the present is filed under its own time. */
#define MAX_LAG_NS (2 * NS_PER_S)
#define MAX_OPEN_BYTES (1U << 20)

static void reopen(struct profile *profile, int64_t start_ns, int64_t end_ns)
{
    struct slice *open = &profile->open;
    slice_release(open->part);
    buffer_consume(&open->entries, buffer_span(&open->entries).size);
    *open = (struct slice){.start_ns = start_ns, .end_ns = end_ns, .entries = open->entries};
}

static void publish(struct profile *profile)
{
    if (!buffer_span(&profile->open.entries).size && profile->open.start_ns == profile->open.end_ns)
        return;
    struct slice *slice = slice_seal(profile, &profile->open);
    if (profile->sums)
        profile->sums->sealed(profile->sums, profile, slice);
    history_add(&profile->history, profile, slice);
    for (size_t i = 0; i < profile->subscribers.count; i++)
        history_add(profile->subscribers.items[i], profile, slice);
    jumps_see(profile, slice);
    slice_release(slice);
    if (profile->history.slices.items[0]->folding)
        model_warn_folded(profile);
}

void timeline_seal(struct profile *profile)
{
    publish(profile);
    reopen(profile, profile->now_ns, profile->now_ns);
    profile->open_is_exact = false;
}

void timeline_enter(struct profile *profile, int64_t start_ns, int64_t end_ns, bool exact)
{
    struct slice *open = &profile->open;
    if (!profile->started) {
        profile->started = true;
        profile->start_ns = profile->now_ns = open->start_ns = open->end_ns = start_ns;
    }
    profile->start_ns = number_min(profile->start_ns, start_ns);
    profile->revision++;
    if (!exact && start_ns > profile->now_ns - MAX_LAG_NS &&
        end_ns < profile->now_ns + MAX_LAG_NS) {
        if (profile->open_is_exact)
            timeline_seal(profile);
        timeline_reach(profile, end_ns);
    } else if (!profile->open_is_exact || open->start_ns != start_ns || open->end_ns != end_ns) {
        publish(profile);
        reopen(profile, start_ns, end_ns);
        profile->open_is_exact = true;
        profile->now_ns = number_max(profile->now_ns, end_ns);
    }
}

void timeline_cover(struct profile *profile, int64_t start_ns, int64_t end_ns)
{
    profile->started = true;
    profile->start_ns = start_ns;
    profile->now_ns = end_ns;
    reopen(profile, end_ns, end_ns);
    profile->revision++;
}

void timeline_reach(struct profile *profile, int64_t time_ns)
{
    if (!profile->started || time_ns <= profile->now_ns)
        return;
    struct slice *open = &profile->open;
    if (profile->open_is_exact || open->end_ns - open->start_ns >= TIMELINE_GRAIN_NS)
        timeline_seal(profile);
    profile->now_ns = open->end_ns = time_ns;
    profile->revision++;
}

void timeline_add(struct profile *profile, uint32_t process, const struct delta_entry *entry)
{
    struct slice *open = &profile->open;
    if (buffer_span(&open->entries).size > MAX_OPEN_BYTES) {
        publish(profile);
        reopen(profile, open->start_ns, open->end_ns);
    }
    slice_append(open, process, entry);
    profile->revision++;
}
