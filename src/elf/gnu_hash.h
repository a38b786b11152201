/* Looks a name up in the GNU hash table of a 64-bit module, wherever that lies: in a file, in this
 * process or in another.
 *
 * Context: anywhere. The table may be damaged. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct gnu_hash_search {
    const char *name;
    /* The table's place, as `read` takes it. */
    uint64_t table;
    bool (*read)(void *context, uint64_t place, uint32_t *word);
    /* Gets the index of each symbol that has the name's hash. True ends the search. */
    bool (*accept)(void *context, const char *name, uint32_t index);
    void *context;
};

/* Whether a symbol was accepted. */
bool gnu_hash_find(const struct gnu_hash_search *search);
