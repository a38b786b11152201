#include "sampler/thread/gpu_spread.h"

#include "base/number.h"
#include "sampler/shared/gpu_events.h"

/* The standard error of the whole run's GPU time, as a share of its length. */
#define ERROR 0.015
/* In stretches. */
#define HORIZON 60

uint32_t gpu_spread_place(struct gpu_spread *spread, int64_t time_ns, int64_t opens_ns)
{
    if (time_ns >= spread->latest_ends_ns || opens_ns > spread->latest_ends_ns - WINDOW_NS) {
        spread->latest_ends_ns = time_ns - (time_ns - opens_ns) % WINDOW_NS + WINDOW_NS;
        spread->shares[++spread->latest % COUNT_OF(spread->shares)] = 0;
    }
    return spread->latest;
}

void gpu_spread_add(struct gpu_spread *spread, uint32_t stretch, int64_t work_ns)
{
    double *share = &spread->shares[stretch % COUNT_OF(spread->shares)];
    double more = (double)work_ns / WINDOW_NS;
    spread->sum += more;
    spread->squares += (2 * *share + more) * more;
    *share += more;
}

/* There are age / pause windows, so the error is the root of variance * pause / age. */
int64_t gpu_spread_longest_pause(struct gpu_spread *spread, int64_t age_ns, int64_t traced_ns)
{
    double more = (double)number_max(traced_ns - spread->traced_ns, 0) / WINDOW_NS;
    double kept = HORIZON / (HORIZON + more);
    spread->traced_ns = traced_ns;
    spread->count += more;
    double mean = spread->count ? spread->sum / spread->count : 0;
    double variance = mean ? spread->squares / spread->count - mean * mean : 0;
    spread->count *= kept;
    spread->sum *= kept;
    spread->squares *= kept;
    return !mean                       ? 0
           : variance <= ERROR * ERROR ? age_ns
                                       : (int64_t)((double)age_ns * ERROR * ERROR / variance);
}
