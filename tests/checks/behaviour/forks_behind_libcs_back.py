"""Children made by vfork or the raw system call, which run no fork handlers, allocate and exit."""

import os

from _support import churn, library

native = library("""
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int code_of(pid_t child)
{
    int status;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int by_vfork(void)
{
    pid_t child = vfork();
    if (child == 0) {
        execl("/no/such/program", "program", (char *)0);
        _exit(3);
    }
    return code_of(child);
}

int by_clone(void)
{
    pid_t child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        for (int n = 0; n < 20000; n++)
            free(malloc(100000));
        _exit(4);
    }
    return code_of(child);
}
""")
codes = set()
for _ in range(20):
    codes.add((native.by_vfork(), native.by_clone(), os.system("exit 5") >> 8))
    churn(0.01)
print("codes:", codes)
