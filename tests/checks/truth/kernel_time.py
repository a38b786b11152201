"""Short system calls and page faults are kernel time, on the lines that cause them."""

import mmap
import os
import time
from contextlib import contextmanager

from _truth import MB, busy_rounds, claim, report, timed

USER_AND_SYSTEM, USER = (~0 << 3) | 4, (~0 << 3) | 5  # this thread's clocks, sampled at each tick
zero = os.open("/dev/zero", os.O_RDONLY)
buffers = [bytearray(MB // 4)]


def kernel_clock():
    return time.clock_gettime(USER_AND_SYSTEM) - time.clock_gettime(USER)


@contextmanager
def measured(tag):
    with timed(tag, "cpu_s"), timed(tag, "system_s", kernel_clock):
        yield


def read():
    for _ in range(8000):
        os.readv(zero, buffers)  # @read


def touch(area):
    for offset in range(0, len(area), mmap.PAGESIZE):  # @faults
        area[offset] = 1  # @faults


def interpret():
    total = 0
    for i in range(1_000_000):  # @loop
        total += i & 3  # @loop


for _ in busy_rounds(3):
    with measured("read"):
        read()
    with mmap.mmap(-1, 96 * MB, flags=mmap.MAP_PRIVATE) as area, measured("faults"):
        touch(area)
    with timed("loop", "python_s"):
        interpret()
claim("loop", system_s=0)
report()
