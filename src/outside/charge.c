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

int64_t charge_counted_ns(const struct tracee *tracee)
{
    return tracee->cpu_ns + number_max(-tracee->idle.unexplained_ns, 0);
}

static int64_t slack_ns(const struct tracee *tracee)
{
    return number_min(charge_counted_ns(tracee) / SLACK_SHARE, MAX_SLACK_NS);
}

static int64_t chance_ns(const struct tracee *tracee)
{
    return CHANCE_SWEEPS * tracee->interval_ns;
}

/* Pays less than `wanted_ns` if that would take the lines too far past the process's clock. */
static void pay_cpu(struct tracee *tracee, uint32_t thread, struct cpu_debt *debt,
                    struct cpu_place place, int64_t wanted_ns)
{
    int64_t weight =
        number_min(wanted_ns, charge_counted_ns(tracee) + slack_ns(tracee) - tracee->charged_ns);
    if (weight <= 0)
        return;
    if (!place.stack)
        place = (struct cpu_place){.stack = sender_marked(&tracee->sender, 0, MARKER_INTERPRETER),
                                   .native = true};
    debt->ns -= weight;
    tracee->charged_ns += weight;
    int64_t system = weight * place.system_share / SYSTEM_SHARE_ALL;
    int64_t *totals = sender_totals(&tracee->sender, place.stack, thread);
    totals[place.native ? METRIC_NATIVE : METRIC_PYTHON] += weight - system;
    totals[METRIC_SYSTEM] += system;
    if (place.holds_gil && !tracee->remote.runtime.layout->free_threaded)
        totals[METRIC_GIL_HELD] += weight;
    if (place.collecting)
        totals[METRIC_GC] += weight;
}

static void pay_wait(struct tracee *tracee, const struct outside_thread *thread,
                     enum thread_state state, int64_t weight)
{
    int64_t *totals = sender_totals(&tracee->sender, thread->wait_stack, thread->id);
    totals[METRIC_WAIT_IO + (state - THREAD_WAIT_IO)] += weight;
}

static int64_t off_cpu_ns(const struct check *check)
{
    return check->wall_ns - check->cpu_ns - check->runnable_ns;
}

void charge_owe(const struct check *check, bool counts_waits)
{
    struct outside_thread *thread = check->thread;
    thread->cpu_debt.ns += check->cpu_ns;
    thread->burst_ns += check->cpu_ns;
    thread->wait_debt_ns += counts_waits ? off_cpu_ns(check) : 0;
    thread->runnable_debt_ns += counts_waits ? check->runnable_ns : 0;
}

void charge_cpu(const struct check *check, struct cpu_place place, int64_t nominal_ns)
{
    struct tracee *tracee = check->tracee;
    struct outside_thread *thread = check->thread;
    struct cpu_debt *debt = &thread->cpu_debt;
    /* Threads that come and go between sweeps can only be sampled as one. */
    if (thread->id == THREAD_SHORT_LIVED) {
        tracee->estate = (struct cpu_debt){tracee->estate.ns + debt->ns, place};
        debt->ns = 0;
        debt = &tracee->estate;
    }
    int64_t owed_ns = debt->ns;
    pay_cpu(tracee, thread->id, debt, place, debt_pay(&owed_ns, nominal_ns));
    if (debt->ns <= 0 || !debt->place.stack)
        debt->place = place;
    if (!thread->sampled.stack)
        thread->first_sampled = place;
    thread->sampled = place;
    sender_totals(&tracee->sender, place.stack, thread->id)[METRIC_SAMPLES]++;
    tracee->status.samples++;

    int64_t excess_ns = thread->wait_debt_ns - MAX_UNSEEN_WAITS * tracee->interval_ns;
    if (excess_ns > 0) {
        thread->wait_debt_ns -= excess_ns;
        thread->runnable_debt_ns += excess_ns;
    }
}

/* Where the thread last ran; or else where any thread was caught in a short burst after the same
 * wait; or else the line that waited, since the call itself takes some CPU time. */
static struct cpu_place likely_place(const struct check *check, struct cpu_place here)
{
    const struct outside_thread *thread = check->thread;
    if (thread->sampled.stack)
        return thread->sampled;
    union packed_place known = {.value =
                                    map_get(&check->tracee->bursts_by_wait, thread->woke_from)};
    here.stack = thread->woke_from ?: here.stack;
    return known.value ? known.place : here;
}

void charge_unsampled(const struct check *check, struct cpu_place here)
{
    struct cpu_debt *debt = &check->thread->cpu_debt;
    /* Each part of the debt has an even chance to name the place for all of it. */
    if (debt->ns <= check->cpu_ns || !debt->place.stack ||
        (int64_t)(hash_word(check->now_ns + debt->ns) % (uint64_t)debt->ns) < check->cpu_ns)
        debt->place = likely_place(check, here);
    pay_cpu(check->tracee, check->thread->id, debt, debt->place,
            debt->ns - chance_ns(check->tracee));
}

int64_t charge_share_pause(const struct check *check, enum thread_state old_state)
{
    struct outside_thread *thread = check->thread;
    int64_t nominal_ns = check->tracee->interval_ns, off_ns = off_cpu_ns(check);
    if (!thread->wait_stack || check->wall_ns <= nominal_ns)
        return 0;
    /* Either it has only just woken, or it went from one wait to the next at a moment that nobody
     * saw. */
    bool waits_again = thread_table_is_waiting(thread);
    int64_t old_ns = waits_again ? (off_ns - nominal_ns) / 2
                                 : number_min(off_ns, (check->wall_ns + off_ns - nominal_ns) / 2);
    old_ns = number_max(old_ns, 0);
    pay_wait(check->tracee, thread, old_state, old_ns);
    thread->wait_debt_ns -= old_ns;
    return waits_again ? old_ns : 0;
}

void charge_wait(const struct check *check, uint32_t stack, int64_t nominal_ns)
{
    struct tracee *tracee = check->tracee;
    struct outside_thread *thread = check->thread;
    int64_t missable_ns = chance_ns(tracee) + CHANCE_SWEEPS * idle_clock_pause_ns(&tracee->table);
    if (thread->woke_from && thread->sampled.stack && thread->burst_ns < missable_ns)
        map_set(&tracee->bursts_by_wait, thread->woke_from,
                (union packed_place){thread->first_sampled}.value);
    /* Where a long run ended says nothing of what follows the wait. */
    if (thread->burst_ns >= missable_ns)
        thread->on_cpu.stack = 0;
    thread->wait_stack = thread->woke_from = stack;
    thread->sampled.stack = 0;
    thread->burst_ns = 0;
    pay_wait(tracee, thread, thread->state, debt_pay(&thread->wait_debt_ns, nominal_ns));
}

void charge_still_waiting(struct tracee *tracee, struct outside_thread *thread, int64_t until_ns)
{
    int64_t waited_ns = until_ns - thread->charged_until_ns;
    if (waited_ns <= 0)
        return;
    thread->charged_until_ns = until_ns;
    if (!thread->wait_stack)
        return;
    thread->wait_debt_ns += waited_ns;
    pay_wait(tracee, thread, thread->state, debt_pay(&thread->wait_debt_ns, waited_ns));
    event_loop_extend(&thread->loop_block, thread->wait_stack, until_ns);
}

void charge_runnable(const struct check *check, uint32_t stack)
{
    struct outside_thread *thread = check->thread;
    if (!stack || thread->runnable_debt_ns <= 0)
        return;
    sender_totals(&check->tracee->sender, stack, thread->id)[METRIC_WAIT_RUNNABLE] +=
        thread->runnable_debt_ns;
    thread->runnable_debt_ns = 0;
}

void charge_retire(struct tracee *tracee, struct outside_thread *thread, int64_t now_ns)
{
    struct cpu_debt *debt = &thread->cpu_debt, *estate = &tracee->estate;
    charge_still_waiting(tracee, thread,
                         (thread->charged_until_ns + now_ns - tracee->interval_ns) / 2);
    if (thread->id != THREAD_SHORT_LIVED)
        pay_cpu(tracee, thread->id, debt, debt->place, debt->ns);
    /* What it used after the last check has yet to come to the estate. */
    if (thread->sampled.stack)
        estate->place = thread->sampled;
    else if (!estate->place.stack)
        estate->place = debt->place;
    estate->ns += debt->ns;
    debt->ns = 0;
}

static void pay_part(struct tracee *tracee, uint32_t thread, struct cpu_debt *debt, double part)
{
    pay_cpu(tracee, thread, debt, debt->place, (int64_t)((double)debt->ns * part));
}

/* Some threads have been overcharged by chance, so the others pay only a part of what they owe. */
void charge_settle(struct tracee *tracee, bool in_full)
{
    const struct thread_table *table = &tracee->table;
    int64_t net_ns = tracee->estate.ns, owed_ns = number_max(net_ns, 0);
    for (size_t i = 0; i < table->threads.count; i++) {
        net_ns += table->threads.items[i]->cpu_debt.ns;
        owed_ns += number_max(table->threads.items[i]->cpu_debt.ns, 0);
    }
    net_ns -= in_full ? 0 : slack_ns(tracee);
    if (net_ns <= 0)
        return;
    double part = (double)net_ns / (double)owed_ns;
    pay_part(tracee, THREAD_SHORT_LIVED, &tracee->estate, part);
    for (size_t i = 0; i < table->threads.count; i++)
        pay_part(tracee, table->threads.items[i]->id, &table->threads.items[i]->cpu_debt, part);
}
