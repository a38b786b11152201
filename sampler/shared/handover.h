/* Passes the connection and the open files from one sampler thread to the next, which may no longer
 * have the right to open them. In between they wait at high numbers among the program's. A sampler
 * with a table of its own gets them there by posting them to a socket, the receiver. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "sampler/shared/descriptor.h"

#define HANDED_OVER 6

struct handover {
    /* The sampler is being replaced. */
    atomic_bool wanted;
    /* Threads that have stopped it, and may yet need its state. */
    atomic_int pauses;
    /* The sampler has a table of descriptors of its own. */
    atomic_bool is_private;
    /* The process's key in the stream, which marks a packet as the sampler's. */
    uint64_t key;
    struct sockaddr_un address;
    socklen_t address_size;
    struct descriptor waiting[HANDED_OVER];
};

/* Context: the program thread that replaces the sampler. The receiver, or -1; the kernel names it.
 */
int handover_open_receiver(struct handover *handover);
/* Context: the same, once the sampler has ended. What it posted is then waiting. */
void handover_collect(struct handover *handover, int receiver);

/* Context: the sampler thread, as it ends. Sends copies of the waiting descriptors. */
void handover_post(struct handover *handover);
