/* CPU time that is on no line, as the audit found it. */
#pragma once

#include "profile/query/query.h"

/* One line for the user about the processes in view, to be freed; NULL when their sums are right.
 */
char *unattributed_notice(const struct profile *profile, const struct query *query);
