/* Reads the memory of threads that go on running, a page at a time, through the kernel.
 *
 * Context: the sampler thread. */
#pragma once

#include "python/page_reader.h"
#include "sampler/shared/descriptor.h"
#include "sampler/shared/process.h"

struct peer_reader {
    struct page_reader cache;
    struct process *process;
    struct descriptor memory;
};

/* Opens /proc/self/mem ahead of need: a process that has changed user no longer may. */
void peer_reader_open(struct peer_reader *peer, struct process *process);

/* Forgets the pages read so far. */
struct py_reader *peer_reader_begin(struct peer_reader *peer);
