/* The "labels" of a JSON profile. */
#pragma once

#include "report/json.h"

/* Writes the list, row by row. */
bool json_labels_write(FILE *out, const struct profile *profile, const struct query *query);

/* `labels` may be NULL. */
bool json_labels_check(const json_t *labels, struct error *error);
void json_labels_read(struct profile *profile, const json_t *labels);
