#include "capture/background.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "capture/collector.h"
#include "capture/daemon.h"
#include "capture/descriptors.h"
#include "capture/keeper.h"

/* Without "pytop": `pkill -9 pytop` must not take the program's terminal away. */
#define KEEPER_TITLE "pty-keeper"

static bool start_collector(struct profile *profile, struct listener *listener, int keeper_fd,
                            pid_t keeper, struct error *error)
{
    pid_t pid = daemon_fork(COLLECTOR_TITLE);
    if (pid == 0) {
        descriptors_keep_only((int[]){listener->fd, keeper_fd}, 2);
        struct collector *collector = collector_new(profile, listener);
        if (keeper_fd >= 0)
            collector_adopt_keeper(collector, keeper_fd, keeper);
        collector_serve(collector);
    }
    if (pid < 0) {
        error_set(error, "cannot start the collector: %m; check `ulimit -u`");
        socket_remove(listener);
    }
    socket_abandon(listener);
    return pid > 0;
}

bool background_collect(struct profile *profile, struct listener *listener, struct error *error)
{
    return start_collector(profile, listener, -1, 0, error);
}

static int await_start(struct channel *keeper, struct error *error)
{
    while (!keeper->ended) {
        poll(&(struct pollfd){.fd = keeper->fd, .events = POLLIN}, 1, -1);
        channel_fill(keeper);
        for (struct record record; channel_next(keeper, &record) == WIRE_OK;) {
            if (record.type == RECORD_RUN)
                return 0;
            if (record.type == RECORD_NOTICE) {
                error_set(error, "%.*s", (int)record.notice.text.size, record.notice.text.data);
                return (int)record.notice.process;
            }
        }
    }
    error_set(error, "the keeper of the program's terminal did not start; use --headless");
    return EXIT_PYTOP_FAILED;
}

int background_launch(const struct program *program, struct profile *profile,
                      struct listener *listener, struct channel *keeper, struct error *error)
{
    int to_launcher[2], to_collector[2];
    pid_t pid = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, to_launcher) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, to_collector) != 0 ||
        (pid = daemon_fork(KEEPER_TITLE)) < 0) {
        error_set(error, "cannot start a process: %m; check `ulimit -u` and `ulimit -n`");
        socket_remove(listener);
        return EXIT_PYTOP_FAILED;
    }
    if (pid == 0)
        keeper_run(
            &(struct keeper_setup){program, listener->path, to_launcher[1], to_collector[1]});
    close(to_launcher[1]);
    close(to_collector[1]);
    channel_open(keeper, to_launcher[0], -1);
    channel_greet(keeper, ROLE_VIEWER);
    int code = await_start(keeper, error);
    if (code)
        socket_remove(listener);
    else if (!start_collector(profile, listener, to_collector[0], pid, error))
        code = EXIT_PYTOP_FAILED;
    close(to_collector[0]);
    return code;
}
