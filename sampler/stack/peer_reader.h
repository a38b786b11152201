/* Reads the memory of threads that go on running, a page at a time, through the kernel.
 *
 * Context: the sampler thread. */
#pragma once

#include "python/reader.h"
#include "sampler/stream/descriptors.h"

#define PEER_PAGE 4096
#define PEER_PAGES 32

struct peer_reader {
    struct py_reader reader;
    struct descriptor memory;
    uintptr_t pages[PEER_PAGES];
    uint8_t copies[PEER_PAGES][PEER_PAGE];
};

/* Opens /proc/self/mem ahead of need: a process that has changed user no longer may. */
void peer_reader_open(struct peer_reader *peer);

/* Forgets the pages read so far. */
struct py_reader *peer_reader_begin(struct peer_reader *peer);
