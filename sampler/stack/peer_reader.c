#include "sampler/stack/peer_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/hash.h"
#include "sampler/shared/shared.h"
#include "sampler/stack/own_reader.h"

static bool fetch(struct peer_reader *peer, uintptr_t page, uint8_t *copy)
{
    if (!agent.avoid_vm_read) {
        bool done = memory_read_by_kernel(agent.shared->control.tid, page, copy, PEER_PAGE);
        if (done || errno == EFAULT)
            return done;
        agent.avoid_vm_read = true;
    }
    int file = descriptor_number(&peer->memory);
    return file >= 0 && pread(file, copy, PEER_PAGE, (off_t)page) == PEER_PAGE;
}

static bool read_peer(struct py_reader *reader, uintptr_t address, void *out, size_t size)
{
    struct peer_reader *peer = (struct peer_reader *)reader;
    for (uint8_t *to = out; size;) {
        size_t offset = address % PEER_PAGE;
        uintptr_t page = address - offset;
        size_t way = hash_word(page) % PEER_PAGES;
        if (!page)
            return false;
        if (peer->pages[way] != page) {
            peer->pages[way] = fetch(peer, page, peer->copies[way]) ? page : 0;
            if (!peer->pages[way])
                return false;
        }
        size_t part = size < PEER_PAGE - offset ? size : PEER_PAGE - offset;
        memcpy(to, peer->copies[way] + offset, part);
        to += part;
        address += part;
        size -= part;
    }
    return true;
}

void peer_reader_open(struct peer_reader *peer)
{
    peer->reader = (struct py_reader){&agent.interpreter.runtime, read_peer};
    descriptor_keep(&peer->memory, open("/proc/thread-self/mem", O_RDONLY | O_CLOEXEC));
}

struct py_reader *peer_reader_begin(struct peer_reader *peer)
{
    memset(peer->pages, 0, sizeof peer->pages);
    return &peer->reader;
}
