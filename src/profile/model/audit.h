/* pytop's check of its own sums: each process's CPU time on lines, against the kernel's count.
 *
 * Only the collector sees deltas and statuses in their order, and before the history has merged
 * them. So it does the check, and passes the result on in the process's status. */
#pragma once

#include "profile/model/profile.h"

struct audit {
    /* The CPU time of the deltas so far. */
    int64_t charged_ns;
    bool has_delta;
    /* What an earlier collector was sent, if the first delta shows that there was one. It is taken
     * to be the least that was ever missing. */
    int64_t earlier_ns;
    /* Since when too much has been missing, or 0; and whether that has outlasted any lag. */
    int64_t too_much_since_ns;
    bool confirmed;
    /* How much went missing under each circumstance. */
    int64_t by_cause[CAUSE_COUNT];
};

/* `late` says that the delta starts after its process did. */
void audit_see_delta(struct audit *audit, bool late);
void audit_charge(struct audit *audit, const struct delta_entry *entry);

/* Fills in the collector's fields of an agent's `status`, which follows `previous`. */
void audit_check(struct audit *audit, struct record_status *status,
                 const struct record_status *previous);

/* No more deltas will come, so what might have been a lag is lost, for that `cause`. True if this
 * changes `status`. */
bool audit_close(struct record_status *status, enum unattributed_cause cause);

/* The processes with too much of their CPU time on no line, together. */
struct audit_finding {
    size_t processes;
    int64_t unattributed_ns, cpu_ns;
    /* Of the one with the most. */
    int64_t most_ns;
    uint64_t pid, cause;
};

/* Adds the process if it is such a one. */
void audit_add(struct audit_finding *finding, const struct process *process);
