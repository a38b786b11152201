/* The JSON profile's place on the calendar, and its events. */
#pragma once

#include "report/json.h"

void json_events_write(json_t *head, const struct profile *profile, const struct query *query,
                       const struct basis *basis);
void json_events_read(struct profile *profile, const json_t *root);
