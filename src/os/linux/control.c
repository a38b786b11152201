#include "os/control.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "os/linux/procfs.h"

static size_t command_line_size(void)
{
    char bytes[4096];
    size_t total = 0;
    int fd = proc_open(OS_SELF, 0, "cmdline");
    if (fd < 0)
        return 0;
    for (ssize_t size; (size = read(fd, bytes, sizeof bytes)) > 0;)
        total += size;
    close(fd);
    /* Under an emulator or an explicit loader, the kernel's command line is not main's. */
    const char *end = environ[0];
    return end == program_invocation_name + total ? total : 0;
}

void os_set_title(const char *title)
{
    size_t size = environ && environ[0] ? command_line_size() : 0;
    prctl(PR_SET_NAME, title);
    if (size) {
        memset(program_invocation_name, 0, size);
        (void)snprintf(program_invocation_name, size, "%s", title);
    }
}

void os_forbid_core_dump(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}

int os_signals_take(int fd, const sigset_t *signals)
{
    sigprocmask(SIG_BLOCK, signals, NULL);
    return signalfd(fd, signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

int os_signals_next(int fd)
{
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof info) == sizeof info) {
        bool own_write = info.ssi_code == SI_USER && (pid_t)info.ssi_pid == getpid();
        if (!own_write && !(info.ssi_signo == SIGCHLD && info.ssi_code > 0))
            return (int)info.ssi_signo;
    }
    return 0;
}
