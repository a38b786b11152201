/* A file descriptor of the agent's, out of the program's sight and reach.
 *
 * It is private when it lies in the sampler thread's own table. Otherwise it is kept at a high
 * number, and checked before each use in case the program has replaced it.
 *
 * Context: the sampler thread, or the program thread that is replacing it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Closed when zeroed. */
struct descriptor {
    bool open, is_private;
    int number;
    dev_t device;
    ino_t inode;
};

/* The process's limit on descriptors, or `most` if that is lower. */
int descriptor_limit(int most);

/* Takes over `number`, which may be -1. */
void descriptor_keep(struct descriptor *descriptor, int number, bool is_private);

/* For one that was kept among the program's. */
bool descriptor_is_unchanged(const struct descriptor *descriptor);

/* -1 if it is not open, or no longer the agent's. */
int descriptor_number(struct descriptor *descriptor);

void descriptor_close(struct descriptor *descriptor);
