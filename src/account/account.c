/* The beginning and end of an account. */
#include "account/rules.h"

void account_prepare(struct accounts *all, account_totals *totals, void *owner, bool has_gil)
{
    all->totals = totals;
    all->owner = owner;
    all->has_gil = has_gil;
    all->ended[false].thread = all->ended[true].thread = THREAD_SHORT_LIVED;
    all->ended[true].is_native = true;
}

void account_open(struct account *account, int64_t time_ns, int64_t clock_ns)
{
    account->opened_ns = account->checked_ns = account->quiet_since_ns = time_ns;
    account->checked_clock_ns = account->sampled_clock_ns = account->clock_ns = clock_ns;
}

void account_close(struct accounts *all, struct account *account, int64_t time_ns, int64_t clock_ns)
{
    account_count(all, account, clock_ns);
    int64_t used_ns = account->clock_ns - account->checked_clock_ns;
    bool knows_end = clock_ns > 0 && !account->is_native;
    int64_t off_cpu_ns = knows_end ? time_ns - account->checked_ns - used_ns : 0;
    advance_to(account, time_ns);
    cpu_close(all, account, clock_ns > 0);
    wait_close(all, account, off_cpu_ns);
}

static void each_in_burst(struct burst *burst, account_visitor *visit, void *context)
{
    visit(context, &burst->after);
    visit(context, &burst->before);
    visit(context, &burst->place.stack);
}

void account_each_stack(struct account *account, account_visitor *visit, void *context)
{
    each_in_burst(&account->debt_origin, visit, context);
    visit(context, &account->first_sample.stack);
    visit(context, &account->last_sample.stack);
    visit(context, &account->wait_stack);
    visit(context, &account->last_wait);
    visit(context, &account->waking_from);
}

void account_each_shared_stack(struct accounts *all, account_visitor *visit, void *context)
{
    account_each_stack(&all->ended[false], visit, context);
    account_each_stack(&all->ended[true], visit, context);
    for (int i = 0; i < ACCOUNT_BURSTS; i++)
        each_in_burst(&all->bursts[i], visit, context);
}
