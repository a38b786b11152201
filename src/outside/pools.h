/* The pools of pymalloc in another process, in which small objects lie by size. Empty when zeroed.
 */
#pragma once

#include "remote/remote.h"

struct pools {
    /* The interpreter's variables that pointed to its table of arenas. One always does; the others
     * only happened to point to its first entry. */
    uintptr_t variables[8];
    /* An object that never goes, by whose pool the table is known. */
    uintptr_t landmark;
};

/* False unless the process uses pymalloc, with no debug hooks. It reads all the interpreter's data.
 */
bool pools_find(struct pools *pools, struct remote *remote);

/* The block may be free, and then its first word is the allocator's. */
typedef void pools_visitor(void *context, uintptr_t block, uintptr_t first_word);

/* Visits every block of these sizes. False if the table of arenas was not there. */
bool pools_visit(const struct pools *pools, struct remote *remote, size_t least, size_t most,
                 pools_visitor *visit, void *context);
