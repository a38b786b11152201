#include "os/calls.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/number.h"
#include "os/linux/parse.h"
#include "os/linux/peers.h"
#include "os/linux/procfs.h"

#define MAX_DESCRIPTORS 256
#define MAX_NAMED 3
#define FUTEX_TIMEOUT_ARGUMENT 3
#define EPOLL_PWAIT2 441

struct descriptors {
    int first[MAX_DESCRIPTORS];
    size_t count;
};

bool os_thread_call(pid_t pid, pid_t tid, struct os_call *call)
{
    char text[256];
    if (!proc_read(pid, tid, "syscall", text, sizeof text))
        return false;
    *call = (struct os_call){.wait = parse_syscall(text), .number = UINT64_MAX};
    if (!call->wait.stack_pointer)
        return true;
    const char *rest = text;
    call->number = parse_number(&rest, 10);
    for (size_t i = 0; i < OS_CALL_ARGUMENTS; i++)
        call->arguments[i] = parse_number(&rest, 16);
    parse_number(&rest, 16);
    call->program_counter = parse_number(&rest, 16);
    call->has_timeout = call->wait.lock && call->arguments[FUTEX_TIMEOUT_ARGUMENT];
    return true;
}

bool os_process_is_stopped(pid_t pid)
{
    char text[512];
    struct stat_fields fields;
    proc_read(pid, 0, "stat", text, sizeof text);
    return parse_stat(text, &fields) && (*fields.at[STAT_STATE] | ' ') == 't';
}

static void add(struct descriptors *list, int fd)
{
    if (fd >= 0 && list->count++ < MAX_DESCRIPTORS)
        list->first[list->count - 1] = fd;
}

/* Returns how many bytes it read. */
static size_t read_argument(const struct os_peers *peers, uint64_t address, void *out, size_t size)
{
    return (size_t)number_max(pread(peers->memory, out, size, (off_t)address), 0);
}

static void add_polled(struct descriptors *list, const struct os_peers *peers,
                       const uint64_t *given)
{
    struct pollfd polled[MAX_DESCRIPTORS];
    size_t count = (uint32_t)given[1];
    size_t size = (size_t)number_min((int64_t)count, MAX_DESCRIPTORS) * sizeof *polled;
    size_t got = read_argument(peers, given[0], polled, size) / sizeof *polled;
    for (size_t i = 0; i < got; i++)
        add(list, polled[i].fd);
    list->count += list->count == MAX_DESCRIPTORS ? count - got : 0;
}

static void add_selected(struct descriptors *list, const struct os_peers *peers,
                         const uint64_t *given)
{
    fd_set sets[2] = {0};
    int limit = (int)number_within((int)given[0], 0, FD_SETSIZE);
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        read_argument(peers, given[1 + i], &sets[i], (size_t)(limit + 7) / 8);
    for (int fd = 0; fd < limit; fd++)
        if (FD_ISSET(fd, &sets[0]) || FD_ISSET(fd, &sets[1]))
            add(list, fd);
}

static void see_watched(void *list, const char *line)
{
    if (strncmp(line, "tfd:", strlen("tfd:")) == 0)
        add(list, (int)strtol(line + strlen("tfd:"), NULL, 10));
}

static void add_watched(struct descriptors *list, const struct os_peers *peers, int poller)
{
    char name[OS_PATH_SIZE / 2];
    snprintf(name, sizeof name, "fdinfo/%d", poller);
    proc_each_piece(proc_open(peers->tid, 0, name), '\n', see_watched, list);
}

/* Peers first, and last what an event loop uses to wake itself. */
static int rank_of(const char *text)
{
    static const char *const starts[] = {"tcp ", "unix ", "udp ", "a pipe to",
                                         "file", "a c",   "a d"};
    int rank = 0;
    while (rank < (int)COUNT_OF(starts) && strncmp(text, starts[rank], strlen(starts[rank])) != 0)
        rank++;
    return rank;
}

static int compare_texts(const void *left, const void *right)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    return NUMBER_ORDER(rank_of(a), rank_of(b)) ?: strcmp(a, b);
}

static char *describe_any(struct os_peers *peers, const struct descriptors *list)
{
    char *texts[MAX_DESCRIPTORS];
    size_t count = (size_t)number_min((int64_t)list->count, MAX_DESCRIPTORS);
    for (size_t i = 0; i < count; i++)
        texts[i] = peers_of_descriptor(peers, list->first[i]);
    qsort(texts, count, sizeof *texts, compare_texts);
    char *words = alloc_format("%s", count ? texts[0] : "I/O"), *longer;
    size_t covered = count > 0;
    for (size_t named = 1; covered < count; covered++) {
        if (strcmp(texts[covered], texts[covered - 1]) == 0)
            continue;
        if (named++ == MAX_NAMED)
            break;
        longer = alloc_format("%s or %s", words, texts[covered]);
        free(words);
        words = longer;
    }
    for (size_t i = 0; i < count; i++)
        free(texts[i]);
    if (covered == list->count)
        return words;
    longer = alloc_format("%s or %zu more", words, list->count - covered);
    free(words);
    return longer;
}

static char *describe_child(const struct os_peers *peers, pid_t child)
{
    return child <= 0                          ? alloc_format("any child")
           : os_process_shares_ids(peers->pid) ? peers_name_child(child)
                                               : alloc_format("child %d of its container", child);
}

static char *describe_opening(const struct os_peers *peers, uint64_t address)
{
    char path[PATH_MAX] = {0};
    read_argument(peers, address, path, sizeof path - 1);
    return alloc_format("file %s to open", path);
}

static char *describe_file_lock(struct os_peers *peers, int fd)
{
    char *file = peers_of_descriptor(peers, fd), *words = alloc_format("a lock on %s", file);
    free(file);
    return words;
}

static bool is_among(uint64_t number, const long *numbers)
{
    while (*numbers >= 0 && (uint64_t)*numbers != number)
        numbers++;
    return *numbers >= 0;
}

#define IS_AMONG(number, ...) is_among(number, (const long[]){__VA_ARGS__, -1})
#ifdef SYS_poll
#define POLLS SYS_poll, SYS_ppoll
#define SELECTS SYS_select, SYS_pselect6
#define EPOLLS SYS_epoll_wait, SYS_epoll_pwait, EPOLL_PWAIT2
#define PAUSES SYS_pause, SYS_rt_sigsuspend, SYS_rt_sigtimedwait
#else
#define POLLS SYS_ppoll
#define SELECTS SYS_pselect6
#define EPOLLS SYS_epoll_pwait, EPOLL_PWAIT2
#define PAUSES SYS_rt_sigsuspend, SYS_rt_sigtimedwait
#endif

char *os_call_describe(struct os_peers *peers, const struct os_call *call)
{
    const uint64_t *given = call->arguments, number = call->number;
    struct descriptors list = {.count = 0};
    if (call->wait.state == THREAD_WAIT_SLEEP)
        return alloc_format(IS_AMONG(number, PAUSES) ? "a signal" : "a sleep to end");
    if (IS_AMONG(number, SYS_flock, SYS_fcntl))
        return describe_file_lock(peers, (int)given[0]);
    if (call->wait.state != THREAD_WAIT_IO)
        return NULL;
    if (number == SYS_wait4)
        return describe_child(peers, (pid_t)given[0]);
    if (number == SYS_waitid)
        return describe_child(peers, given[0] == P_PID ? (pid_t)given[1] : 0);
    if (number == SYS_openat)
        return describe_opening(peers, given[1]);
    /* Of the calls that are restarted after a stop, only poll waits for I/O. */
    if (IS_AMONG(number, POLLS, SYS_restart_syscall))
        add_polled(&list, peers, given);
    else if (IS_AMONG(number, SELECTS))
        add_selected(&list, peers, given);
    else if (IS_AMONG(number, EPOLLS))
        add_watched(&list, peers, (int)given[0]);
    else if (IS_AMONG(number, SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64,
                      SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_sendto, SYS_sendmsg,
                      SYS_sendmmsg, SYS_sendfile, SYS_accept, SYS_accept4, SYS_connect, SYS_fsync,
                      SYS_fdatasync, SYS_ioctl, SYS_getdents64))
        add(&list, (int)given[0]);
    return describe_any(peers, &list);
}
