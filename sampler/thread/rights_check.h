/* Notices a change of rights that no hook saw; see program/rights.h. Ready when zeroed.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rights_check {
    int64_t next_check_ns;
    /* The thread that last had the sampler's rights, and the checks in a row that found none. */
    int last_match, misses;
};

struct sampler;

/* False once no thread of the program has the sampler's rights. */
bool rights_check(struct sampler *sampler, int64_t now_ns);
