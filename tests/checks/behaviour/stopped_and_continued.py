"""A worker that is stopped and continued over and over loses nothing, and its parent sees each."""

import os
import signal

from _support import churn, fork, status

reader, writer = os.pipe()
os.set_blocking(reader, False)


def work():
    while True:
        churn(0.002)
        try:
            return print("told:", os.read(reader, 10))
        except BlockingIOError:
            continue


pid = fork(work)
stops = 0
for _ in range(30):
    churn(0.007)
    os.kill(pid, signal.SIGSTOP)
    stops += os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1])
    os.kill(pid, signal.SIGCONT)
os.write(writer, b"finish")
print("status:", status(pid), "stops:", stops)
