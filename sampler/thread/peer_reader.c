#include "sampler/thread/peer_reader.h"

#include <errno.h>
#include <unistd.h>

#include "os/memory.h"
#include "sampler/program/stack/own_reader.h"
#include "sampler/shared/shared.h"

static bool fetch(struct page_reader *cache, uintptr_t page, uint8_t *copy)
{
    if (!agent.avoid_vm_read) {
        bool done = memory_read_by_kernel(agent.shared->control.tid, page, copy, cache->page_size);
        if (done || errno == EFAULT)
            return done;
        agent.avoid_vm_read = true;
    }
    int file = descriptor_number(&((struct peer_reader *)cache)->memory);
    return file >= 0 &&
           pread(file, copy, cache->page_size, (off_t)page) == (ssize_t)cache->page_size;
}

void peer_reader_open(struct peer_reader *peer)
{
    page_reader_open(&peer->cache, &agent.interpreter.runtime, fetch);
    descriptor_keep(&peer->memory, os_memory_open(OS_THIS_THREAD));
}

struct py_reader *peer_reader_begin(struct peer_reader *peer)
{
    return page_reader_begin(&peer->cache);
}
