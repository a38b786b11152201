"""Under RLIMIT_AS a program gets the memory that it would have had, and MemoryError beyond it."""

import resource
import subprocess
import threading

from _support import churn, fork, python, status

MB = 1 << 20


def limit(size):
    resource.setrlimit(resource.RLIMIT_AS, (size, size))


def fits(size):
    try:
        return len(bytes(size)) == size
    except MemoryError:
        return False


def leave_room(size):
    with open("/proc/self/statm") as statm:
        limit(int(statm.read().split()[0]) * resource.getpagesize() + size)


def after_failing(attempt):
    leave_room(400 * MB)
    try:
        attempt()
    except MemoryError:
        print("the room is still there:", fits(360 * MB))


churn(0.15)
child = python("churn(0.15); print('started under a limit:', len(bytes(150 << 20)))")
print("status:", subprocess.run(child, preexec_fn=lambda: limit(256 * MB)).returncode)

for attempt in (lambda: bytes(4096 * MB), lambda: bytearray(1000).__imul__(4 * MB)):
    status(fork(lambda: after_failing(attempt)))

leave_room(64 * MB)
churn(0.15)
print("fits:", fits(48 * MB), fits(4096 * MB))
print("fork:", status(fork(lambda: print(churn(0.05), fits(48 * MB)))))
thread = threading.Thread(target=lambda: print("thread:", churn(0.05)))
thread.start()
thread.join()
