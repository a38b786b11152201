/* Lines whose memory keeps growing. Always as of now, over all processes. */
#pragma once

#include "profile/model/leak_findings.h"
#include "profile/model/profile.h"

/* Those from LEAK_REPORTED_FROM, fastest first. Valid until the next query of any kind. */
const struct leak *leaks_query(struct profile *profile, enum scope scope, size_t *count);

/* A line's evidence, however weak; all zero when it has not grown. */
struct leak leaks_of_line(struct profile *profile, enum scope scope, uint32_t line_id);
