/* Samples say where time went, and clocks how much there was. The difference is a debt, which
 * later samples work off a little at a time. */
#pragma once

#include <stdint.h>

#define DEBT_SHARE 8

/* What to charge for a sample that stands for `nominal_ns`. */
static inline int64_t debt_pay(int64_t *debt_ns, int64_t nominal_ns)
{
    *debt_ns -= nominal_ns;
    int64_t extra = *debt_ns / DEBT_SHARE;
    if (extra < -nominal_ns)
        extra = -nominal_ns;
    *debt_ns -= extra;
    return nominal_ns + extra;
}
