#include "outside/charge.h"

#include "base/clock.h"
#include "base/debt.h"
#include "base/hash.h"
#include "base/number.h"

/* Sweeps' worth of CPU time that sampling alone can leave a thread owing. */
#define CHANCE_SWEEPS 2
/* Sweeps' worth of time off the CPU with no wait in sight: stolen by the host, or throttled. */
#define MAX_UNSEEN_WAITS 8
/* How far the lines may be from the process's clock: one part in so many, up to a limit. */
#define SLACK_SHARE 50
#define MAX_SLACK_NS (50 * NS_PER_MS)

union packed_place {
    struct cpu_place place;
    int64_t value;
};
_Static_assert(sizeof(union packed_place) == sizeof(int64_t), "a place is a map's value");

int64_t charge_counted_ns(const struct subject *subject)
{
    return subject->cpu_ns + number_max(-subject->idle.unexplained_ns, 0);
}

static int64_t slack_ns(const struct subject *subject)
{
    return number_min(charge_counted_ns(subject) / SLACK_SHARE, MAX_SLACK_NS);
}

static int64_t chance_ns(const struct subject *subject)
{
    return CHANCE_SWEEPS * subject->interval_ns;
}

/* Pays less than `wanted_ns` if that would take the lines too far past the process's clock. */
static void pay_cpu(struct subject *subject, uint32_t thread, struct cpu_debt *debt,
                    struct cpu_place place, int64_t wanted_ns)
{
    int64_t weight =
        number_min(wanted_ns, charge_counted_ns(subject) + slack_ns(subject) - subject->charged_ns);
    if (weight <= 0)
        return;
    if (!place.stack)
        place = (struct cpu_place){.stack = outlet_marked(&subject->outlet, 0, MARKER_INTERPRETER),
                                   .native = true};
    debt->ns -= weight;
    subject->charged_ns += weight;
    int64_t system = weight * place.system_share / SYSTEM_SHARE_ALL;
    int64_t *totals = outlet_totals(&subject->outlet, place.stack, thread);
    totals[place.native ? METRIC_NATIVE : METRIC_PYTHON] += weight - system;
    totals[METRIC_SYSTEM] += system;
    if (place.holds_gil && !subject->remote.runtime.layout->free_threaded)
        totals[METRIC_GIL_HELD] += weight;
    if (place.collecting)
        totals[METRIC_GC] += weight;
}

static void pay_wait(struct subject *subject, const struct outside_thread *thread,
                     enum thread_state state, int64_t weight)
{
    int64_t *totals = outlet_totals(&subject->outlet, thread->wait_stack, thread->id);
    totals[METRIC_WAIT_IO + (state - THREAD_WAIT_IO)] += weight;
}

static int64_t off_cpu_ns(const struct look *look)
{
    return look->wall_ns - look->cpu_ns - look->runnable_ns;
}

void charge_owe(const struct look *look, bool counts_waits)
{
    struct outside_thread *thread = look->thread;
    thread->cpu_debt.ns += look->cpu_ns;
    thread->burst_ns += look->cpu_ns;
    thread->wait_debt_ns += counts_waits ? off_cpu_ns(look) : 0;
    thread->runnable_debt_ns += counts_waits ? look->runnable_ns : 0;
}

void charge_cpu(const struct look *look, struct cpu_place place, int64_t nominal_ns)
{
    struct subject *subject = look->subject;
    struct outside_thread *thread = look->thread;
    struct cpu_debt *debt = &thread->cpu_debt;
    /* Threads that come and go between sweeps can only be sampled as one. */
    if (thread->id == THREAD_SHORT_LIVED) {
        subject->estate = (struct cpu_debt){subject->estate.ns + debt->ns, place};
        debt->ns = 0;
        debt = &subject->estate;
    }
    int64_t owed_ns = debt->ns;
    pay_cpu(subject, thread->id, debt, place, debt_pay(&owed_ns, nominal_ns));
    if (debt->ns <= 0 || !debt->place.stack)
        debt->place = place;
    if (!thread->sampled.stack)
        thread->first_sampled = place;
    thread->sampled = place;
    outlet_totals(&subject->outlet, place.stack, thread->id)[METRIC_SAMPLES]++;
    subject->status.samples++;

    int64_t excess_ns = thread->wait_debt_ns - MAX_UNSEEN_WAITS * subject->interval_ns;
    if (excess_ns > 0) {
        thread->wait_debt_ns -= excess_ns;
        thread->runnable_debt_ns += excess_ns;
    }
}

/* Where the thread last ran; or else where any thread was caught in a short burst after the same
 * wait; or else the line that waited, since the call itself takes some CPU time. */
static struct cpu_place likely_place(const struct look *look, struct cpu_place here)
{
    const struct outside_thread *thread = look->thread;
    if (thread->sampled.stack)
        return thread->sampled;
    union packed_place known = {.value =
                                    map_get(&look->subject->bursts_by_wait, thread->woke_from)};
    here.stack = thread->woke_from ?: here.stack;
    return known.value ? known.place : here;
}

void charge_unsampled(const struct look *look, struct cpu_place here)
{
    struct cpu_debt *debt = &look->thread->cpu_debt;
    /* Each part of the debt has an even chance to name the place for all of it. */
    if (debt->ns <= look->cpu_ns || !debt->place.stack ||
        (int64_t)(hash_word(look->now_ns + debt->ns) % (uint64_t)debt->ns) < look->cpu_ns)
        debt->place = likely_place(look, here);
    pay_cpu(look->subject, look->thread->id, debt, debt->place,
            debt->ns - chance_ns(look->subject));
}

int64_t charge_share_pause(const struct look *look, enum thread_state old_state)
{
    struct outside_thread *thread = look->thread;
    int64_t nominal_ns = look->subject->interval_ns, off_ns = off_cpu_ns(look);
    if (!thread->wait_stack || look->wall_ns <= nominal_ns)
        return 0;
    /* Either it has only just woken, or it went from one wait to the next at a moment that nobody
     * saw. */
    bool waits_again = roster_is_waiting(thread);
    int64_t old_ns = waits_again ? (off_ns - nominal_ns) / 2
                                 : number_min(off_ns, (look->wall_ns + off_ns - nominal_ns) / 2);
    old_ns = number_max(old_ns, 0);
    pay_wait(look->subject, thread, old_state, old_ns);
    thread->wait_debt_ns -= old_ns;
    return waits_again ? old_ns : 0;
}

void charge_wait(const struct look *look, uint32_t stack, int64_t nominal_ns)
{
    struct subject *subject = look->subject;
    struct outside_thread *thread = look->thread;
    int64_t missable_ns =
        chance_ns(subject) + CHANCE_SWEEPS * idle_clock_pause_ns(&subject->roster);
    if (thread->woke_from && thread->sampled.stack && thread->burst_ns < missable_ns)
        map_set(&subject->bursts_by_wait, thread->woke_from,
                (union packed_place){thread->first_sampled}.value);
    thread->wait_stack = thread->woke_from = stack;
    thread->sampled.stack = 0;
    thread->burst_ns = 0;
    pay_wait(subject, thread, thread->state, debt_pay(&thread->wait_debt_ns, nominal_ns));
}

void charge_still_waiting(struct subject *subject, struct outside_thread *thread, int64_t until_ns)
{
    int64_t waited_ns = until_ns - thread->checked_ns;
    if (waited_ns <= 0)
        return;
    thread->checked_ns = until_ns;
    if (!thread->wait_stack)
        return;
    thread->wait_debt_ns += waited_ns;
    pay_wait(subject, thread, thread->state, debt_pay(&thread->wait_debt_ns, waited_ns));
    event_loop_extend(&thread->loop_block, thread->wait_stack, until_ns);
}

void charge_runnable(const struct look *look, uint32_t stack)
{
    struct outside_thread *thread = look->thread;
    if (!stack || thread->runnable_debt_ns <= 0)
        return;
    outlet_totals(&look->subject->outlet, stack, thread->id)[METRIC_WAIT_RUNNABLE] +=
        thread->runnable_debt_ns;
    thread->runnable_debt_ns = 0;
}

void charge_retire(struct subject *subject, struct outside_thread *thread, int64_t now_ns)
{
    struct cpu_debt *debt = &thread->cpu_debt, *estate = &subject->estate;
    charge_still_waiting(subject, thread, (thread->checked_ns + now_ns - subject->interval_ns) / 2);
    if (thread->id != THREAD_SHORT_LIVED)
        pay_cpu(subject, thread->id, debt, debt->place, debt->ns);
    /* What it used after the last look has yet to come to the estate. */
    if (thread->sampled.stack)
        estate->place = thread->sampled;
    else if (!estate->place.stack)
        estate->place = debt->place;
    estate->ns += debt->ns;
    debt->ns = 0;
}

static void pay_part(struct subject *subject, uint32_t thread, struct cpu_debt *debt, double part)
{
    pay_cpu(subject, thread, debt, debt->place, (int64_t)((double)debt->ns * part));
}

/* Some threads have been overcharged by chance, so the others pay only a part of what they owe. */
void charge_settle(struct subject *subject, bool in_full)
{
    const struct roster *roster = &subject->roster;
    int64_t net_ns = subject->estate.ns, owed_ns = number_max(net_ns, 0);
    for (size_t i = 0; i < roster->threads.count; i++) {
        net_ns += roster->threads.items[i]->cpu_debt.ns;
        owed_ns += number_max(roster->threads.items[i]->cpu_debt.ns, 0);
    }
    net_ns -= in_full ? 0 : slack_ns(subject);
    if (net_ns <= 0)
        return;
    double part = (double)net_ns / (double)owed_ns;
    pay_part(subject, THREAD_SHORT_LIVED, &subject->estate, part);
    for (size_t i = 0; i < roster->threads.count; i++)
        pay_part(subject, roster->threads.items[i]->id, &roster->threads.items[i]->cpu_debt, part);
}
