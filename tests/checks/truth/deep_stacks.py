"""Work 10,000 frames down is on its own line, and so is a line with deep library code above it."""

import sys
import threading

from _truth import MB, busy_rounds, claim, report, timed

DEPTH = 10_000
held = []

# Generated code is not the user's, so its cost belongs to the line that calls it.
library = {}
exec(
    compile(
        "def descend(depth, job): return descend(depth - 1, job) if depth else job()\n"
        "def spin():\n"
        "    for i in range(3_000_000): i * i % 7\n",
        "<library>",
        "exec",
    ),
    library,
)


def descend(depth):
    if depth:
        return descend(depth - 1)
    with timed("bottom", "python_s"):
        total = 0
        for i in range(3_000_000):  # @bottom
            total += i * i % 7  # @bottom
    held.append(bytearray(8 * MB))  # @held
    claim("held", live_bytes=8 * MB)


def work():
    for _ in busy_rounds(5):
        descend(DEPTH)
        with timed("caller", "cpu_s"):
            library["descend"](DEPTH, library["spin"])  # @caller


sys.setrecursionlimit(2 * DEPTH)
threading.stack_size(256 * MB)
thread = threading.Thread(target=work)
thread.start()
thread.join()
report()
