/* Lines whose memory, of the host or of devices, keeps growing.
 * Always as of now, in the query's scope and process. */
#pragma once

#include "profile/model/leak_log.h"
#include "profile/query/query.h"

/* Those from LEAK_REPORTED_FROM, fastest first. Valid until the next query of any kind. */
const struct leak *leaks_query(struct profile *profile, const struct query *query, size_t *count);

/* A line's evidence, however weak; all zero when it has not grown. */
struct leak leaks_of_line(struct profile *profile, const struct query *query, uint32_t line_id,
                          bool on_gpu);

/* Those of the past too, in no order and of all processes. NULL for a file that has no log. */
const struct leak_log *leaks_log(struct profile *profile, enum scope scope);

static inline bool leaks_selects(const struct query *query, const struct logged_leak *leak)
{
    return !query->process || query->process == leak->process;
}
