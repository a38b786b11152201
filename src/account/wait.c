/* The rules for time off the CPU: waiting, and being runnable. */
#include "account/rules.h"

#include "base/clock.h"
#include "base/number.h"

/* Sweeps' worth of time off the CPU with no wait in sight: stolen by the host, or throttled. */
#define MAX_UNSEEN_WAITS 5
/* A sweep that comes later than this many intervals was itself kept from the CPU. */
#define LATE_SWEEPS 2
#define TIME_SLICE_NS (2 * NS_PER_MS)
#define MAX_MARGIN_NS (10 * NS_PER_MS)

/* How long a wait may be taken to go on after the last check that saw it. */
static int64_t margin_ns(const struct accounts *all)
{
    return number_min(all->interval_ns, MAX_MARGIN_NS);
}

static void pay_wait(struct accounts *all, struct account *account, int64_t ns)
{
    if (ns <= 0)
        return;
    all->totals(all->owner, account, account->wait_stack)[account->wait_metric] += ns;
    account->wait_debt_ns -= ns;
}

void wait_pay_runnable(struct accounts *all, struct account *account, uint32_t stack)
{
    if (!stack || account->runnable_debt_ns <= 0)
        return;
    all->totals(all->owner, account, stack)[METRIC_WAIT_RUNNABLE] += account->runnable_debt_ns;
    account->runnable_debt_ns = 0;
}

/* An idle thread is not checked in every sweep. The wait that it has left gets its part of that
 * pause, and the one that it is now in is promised its own. */
static void share_pause(struct accounts *all, struct account *account, struct observation seen,
                        int64_t wall_ns)
{
    if (!account->wait_stack || wall_ns <= seen.weight_ns)
        return;
    int64_t off_ns = account->off_cpu_ns;
    /* It went from one wait to the next at a moment that nobody saw, or has only just woken. */
    bool unseen = account_is_wait(seen.state) && !seen.just_woke;
    int64_t old_ns = unseen ? (off_ns - seen.weight_ns) / 2
                            : number_min(off_ns, (wall_ns + off_ns - seen.weight_ns) / 2);
    old_ns = number_max(old_ns, 0);
    pay_wait(all, account, old_ns);
    account->off_cpu_ns -= old_ns;
    account->weight_ns += unseen ? old_ns : 0;
}

/* Waiting for a CPU after a wait belongs to the line that waited; after running, to the line that
 * ran. What is left goes to the next sample or wait. */
static void place_runnable(struct accounts *all, struct account *account, enum thread_state state,
                           int64_t used_ns)
{
    if (account->waking_from) {
        int64_t later_ns = used_ns > TIME_SLICE_NS ? account->runnable_debt_ns / 2 : 0;
        account->runnable_debt_ns -= later_ns;
        wait_pay_runnable(all, account, account->waking_from);
        account->runnable_debt_ns += later_ns;
    }
    /* The kernel counts that time only once it is over. */
    if (state != THREAD_RUNNABLE || account->ran_since_wait)
        account->waking_from = 0;
    if (account_is_wait(state) && account->ran_since_wait)
        wait_pay_runnable(all, account, account->last_sample.stack);
}

static void call_runnable(struct account *account, int64_t unseen_ns)
{
    if (unseen_ns <= 0 || !account->last_sample.stack)
        return;
    account->wait_debt_ns -= unseen_ns;
    account->runnable_debt_ns += unseen_ns;
}

static void give_up_on_unseen_waits(const struct accounts *all, struct account *account,
                                    enum thread_state state, int64_t wall_ns, int64_t used_ns)
{
    int64_t excess_ns = account->wait_debt_ns - MAX_UNSEEN_WAITS * all->interval_ns;
    /* While it waits for a CPU, the kernel has yet to add that to its count. */
    if (state == THREAD_RUNNABLE)
        excess_ns = used_ns > 0 ? excess_ns - (wall_ns - used_ns) : 0;
    if (!account_is_wait(state))
        call_runnable(account, excess_ns);
}

void account_check(struct accounts *all, struct account *account, struct observation seen)
{
    int64_t wall_ns = number_max(seen.time_ns - account->checked_ns, 0);
    int64_t used_ns = number_max(seen.clock_ns - account->checked_clock_ns, 0);
    account_count(all, account, seen.clock_ns);
    account->checked_clock_ns += used_ns;
    account->has_timer = seen.has_timer;
    if (account->is_young && seen.counts_waits)
        debt_move(&ended_like(all, account)->wait_debt_ns, &account->wait_debt_ns);
    advance_to(account, seen.time_ns);
    account->quiet_since_ns = account->checked_ns;

    account->weight_ns = seen.weight_ns;
    account->off_cpu_ns = wall_ns - used_ns - seen.runnable_ns;
    if (seen.counts_waits || account->wait_stack) {
        account->wait_debt_ns += account->off_cpu_ns;
        account->runnable_debt_ns += seen.runnable_ns;
    }
    if (account->was_running)
        account->weight_ns = number_min(seen.weight_ns, number_max(account->off_cpu_ns, 0) +
                                                            LATE_SWEEPS * all->interval_ns);
    share_pause(all, account, seen, wall_ns);
    account->waking_from = account->wait_stack ?: account->waking_from;
    account->wait_stack = 0;
    account->was_running = !account_is_wait(seen.state);
    account->wanted_gil = seen.state == THREAD_WAIT_GIL;
    place_runnable(all, account, seen.state, used_ns);
    give_up_on_unseen_waits(all, account, seen.state, wall_ns, used_ns);
}

void account_wait(struct accounts *all, struct account *account, uint32_t stack,
                  enum thread_state state)
{
    cpu_end_burst(all, account, stack);
    account->wait_stack = account->last_wait = stack;
    account->wait_metric = METRIC_WAIT_IO + (state - THREAD_WAIT_IO);
    /* As a sample it also stands for short waits that were missed, so it is not held to its own. */
    int64_t ns = debt_adjusted(account->wait_debt_ns, account->weight_ns);
    account->wait_room_ns = number_max(account->off_cpu_ns + margin_ns(all) - ns, 0);
    pay_wait(all, account, ns);
    wait_pay_runnable(all, account, stack);
}

void account_still_waiting(struct accounts *all, struct account *account, int64_t until_ns)
{
    int64_t waited_ns = until_ns - account->checked_ns;
    if (waited_ns <= 0)
        return;
    advance_to(account, until_ns);
    if (!account->wait_stack)
        return;
    account->wait_debt_ns += waited_ns;
    int64_t ns = number_min(debt_adjusted(account->wait_debt_ns, waited_ns),
                            waited_ns + account->wait_room_ns);
    account->wait_room_ns -= number_max(ns - waited_ns, 0);
    pay_wait(all, account, ns);
}

void wait_close(struct accounts *all, struct account *account, int64_t off_cpu_ns)
{
    account->wait_debt_ns += off_cpu_ns;
    /* There may be no later thread to take over what is more than chance. */
    int64_t excess_ns = account->is_young ? 0 : account->wait_debt_ns - margin_ns(all);
    if (!account->wait_stack && !account_is_long_run(all, account))
        account->wait_stack = account->last_wait;
    if (account->wait_stack)
        pay_wait(all, account, excess_ns);
    else
        call_runnable(account, excess_ns);
    account->wait_stack = 0;
    wait_pay_runnable(all, account, account->last_sample.stack ?: account->last_wait);
    debt_move(&account->runnable_debt_ns, &account->wait_debt_ns);
    debt_move(&account->wait_debt_ns, &ended_like(all, account)->wait_debt_ns);
}
