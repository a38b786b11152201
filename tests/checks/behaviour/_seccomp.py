"""Builds seccomp filters over a list of system calls."""

import functools
import os
import sys
import threading
import warnings

from _support import churn, fork, library, python, status

ALLOW, KILL, EPERM = "SECCOMP_RET_ALLOW", "SECCOMP_RET_KILL_PROCESS", "SECCOMP_RET_ERRNO | 1"

# What a hardened service commonly gives up, and a profiler commonly wants.
DEBUGGING = "process_vm_readv process_vm_writev ptrace perf_event_open timer_create socket connect unshare"

SOURCE = """
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MATCH(name) \\
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, %(listed)s),

int confine(int all_threads)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        %(matches)s
        BPF_STMT(BPF_RET | BPF_K, %(others)s),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (all_threads)
        return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}
"""


def confiner(calls, listed, others):
    """A function of `all_threads` that installs the filter and returns 0."""
    matches = " ".join(f"MATCH({name})" for name in calls.split())
    return library(SOURCE % {"matches": matches, "listed": listed, "others": others}).confine


def live_confined(confine):
    """Work, start a thread, fork and exec under the filter, installed each of the two ways."""

    def work(all_threads):
        churn(0.03)
        print("all threads:", all_threads, "installed:", confine(all_threads), flush=True)
        churn(0.12)
        thread = threading.Thread(target=churn, args=(0.03,))
        thread.start()
        thread.join()
        print("fork:", status(fork(lambda: churn(0.03))), flush=True)
        os.execv(sys.executable, python("churn(0.12); print('exec: ran')"))

    warnings.simplefilter("ignore", DeprecationWarning)  # A joined thread may still be counted.
    for all_threads in (0, 1):
        print("status:", status(fork(functools.partial(work, all_threads))))
