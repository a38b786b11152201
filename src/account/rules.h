/* What the files of this folder share. */
#pragma once

#include "account/account.h"
#include "base/clock.h"
#include "base/number.h"

#define DEBT_SHARE 8
#define YOUTH_NS (50 * NS_PER_MS)

/* What to charge for a sample that stands for `weight_ns`: that and a little of the debt, so that
 * totals come out right and no one line bears an error that was another's. */
static inline int64_t debt_adjusted(int64_t debt_ns, int64_t weight_ns)
{
    return number_max(weight_ns + (debt_ns - weight_ns) / DEBT_SHARE, 0);
}

static inline void advance_to(struct account *account, int64_t time_ns)
{
    account->checked_ns = number_max(account->checked_ns, time_ns);
    account->is_young &= account->checked_ns - account->opened_ns < YOUTH_NS;
}

static inline struct account *ended_like(struct accounts *all, const struct account *account)
{
    return &all->ended[account->is_native];
}

static inline void debt_move(int64_t *from_ns, int64_t *to_ns)
{
    *to_ns += *from_ns;
    *from_ns = 0;
}

/* The thread has been seen in a new wait, which is about to become its `last_wait`. */
void cpu_end_burst(struct accounts *all, struct account *account, uint32_t wait);

/* These two leave what they cannot place to the ended threads. */
void cpu_close(struct accounts *all, struct account *account, bool knows_clock);
void wait_close(struct accounts *all, struct account *account, int64_t off_cpu_ns);

/* Does nothing for stack 0. */
void wait_pay_runnable(struct accounts *all, struct account *account, uint32_t stack);
