#include "capture/daemon.h"

#include <stdio.h>
#include <unistd.h>

#include "os/control.h"

pid_t daemon_fork(const char *title)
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
        os_set_title(title);
    return 0;
}
