#include "capture/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"

#define STAT_FIELDS_BEFORE_START 20
#define FALLBACK_DESCRIPTOR_LIMIT 4096

void process_reserve_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

int process_take_signals(const sigset_t *signals)
{
    sigprocmask(SIG_BLOCK, signals, NULL);
    return signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

int process_next_signal(int fd)
{
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof info) == sizeof info) {
        bool own_write = info.ssi_code == SI_USER && (pid_t)info.ssi_pid == getpid();
        if (!own_write && !(info.ssi_signo == SIGCHLD && info.ssi_code > 0))
            return (int)info.ssi_signo;
    }
    return 0;
}

/* One more than the highest open descriptor. */
static int descriptor_limit(void)
{
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return FALLBACK_DESCRIPTOR_LIMIT;
    long highest = 0;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        long fd = strtol(entry->d_name, NULL, 10);
        highest = fd > highest ? fd : highest;
    }
    closedir(directory);
    return (int)highest + 1;
}

static void release(int fd)
{
    int null = fd <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (null >= 0)
        dup3(null, fd, O_CLOEXEC);
    close(null >= 0 ? null : fd);
}

void process_keep_only(const int *keep, size_t count)
{
    for (int fd = descriptor_limit() - 1; fd >= 0; fd--) {
        size_t i = 0;
        while (i < count && keep[i] != fd)
            i++;
        if (i == count)
            release(fd);
    }
}

void process_release_inherited(int keep)
{
    /* All that pytop opens itself is closed on exec. */
    for (int fd = descriptor_limit() - 1; fd >= 0; fd--)
        if (fd != keep && fcntl(fd, F_GETFD) == 0)
            release(fd);
}

void process_release_pipes(void)
{
    for (int fd = descriptor_limit() - 1; fd >= 0; fd--)
        if (fd != STDOUT_FILENO && fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0 && !isatty(fd))
            release(fd);
}

static FILE *open_entry(const char *pid, const char *name)
{
    char *path = alloc_format("/proc/%s/%s", pid, name);
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

bool process_runs(pid_t pid)
{
    char path[64], target[1];
    (void)snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return readlink(path, target, sizeof target) > 0;
}

/* In clock ticks since boot; -1 when unknown. */
static long long start_time(const char *pid)
{
    char line[1024] = {0};
    FILE *file = open_entry(pid, "stat");
    if (!file)
        return -1;
    const char *field = fread(line, 1, sizeof line - 1, file) ? strrchr(line, ')') : NULL;
    (void)fclose(file);
    for (int i = 0; field && i < STAT_FIELDS_BEFORE_START; i++)
        field = strchr(field + 1, ' ');
    return field ? strtoll(field, NULL, 10) : -1;
}

static bool has_variable(const char *pid, const char *variable)
{
    FILE *file = open_entry(pid, "environ");
    char *entry = NULL;
    size_t capacity = 0;
    bool found = false;
    while (file && !found && getdelim(&entry, &capacity, '\0', file) > 0)
        found = strcmp(entry, variable) == 0;
    free(entry);
    if (file)
        (void)fclose(file);
    return found;
}

long long process_start_ticks(pid_t pid)
{
    char name[32];
    (void)snprintf(name, sizeof name, "%d", pid);
    return start_time(name);
}

bool process_any_inherited(const char *variable, long long since_ticks)
{
    DIR *directory = opendir("/proc");
    if (!directory)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(directory));) {
        long pid = strtol(entry->d_name, NULL, 10);
        found = pid > 0 && pid != getpid() && start_time(entry->d_name) >= since_ticks &&
                has_variable(entry->d_name, variable);
    }
    closedir(directory);
    return found;
}

pid_t process_fork_background(const char *title)
{
    sigset_t all, former;
    sigfillset(&all);
    (void)fflush(NULL);
    sigprocmask(SIG_BLOCK, &all, &former);
    pid_t pid = fork();
    if (pid != 0) {
        sigprocmask(SIG_SETMASK, &former, NULL);
        return pid;
    }
    setsid();
    if (title)
        process_set_title(title);
    return 0;
}

static size_t command_line_size(void)
{
    char bytes[4096];
    size_t total = 0;
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    for (ssize_t size; (size = read(fd, bytes, sizeof bytes)) > 0;)
        total += size;
    close(fd);
    /* Under an emulator or an explicit loader, the kernel's command line is not main's. */
    const char *end = environ[0];
    return end == program_invocation_name + total ? total : 0;
}

void process_set_title(const char *title)
{
    size_t size = environ && environ[0] ? command_line_size() : 0;
    prctl(PR_SET_NAME, title);
    if (size) {
        memset(program_invocation_name, 0, size);
        (void)snprintf(program_invocation_name, size, "%s", title);
    }
}

void process_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void process_raise(int signal_number)
{
    sigset_t only, former_mask;
    struct sigaction former_action = {0};
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    sigaction(signal_number, &(struct sigaction){.sa_handler = SIG_DFL}, &former_action);
    kill(getpid(), signal_number);
    sigprocmask(SIG_UNBLOCK, &only, &former_mask);
    sigprocmask(SIG_SETMASK, &former_mask, NULL);
    sigaction(signal_number, &former_action, NULL);
}

void process_end_like(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        exit(WEXITSTATUS(wait_status));
    (void)fflush(NULL);
    /* A core of pytop's would overwrite the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    process_raise(WTERMSIG(wait_status));
    /* A container's first process cannot signal itself. */
    _exit(128 + WTERMSIG(wait_status));
}
