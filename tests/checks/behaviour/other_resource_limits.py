"""Limits that leave no room for a timer, a file or a big stack do not stop a program."""

import functools
import resource
import subprocess

from _support import churn, python

churn(0.15)
for name, size in [("SIGPENDING", 0), ("FSIZE", 0), ("NPROC", 1), ("STACK", 256 << 10), ("DATA", 128 << 20)]:
    limit = functools.partial(resource.setrlimit, getattr(resource, f"RLIMIT_{name}"), (size, size))
    child = python("import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL); churn(0.05)")
    print(name, subprocess.run(child, preexec_fn=limit).returncode)
