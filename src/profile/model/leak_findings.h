/* The lines that leak now: the last that a query found, or those of a file. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"

#define LEAK_REPORTED_FROM 0.95

struct leak {
    uint32_t line_id;
    /* It is of device memory. A line can have one of each kind. */
    bool on_gpu;
    double likelihood, bytes_per_s;
    /* The evidence: over this long it grew by this much, and these were its sampled blocks. */
    int64_t span_ns, grown_bytes, blocks_born, blocks_freed;
};

/* The same for all processes' leaks of one kind on one line. */
static inline uint64_t leak_key(const struct leak *leak)
{
    return (uint64_t)leak->line_id << 1 | leak->on_gpu;
}

/* What to call it. */
static inline const char *leak_noun(const struct leak *leak)
{
    return leak->on_gpu ? "GPU leak" : "leak";
}

struct leak_findings {
    /* Those that are reported come first. */
    ARRAY(struct leak) all;
    size_t reported;
    /* By leak_key: one more than its place in `all`. */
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

/* Adds another process's leak with the same key. */
void leak_add(struct leak *sum, const struct leak *leak);
