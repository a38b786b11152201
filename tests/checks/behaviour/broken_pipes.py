"""SIGPIPE comes only from the program's own writes, and children inherit its dispositions alone."""

import os
import signal
import subprocess

from _support import churn, fork, status

reader, writer = os.pipe()
os.close(reader)
churn(0.1)
try:
    os.write(writer, b"x")
except BrokenPipeError:
    print("ignored: EPIPE")

caught = []
signal.signal(signal.SIGPIPE, lambda *_: caught.append(1))
churn(0.15)
print("caught unasked:", len(caught))

signal.signal(signal.SIGPIPE, signal.SIG_DFL)
print("default:", status(fork(lambda: (churn(0.03), os.write(writer, b"x")))), flush=True)
subprocess.run("yes | head -1; grep -E '^Sig(Blk|Ign|Pnd)' /proc/self/status", shell=True)
