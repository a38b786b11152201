/* What decides whether the agent can load into an executable. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct binary {
    unsigned machine, bits;
    bool shared_object;
    /* The dynamic loader's path; empty for a library or a static executable. */
    char loader[PATH_MAX];
};

/* False unless `path` is a whole ELF file. */
bool binary_inspect(const char *path, struct binary *binary);

bool binary_same_architecture(const struct binary *a, const struct binary *b);

/* As `uname -m` has it. */
const char *binary_architecture(const struct binary *binary);
