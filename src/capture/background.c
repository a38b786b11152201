#include "capture/background.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "capture/collector.h"
#include "capture/daemon.h"
#include "capture/descriptors.h"
#include "capture/keeper.h"
#include "capture/pusher.h"
#include "os/control.h"

/* Without "pytop": `pkill -9 pytop` must not take the program's terminal away. */
#define KEEPER_TITLE "pty-keeper"

static _Noreturn void serve(struct collected collected, struct listener *listener, int keeper_fd,
                            pid_t keeper)
{
    os_set_title(COLLECTOR_TITLE);
    descriptors_keep_only((int[]){listener->fd, keeper_fd, pusher_fd(collected.pusher)}, 3);
    struct collector *collector = collector_new(collected.profile, listener);
    collector_set_recorder(collector, collected.recorder);
    collector_set_pusher(collector, collected.pusher);
    if (keeper_fd >= 0)
        collector_adopt_keeper(collector, keeper_fd, keeper);
    collector_serve(collector);
}

bool background_collect(struct collected collected, struct listener *listener, struct error *error)
{
    int started[2] = {-1, -1};
    pid_t pid = pipe2(started, O_CLOEXEC) == 0 ? daemon_fork(COLLECTOR_TITLE) : -1;
    if (pid == 0) {
        socket_inherit(listener);
        close(started[1]);
        serve(collected, listener, -1, 0);
    }
    if (pid < 0) {
        error_set(error, "cannot start the collector: %m; check `ulimit -u` and `ulimit -n`");
        socket_remove(listener);
    }
    /* The collector closes its end once the socket names it, and not this process. */
    close(started[1]);
    (void)!read(started[0], &(char){0}, 1);
    close(started[0]);
    socket_abandon(listener);
    return pid > 0;
}

/* The collector is the keeper's parent, since Yama lets only an ancestor read the program. */
static _Noreturn void start_keeper_and_serve(const struct program *program,
                                             struct collected collected, struct listener *listener,
                                             int launcher_fd)
{
    int ends[2];
    pid_t keeper = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (keeper = daemon_fork(KEEPER_TITLE)) < 0)
        _exit(EXIT_PYTOP_FAILED);
    if (keeper == 0)
        keeper_run(&(struct keeper_setup){program, listener->path, launcher_fd, ends[1]});
    close(launcher_fd);
    close(ends[1]);
    signal(SIGCHLD, SIG_IGN);
    /* It speaks once the program has started, and ends without a word if that fails. */
    char first;
    if (recv(ends[0], &first, 1, MSG_PEEK) != 1)
        _exit(0);
    serve(collected, listener, ends[0], keeper);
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
    error_set(error,
              "the keeper of the program's terminal did not start; check `ulimit -u`, or use "
              "--headless");
    return EXIT_PYTOP_FAILED;
}

int background_launch(const struct program *program, struct collected collected,
                      struct listener *listener, struct channel *keeper, struct error *error)
{
    int ends[2];
    pid_t pid = -1;
    /* With no title yet: setting one overwrites the command line. */
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (pid = daemon_fork(NULL)) < 0) {
        error_set(error, "cannot start a process: %m; check `ulimit -u` and `ulimit -n`");
        socket_remove(listener);
        return EXIT_PYTOP_FAILED;
    }
    if (pid == 0)
        start_keeper_and_serve(program, collected, listener, ends[1]);
    close(ends[1]);
    channel_open(keeper, ends[0], -1);
    channel_greet(keeper, ROLE_VIEWER);
    int code = await_start(keeper, error);
    if (code)
        socket_remove(listener);
    else
        socket_abandon(listener);
    return code;
}
