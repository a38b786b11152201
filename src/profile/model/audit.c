#include "profile/model/audit.h"

#include "base/clock.h"
#include "base/number.h"
#include "profile/model/bounds.h"

/* Too much is over both of these. */
#define LEAST_PERCENT 5
#define LEAST_NS (100 * NS_PER_MS)
/* CPU time reaches a line at the next sample, which under load can be over a second away. */
#define LONGEST_LAG_NS (1500 * NS_PER_MS)

static int64_t amount_of(uint64_t ns)
{
    return ns > FEED_MAX_TIME_NS ? FEED_MAX_TIME_NS : (int64_t)ns;
}

static bool is_too_much(int64_t missing_ns, int64_t cpu_ns)
{
    return missing_ns > LEAST_NS && missing_ns > cpu_ns / (100 / LEAST_PERCENT);
}

void audit_see_delta(struct audit *audit, bool late)
{
    if (!audit->has_delta && late)
        audit->earlier_ns = INT64_MAX;
    audit->has_delta = true;
}

void audit_charge(struct audit *audit, const struct delta_entry *entry)
{
    for (int metric = METRIC_PYTHON; metric <= METRIC_SYSTEM; metric++)
        number_grow(&audit->charged_ns, entry->values[metric]);
}

static enum unattributed_cause circumstance(const struct record_status *status,
                                            const struct record_status *previous)
{
    if (status->dropped_samples > previous->dropped_samples)
        return CAUSE_DROPPED_SAMPLES;
    if (status->flags & STATUS_RATE_LOWERED)
        return CAUSE_RATE_LOWERED;
    return status->flags & STATUS_SIGNAL_FREE ? CAUSE_SIGNAL_FREE : CAUSE_UNKNOWN;
}

static enum unattributed_cause main_cause(const struct audit *audit)
{
    enum unattributed_cause most = CAUSE_UNKNOWN;
    for (enum unattributed_cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (audit->by_cause[cause] > audit->by_cause[most])
            most = cause;
    return most;
}

/* Each live thread can have used up to a period that its next sample will bring. */
static int64_t unsampled_ns(const struct record_status *status)
{
    uint64_t threads =
        status->threads < PROFILE_MAX_THREADS ? status->threads : PROFILE_MAX_THREADS;
    return status->rate_hz ? (int64_t)(threads * NS_PER_S / status->rate_hz) : 0;
}

static bool may_be_lag(struct audit *audit, const struct record_status *status)
{
    int64_t missing_ns = (int64_t)status->unattributed_ns, time_ns = (int64_t)status->time_ns;
    bool too_much = is_too_much(missing_ns, (int64_t)status->cpu_ns);
    if (!is_too_much(missing_ns - unsampled_ns(status), (int64_t)status->cpu_ns))
        audit->too_much_since_ns = 0;
    else if (!audit->too_much_since_ns)
        audit->too_much_since_ns = time_ns;
    bool lasted = audit->too_much_since_ns && time_ns - audit->too_much_since_ns >= LONGEST_LAG_NS;
    audit->confirmed = too_much && (audit->confirmed || lasted);
    return too_much && !audit->confirmed;
}

void audit_check(struct audit *audit, struct record_status *status,
                 const struct record_status *previous)
{
    status->flags &= ~(uint64_t)STATUS_MAY_BE_LAG;
    if (!status->cpu_ns || !audit->has_delta) {
        status->cpu_ns = status->unattributed_ns = status->unattributed_cause = 0;
        return;
    }
    int64_t cpu_ns = amount_of(status->cpu_ns);
    int64_t missing_ns = number_max(cpu_ns - audit->charged_ns, 0);
    audit->earlier_ns = number_min(audit->earlier_ns, missing_ns);
    missing_ns -= audit->earlier_ns;
    number_grow(&audit->by_cause[circumstance(status, previous)],
                missing_ns - amount_of(previous->unattributed_ns));
    status->cpu_ns = (uint64_t)number_max(cpu_ns - audit->earlier_ns, 1);
    status->unattributed_ns = (uint64_t)missing_ns;
    status->unattributed_cause = main_cause(audit);
    if (may_be_lag(audit, status))
        status->flags |= STATUS_MAY_BE_LAG;
}

bool audit_close(struct record_status *status, enum unattributed_cause cause)
{
    if (!(status->flags & STATUS_MAY_BE_LAG))
        return false;
    status->flags &= ~(uint64_t)STATUS_MAY_BE_LAG;
    if (status->unattributed_cause == CAUSE_UNKNOWN)
        status->unattributed_cause = cause;
    return true;
}

void audit_add(struct audit_finding *finding, const struct process *process)
{
    int64_t missing_ns = amount_of(process->status.unattributed_ns);
    int64_t cpu_ns = number_max(amount_of(process->status.cpu_ns), missing_ns);
    if (!is_too_much(missing_ns, cpu_ns) || process->status.flags & STATUS_MAY_BE_LAG)
        return;
    finding->processes++;
    number_grow(&finding->unattributed_ns, missing_ns);
    number_grow(&finding->cpu_ns, cpu_ns);
    if (missing_ns > finding->most_ns) {
        finding->most_ns = missing_ns;
        finding->pid = process->pid;
        finding->cause = process->status.unattributed_cause;
    }
}
