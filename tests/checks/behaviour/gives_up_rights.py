"""Rights that Linux keeps for each thread: once the only thread has given one up, none has it.

Where a call is refused, as without root, the refusal is printed and must be the same.
"""

import ctypes
import functools
import os
import struct

from _seccomp import ALLOW, EPERM, confiner
from _support import churn, fork, status

NOBODY = 65534
KEEPCAPS, CAPBSET_DROP, SECUREBITS, NO_NEW_PRIVS, AMBIENT = 8, 24, 28, 38, 47
NEWNS, NEWUTS, NEWIPC, NEWUSER, NEWPID, NEWNET = (1 << bit for bit in (17, 26, 27, 28, 29, 30))
FIELDS = ("Uid", "Gid", "Groups", "Cap", "NoNewPrivs", "Seccomp")
confine = confiner("ptrace", listed=EPERM, others=ALLOW)


def rights(task):
    with open(f"{task}/status") as lines:
        found = [line for line in lines if line.startswith(FIELDS)]
    return (*found, *(os.readlink(f"{task}/ns/{name}") for name in ("mnt", "net", "uts", "ipc")))


def did(name, result):
    tasks = [f"/proc/self/task/{tid}" for tid in os.listdir("/proc/self/task")]
    print(name, result, "threads agree:", len(set(map(rights, tasks))) == 1)
    print("descriptors:", len(os.listdir("/proc/self/fd")))
    churn(0.002)


def capabilities(libc):
    header, sets = ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0)), (ctypes.c_uint32 * 6)()
    libc.capget(header, sets)
    return header, sets


def keep_capabilities_as_another_user(libc):
    header, sets = capabilities(libc)
    did("keepcaps", libc.prctl(KEEPCAPS, 1, 0, 0, 0))
    did("setresuid", libc.setresuid(NOBODY, NOBODY, NOBODY))
    did("capset", libc.capset(header, sets))
    did("setgroups", libc.setgroups(0, None))
    did("setresgid", libc.setresgid(NOBODY, NOBODY, NOBODY))
    sets[:] = [0] * 6
    did("capset", libc.capset(header, sets))
    did("setgid", libc.setgid(0))


def drop_one_by_one(libc):
    header, sets = capabilities(libc)
    sets[2] = sets[1]
    did("inheritable", libc.capset(header, sets))
    did("ambient", libc.prctl(AMBIENT, 2, 10, 0, 0))
    did("bounding set", libc.prctl(CAPBSET_DROP, 13, 0, 0, 0))
    did("securebits", libc.prctl(SECUREBITS, 4, 0, 0, 0))
    did("no_new_privs", libc.prctl(NO_NEW_PRIVS, 1, 0, 0, 0))
    did("seccomp", confine(0))
    did("setfsuid", libc.setfsuid(NOBODY))
    did("setuid", libc.setuid(NOBODY))
    did("setgid", libc.setgid(NOBODY))


def leave_namespaces(libc):
    network = os.open("/proc/self/ns/net", os.O_RDONLY)
    for flags in (NEWNET, NEWNS, NEWUTS | NEWIPC):
        did("unshare", libc.unshare(flags))
    did("setns", libc.setns(network, NEWNET))
    did("unshare", libc.unshare(NEWUSER | NEWNS | NEWPID))
    print("first of its namespace:", status(fork(lambda: churn(0.01))))


churn(0.1)
for name in (None, "libc.so.6"):
    for job in (keep_capabilities_as_another_user, drop_one_by_one, leave_namespaces):
        print(job.__name__, status(fork(functools.partial(job, ctypes.CDLL(name)))))
