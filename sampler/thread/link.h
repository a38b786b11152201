/* The connection to the collector. Closed when zeroed.
 *
 * Context: the sampler thread. Records wait in a buffer; one that finds no room is refused, and
 * its sender keeps what it had to say. */
#pragma once

#include "sampler/shared/descriptor.h"
#include "sampler/shared/settings.h"
#include "wire/record.h"

/* An agent's stream has one process. */
#define OWN_PROCESS 1

#define LINK_BUFFER_SIZE ((size_t)512 << 10)
/* Kept back for a record that cannot be taken back once it is made. */
#define LINK_RESERVE ((size_t)32 << 10)

struct link {
    struct descriptor socket;
    int64_t retry_ns, pause_ns;
    uint8_t output[LINK_BUFFER_SIZE], input[1024];
    size_t output_size, input_size;
    bool greeted;
};

/* True if it has just connected, when the preamble is on its way. Backs off after a failure. */
bool link_connect(struct link *link, const struct settings *settings, bool is_private,
                  int64_t now_ns);
void link_close(struct link *link);

bool link_has_room(struct link *link, size_t size);
bool link_is_keeping_up(const struct link *link);
bool link_send(struct link *link, const struct record *record);

/* For up to LINK_RESERVE bytes, after link_has_room has said yes. */
void link_send_reserved(struct link *link, const struct record *record);

/* Writes what the socket takes; true if that was everything. */
bool link_push(struct link *link);

/* False if the socket takes nothing more by the deadline. */
bool link_await_room(struct link *link, int64_t deadline_ns);

/* True if the collector has said to stop. */
bool link_told_to_stop(struct link *link);
