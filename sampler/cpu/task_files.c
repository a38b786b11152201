#include "sampler/cpu/task_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sampler/hooks/real.h"
#include "sampler/shared/shared.h"

#define SYSCALL_ARGUMENTS 6

/* Not strtoull, which follows the program's locale and needs a newer glibc in new builds. */
uint64_t task_parse(const char **text, unsigned base)
{
    const char *at = *text + strspn(*text, " ");
    if (at[0] == '0' && at[1] == 'x')
        at += 2;
    uint64_t value = 0;
    for (;; at++) {
        unsigned digit = *at >= 'a' ? *at - 'a' + 10u : *at <= '9' ? *at - (unsigned)'0' : base;
        if (digit >= base)
            break;
        value = value * base + digit;
    }
    *text = at;
    return value;
}

int task_file_open(pid_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static size_t read_text(int file, char *text, size_t capacity)
{
    ssize_t size = file < 0 ? 0 : pread(file, text, capacity - 1, 0);
    size = size < 0 ? 0 : size;
    text[size] = '\0';
    return size;
}

size_t task_file_read(pid_t tid, const char *name, char *text, size_t capacity)
{
    int file = task_file_open(tid, name);
    size_t size = read_text(file, text, capacity);
    if (file >= 0)
        close(file);
    return size;
}

static enum thread_state kind_of_call(uint64_t number, const uint64_t arguments[])
{
    switch (number) {
    case SYS_futex:
        return range_holds(agent.interpreter.state, arguments[0]) ? THREAD_WAIT_GIL
                                                                  : THREAD_WAIT_LOCK;
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_semtimedop:
        return THREAD_WAIT_LOCK;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return (int)arguments[0] ? THREAD_WAIT_IO : THREAD_WAIT_SLEEP;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return (int)arguments[1] ? THREAD_WAIT_IO : THREAD_WAIT_SLEEP;
#ifdef SYS_pause
    case SYS_pause:
#endif
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return THREAD_WAIT_SLEEP;
    default:
        return THREAD_WAIT_IO;
    }
}

/* Coarser, but open to a process that has changed user. */
static enum thread_state kind_of_kernel_function(pid_t tid)
{
    char text[512];
    const char *after_name =
        task_file_read(tid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (after_name && after_name[2] == 'R')
        return THREAD_RUNNING;
    task_file_read(tid, "wchan", text, sizeof text);
    return strstr(text, "futex")       ? THREAD_WAIT_LOCK
           : strstr(text, "nanosleep") ? THREAD_WAIT_SLEEP
                                       : THREAD_WAIT_IO;
}

struct task_wait task_wait_of(pid_t tid, int opened)
{
    char text[256];
    if (!read_text(opened, text, sizeof text) && !task_file_read(tid, "syscall", text, sizeof text))
        return (struct task_wait){kind_of_kernel_function(tid), 0};
    if (text[0] == 'r')
        return (struct task_wait){THREAD_RUNNING, 0};
    /* "-1": blocked outside a system call, as on a page that is being read in. */
    if (text[0] == '-')
        return (struct task_wait){THREAD_WAIT_IO, 0};
    const char *at = text;
    uint64_t number = task_parse(&at, 10), arguments[SYSCALL_ARGUMENTS];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = task_parse(&at, 16);
    return (struct task_wait){kind_of_call(number, arguments), task_parse(&at, 16)};
}

static int64_t second_number(pid_t tid, const char *name)
{
    char text[128];
    const char *at = text;
    if (!task_file_read(tid, name, text, sizeof text))
        return -1;
    task_parse(&at, 10);
    return (int64_t)task_parse(&at, 10);
}

int64_t task_run_delay(pid_t tid)
{
    return second_number(tid, "schedstat");
}

int64_t task_resident_bytes(void)
{
    int64_t pages = second_number(agent.shared->control.tid, "statm");
    return pages < 0 ? 0 : pages * getpagesize();
}

int task_count(void)
{
    struct stat directory;
    return stat("/proc/self/task", &directory) == 0 ? (int)directory.st_nlink - 2 : 0;
}

void task_each(void (*visit)(void *context, pid_t tid), void *context)
{
    int directory = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    _Alignas(struct dirent64) char entries[4096];
    for (long size; (size = real.syscall(SYS_getdents64, directory, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            const char *name = entry->d_name;
            if (*name != '.')
                visit(context, (pid_t)task_parse(&name, 10));
            at += entry->d_reclen;
        }
    close(directory);
}
