/* A notebook's cell is no file. Its frames have a path that ends in its prompt, as
 * "/tmp/ipykernel_71/3025/In [3]", and the agent sends its text. */
#pragma once

#include "base/span.h"

#define CELL_PREFIX "In ["

/* The prompt that a cell's path ends in; NULL for any other path. */
static inline const char *cell_prompt(const char *path)
{
    const char *slash = strrchr(path, '/');
    bool is_cell = slash && strncmp(slash + 1, CELL_PREFIX, strlen(CELL_PREFIX)) == 0 &&
                   span_ends_with(span_of(slash), "]");
    return is_cell ? slash + 1 : NULL;
}
