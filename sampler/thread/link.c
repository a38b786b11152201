#include "sampler/thread/link.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "sampler/shared/dial.h"
#include "wire/codec.h"

#define FIRST_PAUSE_NS (50 * NS_PER_MS)
#define LONGEST_PAUSE_NS (5 * NS_PER_S)

bool link_connect(struct link *link, const struct settings *settings, bool is_private,
                  int64_t now_ns)
{
    if (link->socket.open || now_ns < link->retry_ns)
        return false;
    descriptor_keep(&link->socket, dial_collector(settings), is_private);
    link->pause_ns = link->pause_ns ? link->pause_ns * 2 : FIRST_PAUSE_NS;
    if (link->pause_ns > LONGEST_PAUSE_NS)
        link->pause_ns = LONGEST_PAUSE_NS;
    link->retry_ns = now_ns + link->pause_ns;
    if (!link->socket.open)
        return false;
    struct span preamble = wire_preamble();
    memcpy(link->output, preamble.data, preamble.size);
    link->output_size = preamble.size;
    link->input_size = 0;
    link->greeted = false;
    return true;
}

void link_close(struct link *link)
{
    descriptor_close(&link->socket);
    link->output_size = 0;
}

bool link_push(struct link *link)
{
    int socket = descriptor_number(&link->socket);
    if (socket < 0 || !link->output_size)
        return socket >= 0;
    ssize_t sent = send(socket, link->output, link->output_size, MSG_NOSIGNAL);
    if (sent > 0) {
        link->output_size -= sent;
        memmove(link->output, link->output + sent, link->output_size);
    }
    /* A broken connection is closed once what came before the break has been read. */
    return link->output_size == 0;
}

bool link_has_room(struct link *link, size_t size)
{
    if (link->output_size + size + LINK_RESERVE > LINK_BUFFER_SIZE)
        link_push(link);
    return link->socket.open && link->output_size + size + LINK_RESERVE <= LINK_BUFFER_SIZE;
}

bool link_is_keeping_up(const struct link *link)
{
    return link->socket.open && link->output_size < LINK_BUFFER_SIZE / 2;
}

void link_send_reserved(struct link *link, const struct record *record)
{
    link->output_size = wire_write(link->output + link->output_size, record) - link->output;
    assert(link->output_size <= LINK_BUFFER_SIZE);
}

bool link_send(struct link *link, const struct record *record)
{
    bool fits = link_has_room(link, wire_size(record));
    if (fits)
        link_send_reserved(link, record);
    return fits;
}

bool link_await_room(struct link *link, int64_t deadline_ns)
{
    struct pollfd wanted = {.fd = descriptor_number(&link->socket), .events = POLLOUT};
    int64_t left = deadline_ns - clock_now();
    struct timespec timeout = clock_timespec(left);
    return wanted.fd >= 0 && left > 0 && ppoll(&wanted, 1, &timeout, NULL) == 1 &&
           wanted.revents == POLLOUT;
}

bool link_told_to_stop(struct link *link)
{
    int socket = descriptor_number(&link->socket);
    if (socket < 0)
        return false;
    ssize_t size =
        recv(socket, link->input + link->input_size, sizeof link->input - link->input_size, 0);
    if (size <= 0) {
        if (size == 0 || (errno != EAGAIN && errno != EINTR))
            link_close(link);
        return false;
    }
    struct span input = {link->input, link->input_size + size};
    if (!link->greeted && wire_read_preamble(&input) == WIRE_OK) {
        link->greeted = true;
        link->pause_ns = link->retry_ns = 0;
    }
    for (struct record record; link->greeted && wire_read(&input, &record) == WIRE_OK;)
        if (record.type == RECORD_STOP)
            return true;
    memmove(link->input, input.data, input.size);
    link->input_size = input.size;
    return false;
}
