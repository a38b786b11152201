/* The "rss" object of a JSON profile: the parts of the resident size, at the end and at the peak.
 */
#pragma once

#include "profile/query/summary.h"
#include "report/json.h"

json_t *json_rss_object(const struct profile *profile, const struct query *query,
                        const struct summary *summary);

/* Call once the profile has its lines and processes. `process` is the only one, or 0. */
void json_rss_read(struct profile *profile, const json_t *root, uint32_t process);
