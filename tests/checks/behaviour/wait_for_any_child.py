"""A program has only the children that it made, even as a subreaper."""

import ctypes
import os
import signal
import subprocess

from _support import churn, fork, python

PR_SET_CHILD_SUBREAPER = 36
WALL = 0x40000000


def has_children():
    try:
        os.waitpid(-1, os.WNOHANG | WALL)
    except ChildProcessError:
        return False
    return True


ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
ended = []
signal.signal(signal.SIGCHLD, lambda *_: ended.append(1))
churn(0.15)
print("at first:", has_children(), len(ended))
children = {fork(lambda: churn(0.03)) for _ in range(4)}
print("reaped its own:", {os.waitpid(-1, 0)[0] for _ in children} == children)
subprocess.run(python("churn(0.05)"))
print("at last:", has_children())
