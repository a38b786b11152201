/* The rules for CPU time. */
#include "account/rules.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/number.h"

/* What chance alone can leave a thread owing: two ticks with a timer, two sweeps without. */
#define TIMER_CHANCE_NS (8 * NS_PER_MS)
#define CHANCE_SWEEPS 2
/* How far a check's sample may go past its thread's clock. In a crowd, sweeps are far apart, and a
 * thread that was caught in a short run would otherwise take a whole interval from the busy ones.
 */
#define MAX_ADVANCE_NS (20 * NS_PER_MS)
/* More than the call that waited takes, and than an ordinary interval between sweeps. */
#define LONG_RUN_NS (20 * NS_PER_MS)
/* How far the lines may be from the clocks: one part in so many, up to a limit. */
#define SLACK_SHARE 50
#define MAX_SLACK_NS (50 * NS_PER_MS)

static int64_t slack_ns(const struct accounts *all)
{
    return number_min((all->counted_ns + all->unclaimed_ns) / SLACK_SHARE, MAX_SLACK_NS);
}

/* Takes up to `wanted_ns` off the debt: less if the lines would go too far past the clocks. */
static int64_t withdraw(struct accounts *all, struct account *account, int64_t wanted_ns)
{
    int64_t most_ns = all->counted_ns + all->unclaimed_ns + slack_ns(all) - all->charged_ns;
    int64_t ns = number_max(number_min(wanted_ns, most_ns), 0);
    account->cpu_debt_ns -= ns;
    all->charged_ns += ns;
    return ns;
}

void account_split(const struct accounts *all, struct cpu_place place, int64_t ns, int64_t *totals)
{
    int64_t system_ns = ns * place.system_share / ACCOUNT_SHARE_ALL;
    totals[place.native ? METRIC_NATIVE : METRIC_PYTHON] += ns - system_ns;
    totals[METRIC_SYSTEM] += system_ns;
    if (place.holds_gil && all->has_gil)
        totals[METRIC_GIL_HELD] += ns;
    if (place.collecting)
        totals[METRIC_GC] += ns;
    if (place.waits_for_gpu)
        totals[METRIC_GPU_WAIT] += ns;
}

static void pay(struct accounts *all, struct account *account, struct cpu_place place,
                int64_t wanted_ns)
{
    int64_t ns = withdraw(all, account, wanted_ns);
    if (ns)
        account_split(all, place.stack ? place : (struct cpu_place){.native = true}, ns,
                      all->totals(all->owner, account, place.stack));
}

void account_count(struct accounts *all, struct account *account, int64_t clock_ns)
{
    int64_t used_ns = number_max(clock_ns - account->clock_ns, 0);
    account->clock_ns += used_ns;
    account->cpu_debt_ns += used_ns;
    account->burst_ns += used_ns;
    all->counted_ns += used_ns;
}

void account_count_ended(struct accounts *all, int64_t ns)
{
    all->ended[false].cpu_debt_ns += ns;
    all->counted_ns += ns;
}

/* On a crowded core a thread can run between ticks for a long time, and so go unsampled. What it
 * owes beyond chance was spent between its last sample and this one, which share it. */
static int64_t share_gap(struct accounts *all, struct account *account)
{
    int64_t gap_ns = account->cpu_debt_ns - TIMER_CHANCE_NS;
    if (gap_ns <= 0 || !account->last_sample.stack)
        return 0;
    pay(all, account, account->last_sample, gap_ns / 2);
    return withdraw(all, account, gap_ns - gap_ns / 2);
}

int64_t account_sample(struct accounts *all, struct account *account, struct account_sample sample)
{
    account_count(all, account, sample.clock_ns);
    /* The timer's own sample, when it comes at last, stands only for the rest of the call. */
    if (sample.source == SAMPLE_FOR_TIMER || account->is_timer_held_up)
        sample.weight_ns = number_max(sample.clock_ns - account->sampled_clock_ns, 0);
    account->sampled_clock_ns = number_max(account->sampled_clock_ns, sample.clock_ns);
    account->has_timer = sample.source != SAMPLE_BY_CHECK;
    account->is_timer_held_up = sample.source == SAMPLE_FOR_TIMER;
    wait_pay_runnable(all, account, sample.place.stack);

    struct account *debtor = account;
    if (account->is_young) {
        debtor = ended_like(all, account);
        debt_move(&account->cpu_debt_ns, &debtor->cpu_debt_ns);
        debtor->debt_origin = (struct burst){.place = sample.place};
    }
    if (!account->has_timer)
        sample.weight_ns =
            number_min(sample.weight_ns, number_max(debtor->cpu_debt_ns, 0) + MAX_ADVANCE_NS);
    int64_t ns = withdraw(all, debtor, debt_adjusted(debtor->cpu_debt_ns, sample.weight_ns));
    if (account->has_timer)
        ns += share_gap(all, account);
    if (account->has_timer || account->cpu_debt_ns <= 0 || !account->debt_origin.place.stack)
        account->debt_origin = (struct burst){.place = sample.place};
    if (!account->ran_since_wait)
        account->first_sample = sample.place;
    account->last_sample = sample.place;
    account->ran_since_wait = true;
    return ns;
}

static struct burst burst_between(uint32_t after, uint32_t before, struct cpu_place place)
{
    return (struct burst){after, after ? 0 : before, .place = place};
}

static struct burst *slot_of(struct accounts *all, struct burst key)
{
    return &all->bursts[hash_word((uint64_t)key.before << 32 | key.after) % ACCOUNT_BURSTS];
}

bool account_is_long_run(const struct accounts *all, const struct account *account)
{
    return account->burst_ns >= CHANCE_SWEEPS * (all->interval_ns + all->pause_ns);
}

void cpu_end_burst(struct accounts *all, struct account *account, uint32_t wait)
{
    if (account->ran_since_wait && !account_is_long_run(all, account)) {
        struct burst burst = burst_between(account->last_wait, wait, account->first_sample);
        /* A first burst includes the thread's start-up, where a timer's only sample may fall. */
        burst.room_ns = account->has_timer && !burst.after ? TIMER_CHANCE_NS : INT64_MAX;
        *slot_of(all, burst) = burst;
    }
    account->ran_since_wait = false;
    account->burst_ns = 0;
}

/* A guess gives way to a sample of the same burst, in any thread and however much later. */
static void pay_at_origin(struct accounts *all, struct account *account, int64_t wanted_ns)
{
    struct burst origin = account->debt_origin;
    struct burst *known = slot_of(all, origin);
    bool is_known = known->place.stack && known->room_ns > 0 && known->after == origin.after &&
                    known->before == origin.before;
    if (is_known && wanted_ns > 0)
        known->room_ns -= wanted_ns;
    pay(all, account, is_known ? known->place : origin.place, wanted_ns);
}

/* Where the thread was sampled in this burst; or else the line that waited, since the call itself
 * takes some CPU time. Had that been much, a timer would have seen it. */
static struct burst likely_origin(const struct account *account, struct cpu_place here,
                                  int64_t used_ns)
{
    if (account->ran_since_wait)
        return (struct burst){.place = account->last_sample};
    /* After a long run, it was most likely made to give the GIL up in the midst of its work. */
    if (account->wanted_gil && !account->has_timer && used_ns > LONG_RUN_NS)
        return (struct burst){.place = {here.stack, .holds_gil = true}};
    uint32_t before = here.stack;
    here.stack = account->last_wait ?: here.stack;
    bool trusts_timer = account->has_timer && account->last_sample.stack;
    return burst_between(account->last_wait, before, trusts_timer ? account->last_sample : here);
}

/* Each part of a debt has an even chance to name the origin of all of it. */
static void propose_origin(struct account *debtor, struct burst origin, int64_t part_ns,
                           int64_t time_ns)
{
    int64_t debt_ns = debtor->cpu_debt_ns;
    if (debt_ns <= part_ns || !debtor->debt_origin.place.stack ||
        (int64_t)(hash_word(time_ns + debt_ns) % (uint64_t)debt_ns) < part_ns)
        debtor->debt_origin = origin;
}

void account_miss(struct accounts *all, struct account *account, struct cpu_place here,
                  int64_t used_ns)
{
    if (used_ns <= 0)
        return;
    propose_origin(account, likely_origin(account, here, used_ns), used_ns, account->checked_ns);
    if (!account->has_timer)
        pay_at_origin(all, account, account->cpu_debt_ns - CHANCE_SWEEPS * all->interval_ns);
}

void cpu_close(struct accounts *all, struct account *account, bool knows_clock)
{
    struct account *ended = ended_like(all, account);
    bool has_origin = account->debt_origin.place.stack;
    if (has_origin && !account->is_young)
        pay_at_origin(all, account,
                      account->cpu_debt_ns - (account->has_timer ? TIMER_CHANCE_NS : 0));
    int64_t left_ns = account->cpu_debt_ns;
    debt_move(&account->cpu_debt_ns, &ended->cpu_debt_ns);
    /* What it used after the last check has yet to be counted, as the ended threads'. */
    if (!knows_clock && account->ran_since_wait)
        ended->debt_origin = (struct burst){.place = account->last_sample};
    else if (!ended->debt_origin.place.stack)
        ended->debt_origin = account->debt_origin;
    else if (has_origin && !account->is_young && left_ns > 0)
        propose_origin(ended, account->debt_origin, left_ns, account->checked_ns);
}

/* The two accounts of ended threads are numbers -2 and -1. */
static struct account *nth(struct accounts *all, account_finder *find, int index)
{
    return index < 0 ? &all->ended[-index - 1] : find(all->owner, index);
}

/* The debt of a running thread with a timer is about to be sampled. */
static int64_t due_ns(const struct account *account, bool in_full)
{
    bool awaits_timer = !in_full && account->has_timer && account->was_running;
    return awaits_timer ? 0 : number_max(account->cpu_debt_ns, 0);
}

/* Some threads have been overcharged by chance, so the others pay only a part of what they owe. */
void account_settle(struct accounts *all, account_finder *find, int count, bool in_full)
{
    int64_t net_ns = all->counted_ns - all->charged_ns - (in_full ? 0 : slack_ns(all));
    int64_t owed_ns = 0;
    for (int i = -2; net_ns > 0 && i < count; i++) {
        const struct account *account = nth(all, find, i);
        if (!account)
            continue;
        owed_ns += due_ns(account, in_full);
        net_ns -= number_max(account->cpu_debt_ns, 0) - due_ns(account, in_full);
    }
    for (int i = -2; net_ns > 0 && owed_ns > 0 && i < count; i++) {
        struct account *account = nth(all, find, i);
        int64_t debt_ns = account ? due_ns(account, in_full) : 0;
        if (!debt_ns)
            continue;
        int64_t part_ns = (int64_t)((double)debt_ns / (double)owed_ns * (double)net_ns);
        owed_ns -= debt_ns;
        net_ns -= part_ns;
        pay_at_origin(all, account, part_ns);
    }
}
