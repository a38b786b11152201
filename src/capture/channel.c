#include "capture/channel.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"

#define READ_SIZE ((size_t)64 << 10)

void channel_watch(int poller, int fd)
{
    epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}});
}

void channel_defer_ticks(int timer, int64_t delay_ns)
{
    struct itimerspec setting = {clock_timespec(CHANNEL_TICK_NS), clock_timespec(delay_ns)};
    timerfd_settime(timer, 0, &setting, NULL);
}

int channel_watch_ticks(int poller)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    channel_defer_ticks(timer, CHANNEL_TICK_NS);
    channel_watch(poller, timer);
    return timer;
}

bool channel_take_tick(int timer)
{
    uint64_t count;
    return read(timer, &count, sizeof count) > 0;
}

void channel_open(struct channel *channel, int fd, int poller)
{
    *channel = (struct channel){.fd = fd, .poller = poller};
    if (poller >= 0)
        channel_watch(poller, fd);
}

void channel_close(struct channel *channel)
{
    if (channel->fd >= 0) {
        if (channel->poller >= 0)
            epoll_ctl(channel->poller, EPOLL_CTL_DEL, channel->fd, NULL);
        close(channel->fd);
    }
    buffer_free(&channel->input);
    buffer_free(&channel->output);
    *channel = (struct channel){.fd = -1, .poller = -1, .ended = true};
}

void channel_greet(struct channel *channel, enum role role)
{
    struct utsname system = {0};
    uname(&system);
    buffer_append(&channel->output, wire_preamble());
    channel_send(channel, &(struct record){.type = RECORD_HELLO,
                                           .hello = {.role = role,
                                                     .clock_ns = clock_now(),
                                                     .unix_ns = clock_read(CLOCK_REALTIME),
                                                     .host = span_of(system.nodename)}});
}

void channel_send(struct channel *channel, const struct record *record)
{
    if (channel->fd < 0)
        return;
    size_t size = wire_size(record);
    wire_write(buffer_reserve(&channel->output, size), record);
    buffer_commit(&channel->output, size);
}

void channel_control(struct channel *channel, struct record_control control)
{
    channel_send(channel, &(struct record){.type = RECORD_CONTROL, .control = control});
}

bool channel_flush(struct channel *channel)
{
    struct span queued = buffer_span(&channel->output);
    if (queued.size) {
        ssize_t sent = send(channel->fd, queued.data, queued.size, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0)
            buffer_consume(&channel->output, sent);
        else if (errno != EAGAIN && errno != EINTR)
            buffer_consume(&channel->output, queued.size);
    }
    bool left = buffer_span(&channel->output).size > 0;
    if (channel->poller >= 0 && left != channel->awaits_room) {
        struct epoll_event event = {EPOLLIN | (left ? EPOLLOUT : 0), {.fd = channel->fd}};
        epoll_ctl(channel->poller, EPOLL_CTL_MOD, channel->fd, &event);
        channel->awaits_room = left;
    }
    return !left;
}

size_t channel_fill(struct channel *channel)
{
    if (channel->ended)
        return 0;
    uint8_t bytes[READ_SIZE];
    ssize_t size = recv(channel->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (size <= 0) {
        channel->ended = size == 0 || (errno != EAGAIN && errno != EINTR);
        return 0;
    }
    buffer_append(&channel->input, (struct span){bytes, size});
    return size;
}

enum wire_result channel_next(struct channel *channel, struct record *record)
{
    struct span queued = buffer_span(&channel->input), rest = queued;
    enum wire_result result = channel->has_preamble ? WIRE_OK : wire_read_preamble(&rest);
    if (result == WIRE_OK) {
        channel->has_preamble = true;
        result = wire_read(&rest, record);
    }
    buffer_consume(&channel->input, queued.size - rest.size);
    return result;
}

const char *channel_problem(enum wire_result result)
{
    return result == WIRE_FOREIGN         ? "it does not speak pytop's protocol"
           : result == WIRE_NEWER_VERSION ? "its stream is from a newer pytop"
           : result == WIRE_TOO_LARGE     ? "its stream has a record that is too large"
                                          : "its stream is damaged";
}
