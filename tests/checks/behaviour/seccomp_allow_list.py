"""A sandboxed worker may allow only the few system calls that it needs itself."""

import functools

from _seccomp import ALLOW, KILL, confiner
from _support import churn, fork, status

NEEDED = "read write brk mmap munmap mremap mprotect madvise futex clock_gettime exit exit_group"
confine = confiner(NEEDED, listed=ALLOW, others=KILL)


def work(all_threads):
    churn(0.03)
    print("installed:", confine(all_threads), flush=True)
    churn(0.15)
    print("worked")


churn(0.15)
for all_threads in (0, 1):
    print("status:", status(fork(functools.partial(work, all_threads))))
