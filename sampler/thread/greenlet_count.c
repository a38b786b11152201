#include "sampler/thread/greenlet_count.h"

#include "base/clock.h"
#include "base/number.h"
#include "python/greenlet_waits.h"
#include "sampler/shared/trace.h"
#include "sampler/thread/drain.h"
#include "sampler/thread/sampler.h"

/* The table is in the order of a hash, so its first few are a fair sample. */
#define SAMPLE_SIZE 64
/* A group with fewer in the sample is left as the last full count had it. */
#define MIN_IN_SAMPLE 4
/* A sample has changed once this share of the waiting has come, gone or moved. */
#define CHANGED_SHARE 8
/* Samples may take this share of a core, and so may full counts. */
#define COST_LIMIT 300
/* Samples may get this far ahead of their share. The first ones are dear, since they meet new code
 * and untouched pages, and a pause after them would miss the waits that begin in it. */
#define MAX_LEAD_NS (3 * NS_PER_S)
#define OVERFLOW_NOTICE "waiting greenlets are not counted: there are too many"

static struct py_greenlet_layout find_layout(struct greenlets *greenlets, struct py_reader *reader)
{
    struct py_greenlet_layout layout = greenlets->layout;
    size_t cursor = 0;
    for (uintptr_t address; !layout.stack && (address = greenlets_next(greenlets, &cursor));)
        layout = greenlets_layout(greenlets, reader, address);
    return layout;
}

static bool has_thread(const void *context, uintptr_t main)
{
    const struct threads *threads = context;
    for (int index = 0; index < threads->used; index++)
        if (threads->phases[index] == PHASE_LIVE && threads->all[index].main_greenlet == main)
            return true;
    return false;
}

/* Puts the first `limit` greenlets in `counting`. False if it had to stop. */
static bool visit(struct sampler *sampler, size_t limit)
{
    struct greenlets *greenlets = &sampler->process->greenlets;
    struct greenlet_count *count = &sampler->greenlets;
    struct py_reader *reader = page_reader_begin_sparse(&sampler->peer.cache);
    struct py_greenlet_waits waits = {.layout = find_layout(greenlets, reader),
                                      .has_thread = greenlets->are_inherited ? has_thread : NULL,
                                      .context = &sampler->shared->threads};
    /* A full count may follow a sample at once, and must not see the same calls again. */
    __auto_type resolve = limit < greenlets->count ? stacks_find : stacks_resolve;
    memset(count->counting, 0, sizeof count->counting);
    size_t cursor = 0, seen = 0;
    for (uintptr_t address; seen < limit && (address = greenlets_next(greenlets, &cursor));) {
        /* An exit must not wait for the count. */
        if (++seen > SAMPLE_SIZE && sampler->shared->control.requests & ~REQUEST_DRAIN)
            return false;
        struct py_greenlet_chain chain;
        struct trace trace;
        uintptr_t frame = py_greenlet_waiting_frame(&waits, reader, address, &chain);
        if (frame && trace_walk(&trace, sampler->process, &chain.reader, frame) &&
            drain_events(sampler))
            task_groups_add(count->counting, resolve(sampler, trace.frames, trace.depth).id, 1);
    }
    count->failures = seen && py_greenlet_waits_failed(&waits) ? count->failures + 1 : 0;
    if (count->failures == MAX_GREENLET_FAILURES)
        greenlets->is_unseen = true;
    return true;
}

static int64_t tasks_on(struct waiting_group *groups, uint32_t stack)
{
    const struct waiting_group *group = task_groups_find(groups, stack);
    return group ? group->tasks : 0;
}

static bool sample_has_changed(struct greenlet_count *count, size_t total)
{
    int64_t before = 0, now = 0, common = 0;
    for (size_t i = 0; i < MAX_TASK_GROUPS; i++) {
        struct waiting_group group = count->counting[i];
        int64_t tasks = group.tasks * (int64_t)total;
        before += count->sample[i].tasks * (int64_t)count->sampled_of;
        now += tasks;
        common +=
            number_min(tasks, tasks_on(count->sample, group.stack) * (int64_t)count->sampled_of);
    }
    return (number_max(before, now) - common) * CHANGED_SHARE > number_max(before, now);
}

static void keep_sample(struct greenlet_count *count, size_t total)
{
    memcpy(count->sample, count->counting, sizeof count->sample);
    count->sampled_of = total;
}

/* Leaves the new groups in `counting`. */
static void estimate(struct greenlet_count *count, size_t total)
{
    memset(count->counting, 0, sizeof count->counting);
    for (size_t i = 0; i < MAX_TASK_GROUPS; i++) {
        struct waiting_group seen = count->sample[i], old = count->groups[i];
        if (seen.tasks >= MIN_IN_SAMPLE)
            task_groups_add(count->counting, seen.stack, seen.tasks * total / SAMPLE_SIZE);
        int64_t in_sample = tasks_on(count->sample, old.stack);
        if (in_sample >= MIN_IN_SAMPLE)
            continue;
        if ((size_t)old.tasks * SAMPLE_SIZE < MIN_IN_SAMPLE * total)
            task_groups_add(count->counting, old.stack, old.tasks);
        else if (in_sample)
            task_groups_add(count->counting, old.stack, in_sample * total / SAMPLE_SIZE);
    }
}

static bool adopt(struct greenlet_count *count)
{
    bool differs = memcmp(count->groups, count->counting, sizeof count->groups) != 0;
    memcpy(count->groups, count->counting, sizeof count->groups);
    return differs;
}

static bool give_up(struct sampler *sampler, const char *text)
{
    struct greenlet_count *count = &sampler->greenlets;
    struct record notice = {.type = RECORD_NOTICE,
                            .notice = {OWN_PROCESS, NOTICE_WARNING, span_of(text)}};
    if (count->told)
        return false;
    count->told = link_send(&sampler->link, &notice);
    memset(count->counting, 0, sizeof count->counting);
    return adopt(count);
}

static int64_t pause_since(int64_t cpu_ns)
{
    return (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * COST_LIMIT;
}

bool greenlet_count(struct sampler *sampler, int64_t now_ns)
{
    const struct greenlets *greenlets = &sampler->process->greenlets;
    struct greenlet_count *count = &sampler->greenlets;
    if (greenlets->is_unseen || greenlets->overflowed)
        return give_up(sampler,
                       greenlets->is_unseen ? GREENLETS_UNREADABLE_NOTICE : OVERFLOW_NOTICE);
    size_t total = greenlets->count;
    if ((!total && !count->sampled_of) || now_ns + MAX_LEAD_NS < count->paid_ns)
        return false;
    int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    visit(sampler, SAMPLE_SIZE);
    count->paid_ns = number_max(count->paid_ns, now_ns) + pause_since(before);
    bool is_whole = total <= SAMPLE_SIZE, is_due = !is_whole && now_ns >= count->next_full_ns;
    if (!is_whole && !is_due && !sample_has_changed(count, total))
        return false;
    keep_sample(count, total);
    if (is_due) {
        before = clock_read(CLOCK_THREAD_CPUTIME_ID);
        is_whole = visit(sampler, SIZE_MAX);
        count->next_full_ns = now_ns + pause_since(before);
    }
    if (!is_whole)
        estimate(count, total);
    return adopt(count);
}

bool greenlet_count_takes_a_share(const struct sampler *sampler)
{
    return sampler->process->greenlets.count > SAMPLE_SIZE;
}
