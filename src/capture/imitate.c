#include "capture/imitate.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/control.h"

void imitate_signal(int signal_number)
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

void imitate_end(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        exit(WEXITSTATUS(wait_status));
    (void)fflush(NULL);
    /* A core of pytop's would overwrite the program's. */
    os_forbid_core_dump();
    imitate_signal(WTERMSIG(wait_status));
    /* A container's first process cannot signal itself. */
    _exit(128 + WTERMSIG(wait_status));
}
