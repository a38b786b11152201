/* The sampler thread's file descriptors, out of the program's sight and reach.
 *
 * The thread has a table of its own. Where the kernel or a sandbox denies that, it keeps its
 * descriptors at high numbers and checks before each use that the program has not replaced them.
 *
 * Context: the sampler thread. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Closed when zeroed. */
struct descriptor {
    bool open;
    int number;
    dev_t device;
    ino_t inode;
};

/* The table starts with copies of those `numbers` that are not -1. */
void descriptors_go_private(const int *numbers, size_t count);

/* Takes over `number`, which may be -1. */
void descriptor_keep(struct descriptor *descriptor, int number);

/* For one that was kept among the program's. */
bool descriptor_is_unchanged(const struct descriptor *descriptor);

/* -1 if it is not open, or no longer the agent's. */
int descriptor_number(struct descriptor *descriptor);

void descriptor_close(struct descriptor *descriptor);
