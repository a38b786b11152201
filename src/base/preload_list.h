/* The value of LD_PRELOAD, split as the loader splits it.
 *
 * Context: anywhere. */
#pragma once

#include "base/span.h"

#define AGENT_FILE_NAME "libpytop.so"
#define PRELOAD_SEPARATORS " :"

/* The next entry, which is empty at the end of the list. */
static inline struct span preload_list_next(const char **list)
{
    const char *start = *list + strspn(*list, PRELOAD_SEPARATORS);
    *list = start + strcspn(start, PRELOAD_SEPARATORS);
    return (struct span){(const uint8_t *)start, (size_t)(*list - start)};
}

static inline bool preload_list_is_agent(struct span entry)
{
    const uint8_t *slash = memrchr(entry.data, '/', entry.size);
    size_t skipped = slash ? (size_t)(slash + 1 - entry.data) : 0;
    return span_equal((struct span){entry.data + skipped, entry.size - skipped},
                      span_of(AGENT_FILE_NAME));
}

/* The first copy of the agent, or an empty entry. */
static inline struct span preload_list_agent(const char *list)
{
    struct span entry;
    while ((entry = preload_list_next(&list)).size && !preload_list_is_agent(entry))
        continue;
    return entry;
}

/* Writes the user's own entries, which take no more room than `list` does. */
static inline void preload_list_others(const char *list, char *out)
{
    char *end = out;
    for (struct span entry; (entry = preload_list_next(&list)).size;) {
        if (preload_list_is_agent(entry))
            continue;
        if (end != out)
            *end++ = ':';
        end = mempcpy(end, entry.data, entry.size);
    }
    *end = '\0';
}
