/* Reading which of pytop.region's blocks a thread or a task is in. They are kept in a context
 * variable, so they follow a coroutine through `await` and cost no call of the agent. */
#pragma once

#include "python/object.h"

/* Further out than this, they are left out. */
#define MAX_REGIONS 8

/* Both 0 until the program has imported pytop. */
struct py_regions {
    uintptr_t context_type, variable;
};

/* Searches sys.modules. */
struct py_regions py_regions_find(struct py_reader *reader);

/* The context that an asyncio task runs in, or 0. */
uintptr_t py_task_context(struct py_reader *reader, struct py_regions regions, uintptr_t task);

/* The names of the regions in a context, innermost first. Returns their count. */
size_t py_regions_read(struct py_reader *reader, struct py_regions regions, uintptr_t context,
                       uintptr_t names[MAX_REGIONS]);
