/* Tells waiting for work from waiting in work. */
#pragma once

#include "profile/query/table.h"

/* A line where a library's threads wait with no line of yours on their stacks: on a lock or a
 * queue, asleep, or in the standard library's polling. Never in the scope of all code, whose rows
 * do not tell who called them. */
bool idle_row(const struct table *table, const struct row *row);
