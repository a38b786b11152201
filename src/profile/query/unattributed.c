#include "profile/query/unattributed.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/query/columns.h"
#include "profile/query/scan.h"

static struct audit_finding find(const struct profile *profile, const struct query *query)
{
    struct scan scan = scan_start(profile, query);
    struct audit_finding finding = {0};
    if (scan.from_start && !query->process)
        finding = profile->processes.unlisted_finding;
    for (size_t i = 0; i < profile_process_count(profile); i++) {
        const struct process *process = profile_process_at(profile, i);
        bool in_window = process->start_ns <= scan.basis.to_ns &&
                         (!process->end_ns || process->end_ns >= scan.basis.from_ns);
        if (in_window && (!query->process || process->id == query->process))
            audit_add(&finding, process);
    }
    return finding;
}

char *unattributed_notice(const struct profile *profile, const struct query *query)
{
    static const char *const causes[CAUSE_COUNT] = {
        [CAUSE_UNKNOWN] = "",
        [CAUSE_DROPPED_SAMPLES] = ": samples were dropped",
        [CAUSE_RATE_LOWERED] = ": the sampling rate was lowered",
        [CAUSE_SIGNAL_FREE] = ": signal-free mode missed it",
        [CAUSE_CUT_SHORT] = ": killed before its last report",
        [CAUSE_STOPPED_WATCHING] = ": watching ended before a sample",
    };
    struct audit_finding finding = find(profile, query);
    /* A JSON profile has this among its notices already. */
    if (!finding.processes || profile->totals_only)
        return NULL;
    char others[48] = "";
    if (finding.processes > 1)
        snprintf(others, sizeof others, " and %zu more", finding.processes - 1);
    return alloc_format("%s of CPU time is on no line (%.0f%% of pid %" PRIu64 "%s)%s",
                        cell_duration(finding.unattributed_ns).text,
                        100 * (double)finding.unattributed_ns / (double)finding.cpu_ns, finding.pid,
                        others, causes[finding.cause < CAUSE_COUNT ? finding.cause : 0]);
}
