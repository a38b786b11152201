/* The labels of the HTML page, as its script takes them. */
#pragma once

#include "report/json.h"

/* With at most `limit` labels of a kind. */
json_t *html_labels_object(const struct profile *profile, const struct query *query, size_t limit);
