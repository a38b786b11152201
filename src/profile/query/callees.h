/* Times of lines with all that they call. */
#pragma once

#include "profile/query/table.h"

/* A table of lines in no order, whose times are those of every stack that a line is on, counted
 * once however it recurses. All else, `hot` included, is still the line's own. */
void callees_query(struct table *table, struct profile *profile, const struct query *query);
