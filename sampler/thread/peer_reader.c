#include "sampler/thread/peer_reader.h"

#include <errno.h>
#include <unistd.h>

#include "os/memory.h"
#include "sampler/shared/kernel_read.h"
#include "sampler/shared/shared.h"

static bool fetch(struct page_reader *cache, uintptr_t page, uint8_t *copy)
{
    struct peer_reader *peer = (struct peer_reader *)cache;
    struct process *process = peer->process;
    if (!process->avoid_vm_read) {
        bool done =
            memory_read_by_kernel(process->shared->control.tid, page, copy, cache->page_size);
        if (done || errno == EFAULT)
            return done;
        process->avoid_vm_read = true;
    }
    int file = descriptor_number(&peer->memory);
    return file >= 0 &&
           pread(file, copy, cache->page_size, (off_t)page) == (ssize_t)cache->page_size;
}

void peer_reader_open(struct peer_reader *peer, struct process *process)
{
    peer->process = process;
    page_reader_open(&peer->cache, &process->interpreter.runtime, fetch);
    descriptor_keep(&peer->memory, os_memory_open(OS_THIS_THREAD),
                    process->shared->handover.is_private);
}

struct py_reader *peer_reader_begin(struct peer_reader *peer)
{
    return page_reader_begin(&peer->cache);
}
