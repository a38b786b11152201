/* Holds the layout table to the interpreter's state, which does not exist yet as the agent starts.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>

struct sampler;

struct layout_check {
    /* In a row. */
    unsigned passes, failures;
};

void layout_check(struct sampler *sampler);
bool layout_check_has_failed(const struct layout_check *check);
