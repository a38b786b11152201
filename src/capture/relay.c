#include "capture/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/descriptors.h"
#include "capture/imitate.h"
#include "os/control.h"

/* Without "pytop", so that `pkill pytop` does not look like a signal for the group. */
#define WITNESS_TITLE "signal-witness"
/* systemd signals a unit's processes one after another. */
#define SENDER_DELAY_US 5000
#define WITNESS_TIMEOUT_MS 1000

/* How often each signal came. Only real-time signals queue. */
struct tally {
    int counts[NSIG];
};

static bool tally_pending(int fd, struct tally *tally)
{
    bool any = false;
    for (int number; (number = os_signals_next(fd)); any = true)
        tally->counts[number]++;
    return any;
}

static _Noreturn void run_witness(int signals, int link)
{
    os_set_title(WITNESS_TITLE);
    descriptors_keep_only((int[]){signals, link}, 2);
    for (char question; read(link, &question, 1) == 1;) {
        struct tally seen = {0};
        tally_pending(signals, &seen);
        send(link, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

void relay_open(struct relay *relay)
{
    sigset_t all;
    sigfillset(&all);
    *relay = (struct relay){.fd = os_signals_take(-1, &all), .witness_fd = -1, .witness = -1};
}

void relay_start_witness(struct relay *relay)
{
    int link[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, link) != 0)
        return;
    relay->witness = fork();
    if (relay->witness == 0)
        run_witness(relay->fd, link[1]);
    close(link[1]);
    relay->witness_fd = link[0];
}

static void ask_witness(const struct relay *relay, struct tally *seen)
{
    struct pollfd answer = {.fd = relay->witness_fd, .events = POLLIN};
    struct tally late;
    while (recv(answer.fd, &late, sizeof late, MSG_DONTWAIT) > 0)
        continue;
    if (send(answer.fd, "?", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1 &&
        poll(&answer, 1, WITNESS_TIMEOUT_MS) == 1)
        recv(answer.fd, seen, sizeof *seen, MSG_DONTWAIT);
}

static bool is_job_control_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static void forward(struct relay *relay, pid_t program)
{
    struct tally received = {0}, seen = {0};
    if (!tally_pending(relay->fd, &received))
        return;
    /* Until the witness has been asked about all that pytop has received. */
    int rounds = 0;
    do {
        struct tally answer = {0};
        usleep(SENDER_DELAY_US);
        ask_witness(relay, &answer);
        for (int number = 1; number < NSIG; number++)
            seen.counts[number] += answer.counts[number];
    } while (++rounds < 8 && tally_pending(relay->fd, &received));

    bool same_group = getpgid(program) == getpgrp();
    for (int number = 1; number < NSIG; number++) {
        int count = received.counts[number];
        if (count && (is_job_control_stop(number) || number == SIGCONT))
            relay->stop_requested = number != SIGCONT;
        if (same_group && seen.counts[number])
            count = number < SIGRTMIN ? 0 : count - seen.counts[number];
        for (; count > 0; count--)
            kill(program, number);
    }
}

static bool has_terminal(void)
{
    int fd = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd >= 0 && close(fd) == 0;
}

bool relay_step(struct relay *relay, pid_t program, int *wait_status)
{
    forward(relay, program);
    /* Any child: as a container's first process, pytop inherits the orphans. */
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (pid == relay->witness && !WIFSTOPPED(status))
            relay->witness = -1;
        if (pid != program)
            continue;
        if (!WIFSTOPPED(status)) {
            *wait_status = status;
            return true;
        }
        /* Whoever stops the program by its pid will continue it alone, so that is not followed. */
        if (relay->stop_requested || (is_job_control_stop(WSTOPSIG(status)) && has_terminal())) {
            relay->stop_requested = false;
            imitate_signal(WSTOPSIG(status));
        }
    }
    return false;
}

void relay_close(struct relay *relay)
{
    if (relay->witness > 0) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
    }
    close(relay->witness_fd);
    close(relay->fd);
}
