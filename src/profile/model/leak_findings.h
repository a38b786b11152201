/* The lines that leak now: the last that a query found, or those of a file. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"

#define LEAK_REPORTED_FROM 0.95

struct leak {
    uint32_t line_id;
    double likelihood, bytes_per_s;
    /* The evidence: over this long it grew by this much, and these were its sampled blocks. */
    int64_t span_ns, grown_bytes, blocks_born, blocks_freed;
};

struct leak_findings {
    /* Those that are reported come first. */
    ARRAY(struct leak) all;
    size_t reported;
    /* By line: one more than its place in `all`. */
    struct map places;
    /* What they were found for, if that is one process. */
    uint32_t process, scope;
    int64_t time_ns;
    uint64_t revision;
    /* Read from a file that has no history to judge by. */
    bool fixed;
};

/* Orders and indexes `all`. */
void leak_findings_index(struct leak_findings *findings);
void leak_findings_free(struct leak_findings *findings);

/* Adds another process's leak on the same line. */
void leak_add(struct leak *sum, const struct leak *leak);
