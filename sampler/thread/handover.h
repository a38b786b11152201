/* Passes the connection and the open files from one sampler thread to the next, which may no longer
 * have the right to open them. In between they lie at high numbers among the program's.
 *
 * Context: the program thread that replaces the sampler, unless a function says otherwise. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

struct handover {
    /* The sampler is being replaced. Without an address, its descriptors stay where they are. */
    bool wanted;
    struct sockaddr_un address;
    socklen_t address_size;
};

/* False if it was not running. */
bool handover_stop_sampler(void);

/* False, after telling the collector, if no thread can be started. */
bool handover_start_sampler(void);

/* Context: the sampler thread, as it begins: gives it a table with only its own descriptors. */
void handover_receive(void);

/* Context: the sampler thread, as it ends: passes its descriptors on, or closes them. */
void handover_send(void);
