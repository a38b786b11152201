"""setuid and its kin, which libc carries out on every thread, finish; a jailed worker runs on."""

import os

from _support import churn, fork, scratch_folder, status

NOBODY = 65534
jail = scratch_folder()


def users():
    found = set()
    for task in os.listdir("/proc/self/task"):
        with open(f"/proc/self/task/{task}/status") as lines:
            found.update(line for line in lines if line.startswith("Uid:"))
    return found


def drop_privileges():
    if os.getuid() == 0:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    churn(0.12)
    print("no thread keeps the old user:", len(users()) == 1)
    print("its child:", status(fork(lambda: churn(0.03))))


def enter_jail():
    if os.getuid() == 0:
        os.chroot(jail)
    churn(0.12)
    print("its child:", status(fork(lambda: churn(0.03))))


for _ in range(100):
    os.setgid(os.getgid())
    os.setuid(os.getuid())
    churn(0.0015)
print("unprivileged:", status(fork(drop_privileges)))
print("jailed:", status(fork(enter_jail)))
