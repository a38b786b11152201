#include "capture/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/channel.h"
#include "capture/descriptors.h"
#include "os/control.h"
#include "profile/model/bounds.h"

#define READ_SIZE ((size_t)64 << 10)
/* A chatty program would otherwise wake the collector for every line. */
#define BATCH_NS (25 * NS_PER_MS)
#define TYPED_MAX_SIZE ((size_t)1 << 20)
/* How long the program has to obey each signal of `endings`. */
#define PATIENCE_NS (5 * NS_PER_S)
#define FLUSH_TIMEOUT_NS (10 * NS_PER_S)

static const int endings[] = {SIGINT, SIGTERM, SIGKILL};

struct keeper {
    /* `slave` is held while the program runs, so that the pty outlives its closing of stdio. */
    int master, slave, signals;
    struct channel launcher, collector;
    struct record_run run;
    struct buffer printed, typed;
    int64_t next_batch_ns;
    size_t endings_sent;
    /* When to send the next ending, or else to give up on the last records; 0 for never. */
    int64_t deadline_ns;
};

static bool open_terminal(struct keeper *keeper)
{
    struct termios modes;
    struct winsize size;
    bool has_modes = tcgetattr(STDOUT_FILENO, &modes) == 0;
    bool has_size = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
    return openpty(&keeper->master, &keeper->slave, NULL, has_modes ? &modes : NULL,
                   has_size ? &size : NULL) == 0 &&
           fcntl(keeper->master, F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(keeper->slave, F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(keeper->master, F_SETFL, O_NONBLOCK) == 0 &&
           ioctl(keeper->slave, TIOCSCTTY, 0) == 0;
}

static int start(struct keeper *keeper, const struct keeper_setup *setup, struct error *error)
{
    if (!open_terminal(keeper)) {
        error_set(error, "cannot open a terminal for the program: %m; use --headless");
        return EXIT_PYTOP_FAILED;
    }
    pid_t pid = 0;
    keeper->run.start_ns = clock_now();
    keeper->run.command = buffer_span(&setup->program->words);
    int code = program_start(setup->program, setup->socket, keeper->slave, &pid, error);
    keeper->run.pid = pid;
    return code;
}

/* False when there was nothing to read. */
static bool read_output(struct keeper *keeper)
{
    if (keeper->master < 0)
        return false;
    ssize_t size = read(keeper->master, buffer_reserve(&keeper->printed, READ_SIZE), READ_SIZE);
    if (size < 0 && errno == EIO && keeper->run.end_ns) {
        close(keeper->master);
        keeper->master = -1;
        keeper->deadline_ns = clock_now() + FLUSH_TIMEOUT_NS;
    }
    if (size <= 0)
        return false;
    buffer_commit(&keeper->printed, size);
    size_t held = buffer_span(&keeper->printed).size;
    if (held > PROFILE_MAX_OUTPUT)
        buffer_consume(&keeper->printed, held - PROFILE_MAX_OUTPUT);
    return true;
}

static void pass_output(struct keeper *keeper, bool urgent)
{
    struct channel *reader = keeper->collector.fd >= 0 ? &keeper->collector : &keeper->launcher;
    struct span bytes = buffer_span(&keeper->printed);
    bool is_due = bytes.size >= READ_SIZE || clock_now() >= keeper->next_batch_ns;
    if (bytes.size && (urgent || (is_due && channel_flush(reader)))) {
        keeper->next_batch_ns = clock_now() + BATCH_NS;
        channel_send(reader,
                     &(struct record){.type = RECORD_OUTPUT, .output = {clock_now(), bytes}});
        buffer_consume(&keeper->printed, bytes.size);
    }
}

static void report_run(struct keeper *keeper)
{
    struct record record = {.type = RECORD_RUN, .run = keeper->run};
    channel_send(&keeper->collector, &record);
    channel_flush(&keeper->collector);
    channel_send(&keeper->launcher, &record);
    channel_flush(&keeper->launcher);
}

static void reap(struct keeper *keeper)
{
    while (os_signals_next(keeper->signals))
        continue;
    int status;
    pid_t pid = (pid_t)keeper->run.pid;
    if (keeper->run.end_ns || waitpid(pid, &status, WNOHANG | WUNTRACED) != pid)
        return;
    if (WIFSTOPPED(status)) {
        /* There is no shell here to come back to after a Ctrl-Z. */
        if (WSTOPSIG(status) == SIGTSTP)
            kill(-pid, SIGCONT);
        return;
    }
    for (int reads = 0; reads < 64 && read_output(keeper); reads++)
        continue;
    pass_output(keeper, true);
    keeper->run.end_ns = clock_now();
    keeper->run.wait_status = status;
    keeper->deadline_ns = 0;
    report_run(keeper);
    /* The foreground job gets SIGHUP when the keeper exits, and what the program left must not. */
    tcsetpgrp(keeper->slave, getpgrp());
    close(keeper->slave);
}

static void send_next_ending(struct keeper *keeper)
{
    if (keeper->run.end_ns || keeper->endings_sent == COUNT_OF(endings))
        return;
    pid_t pid = (pid_t)keeper->run.pid, target = getpgid(pid) == pid ? -pid : pid;
    kill(target, endings[keeper->endings_sent++]);
    siginfo_t stop = {0};
    if (waitid(P_PID, pid, &stop, WEXITED | WNOHANG | WNOWAIT) == 0 && !stop.si_pid)
        kill(target, SIGCONT);
    keeper->deadline_ns = keeper->endings_sent < COUNT_OF(endings) ? clock_now() + PATIENCE_NS : 0;
}

static void obey(struct keeper *keeper, const struct record_control *control)
{
    if (control->kind == CONTROL_TYPE && buffer_span(&keeper->typed).size < TYPED_MAX_SIZE)
        buffer_append(&keeper->typed, control->bytes);
    else if (control->kind == CONTROL_RESIZE)
        ioctl(keeper->master, TIOCSWINSZ,
              &(struct winsize){.ws_row = control->value, .ws_col = control->extra});
    else if (control->kind == CONTROL_SIGNAL && !keeper->run.end_ns)
        kill((pid_t)keeper->run.pid, (int)control->value);
    else if (control->kind == CONTROL_END_PROGRAM)
        send_next_ending(keeper);
}

static void read_controls(struct keeper *keeper, struct channel *channel)
{
    channel_fill(channel);
    for (struct record record; channel_next(channel, &record) == WIRE_OK;)
        if (record.type == RECORD_CONTROL)
            obey(keeper, &record.control);
    if (channel->ended)
        channel_close(channel);
}

static void write_typed(struct keeper *keeper)
{
    struct span bytes = buffer_span(&keeper->typed);
    ssize_t written = bytes.size ? write(keeper->master, bytes.data, bytes.size) : 0;
    buffer_consume(&keeper->typed, written >= 0      ? (size_t)written
                                   : errno == EAGAIN ? 0
                                                     : bytes.size);
}

static short events_for(const struct buffer *queue)
{
    return buffer_span(queue).size ? POLLIN | POLLOUT : POLLIN;
}

/* False when its work is done. */
static bool step(struct keeper *keeper)
{
    pass_output(keeper, keeper->master < 0);
    bool all_sent = channel_flush(&keeper->collector);
    all_sent &= channel_flush(&keeper->launcher);
    int64_t left_ns = keeper->deadline_ns - clock_now();
    if (keeper->master < 0 && (all_sent || left_ns <= 0))
        return false;
    if (keeper->deadline_ns && left_ns <= 0) {
        send_next_ending(keeper);
        return true;
    }
    int timeout_ms = keeper->deadline_ns ? (int)(left_ns / NS_PER_MS) + 1 : -1;
    if (all_sent && buffer_span(&keeper->printed).size)
        timeout_ms = BATCH_NS / NS_PER_MS;
    struct pollfd waits[] = {
        {.fd = keeper->master, .events = events_for(&keeper->typed)},
        {.fd = keeper->signals, .events = POLLIN},
        {.fd = keeper->launcher.fd, .events = events_for(&keeper->launcher.output)},
        {.fd = keeper->collector.fd, .events = events_for(&keeper->collector.output)},
    };
    poll(waits, COUNT_OF(waits), timeout_ms);
    if (waits[0].revents)
        read_output(keeper);
    if (waits[1].revents)
        reap(keeper);
    if (waits[2].revents)
        read_controls(keeper, &keeper->launcher);
    if (waits[3].revents)
        read_controls(keeper, &keeper->collector);
    write_typed(keeper);
    return true;
}

void keeper_run(const struct keeper_setup *setup)
{
    struct keeper keeper = {0};
    channel_open(&keeper.launcher, setup->launcher_fd, -1);
    channel_open(&keeper.collector, setup->collector_fd, -1);
    channel_greet(&keeper.launcher, ROLE_KEEPER);
    channel_greet(&keeper.collector, ROLE_KEEPER);
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    keeper.signals = os_signals_take(-1, &children);

    struct error error;
    int code = start(&keeper, setup, &error);
    if (code) {
        struct record_notice notice = {code, NOTICE_ERROR, span_of(error.message)};
        channel_send(&keeper.launcher, &(struct record){.type = RECORD_NOTICE, .notice = notice});
        channel_flush(&keeper.launcher);
        _exit(code);
    }
    int own[] = {keeper.master, keeper.slave, keeper.signals, keeper.launcher.fd,
                 keeper.collector.fd};
    descriptors_keep_only(own, COUNT_OF(own));
    (void)!chdir("/");
    report_run(&keeper);
    while (step(&keeper))
        continue;
    _exit(0);
}
