/* What the header, the alerts and the reports say of the program's use of its devices. */
#pragma once

#include "profile/model/event_log.h"
#include "profile/query/summary.h"

/* The part of the launching threads' time for which their devices had nothing to do, in percent;
 * negative when there was no such time. */
double gpu_use_idle_percent(const struct basis *basis);

/* The line with the most idle time in the window; 0 when none has any. */
uint32_t gpu_use_idlest_line(const struct profile *profile, const struct query *query);

struct gpu_failures {
    size_t count;
    /* NULL without any. Valid until the profile is next fed. */
    const struct logged_event *latest;
    uint32_t line_id;
};

/* Requests for device memory that failed in the query's process, at any time of the run. */
struct gpu_failures gpu_use_failures(const struct profile *profile, const struct query *query);

/* What scaled tracing means for the figures; NULL if all was traced. Release with free(). */
char *gpu_use_scaling(const struct summary *summary);

/* "~" if GPU times are estimated or scaled, else "". */
static inline const char *gpu_use_mark(const struct summary *summary)
{
    return summary->flags & (STATUS_GPU_ESTIMATED | STATUS_GPU_SCALED) ? "~" : "";
}
