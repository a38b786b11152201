/* asyncio: where tasks wait, and which lines held an event loop. */
#pragma once

#include "profile/query/query.h"

struct task_group {
    /* The charged line, and the innermost one, which says what is awaited. */
    uint32_t line_id, awaited_line_id;
    /* Suspended there now. */
    uint64_t count;
    /* Summed over tasks, in the window. */
    int64_t wait_ns;
};

struct loop_block {
    uint32_t line_id;
    uint64_t count;
    int64_t longest_ns, total_ns, last_end_ns;
};

/* A snapshot, empty when zeroed. */
struct tasks {
    struct basis basis;
    /* Most tasks first. */
    ARRAY(struct task_group) groups;
    uint64_t task_count;
};

/* Replaces what `tasks` held. */
void tasks_query(struct tasks *tasks, const struct profile *profile, const struct query *query);
void tasks_free(struct tasks *tasks);

/* Fills `blocks` with the lines that held a loop in the window, longest first, and returns how many
 * it gave. Cheap enough for the header. */
size_t tasks_loop_blocks(const struct profile *profile, const struct query *query,
                         struct loop_block *blocks, size_t capacity);
