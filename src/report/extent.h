/* The part of a run that a report covers, when that is not all of it. */
#pragma once

#include "profile/query/query.h"

/* Whether it leaves out some of the time. */
bool extent_is_window(const struct profile *profile, const struct basis *basis);

/* One line for the user, to be freed; NULL for the whole run of all processes. */
char *extent_notice(const struct profile *profile, const struct query *query,
                    const struct basis *basis);
