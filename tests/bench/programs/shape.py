"""Usage: shape.py NAME. Prints the least CPU time of five runs of one shape, children included."""

import mmap
import os
import resource
import subprocess
import sys
import threading
import time
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Callable

DEPTH = 50


def growing_string() -> None:
    text = ""
    for _ in range(3_000_000):
        text += "abcdefgh"


def two_growing_strings() -> None:
    first = second = ""
    for _ in range(500_000):
        first += "abcdefgh"
        second += "abcdefgh"


def large_buffers() -> None:
    import numpy

    for _ in range(300_000):
        numpy.empty(500_000)


def buffers_of_any_size() -> None:
    import numpy

    for step in range(300_000):
        numpy.empty(10_000 + step * 7919 % 500_000)


def buffers_in_a_test() -> None:
    """Under a label, as in a view or a task."""
    unittest.FunctionTestCase(large_buffers).run()


def small_buffers() -> None:
    for _ in range(500_000):
        bytes(16_000)


def resized_buffers() -> None:
    import numpy

    array = numpy.empty(0, "u1")
    for step in range(200_000):
        array.resize(step * 7919 % 100_000, refcheck=False)


def other_child() -> None:
    subprocess.run("LC_ALL=C.UTF-8 wc -m noise >/dev/null", shell=True, check=True)


def short_forks() -> None:
    for _ in range(200):
        if not os.fork():
            os._exit(0)
        os.wait()


def short_commands() -> None:
    for _ in range(200):
        subprocess.run("true", check=True)


def many_processes() -> None:
    for _ in range(50):
        if not os.fork():
            for _ in range(20):
                [str(number) for number in range(5000)]
                time.sleep(0.01)
            os._exit(0)
    for _ in range(50):
        os.wait()


def parallel_allocation() -> None:
    def work() -> None:
        for _ in range(200):
            [str(number) for number in range(5000)]

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def deep_generators() -> None:
    def relay(depth: int) -> Iterator[list[str]]:
        if depth:
            yield from relay(depth - 1)
        else:
            yield from ([str(number) for number in range(5000)] for _ in range(300))

    for _ in relay(200):
        pass


def deep_stacks(depth: int = 800) -> None:
    if depth:
        return deep_stacks(depth - 1)
    for _ in range(300):
        [str(number) for number in range(5000)]


def huge_copies() -> None:
    source, target = bytes(64 << 20), memoryview(bytearray(64 << 20))
    for _ in range(20):
        target[:] = source


def mappings() -> None:
    for _ in range(30_000):
        mmap.mmap(-1, 1 << 20).close()


def many_mappings() -> None:
    kept = [mmap.mmap(-1, 4096) for _ in range(4000)]
    for step in range(30_000):
        kept[step % len(kept)] = mmap.mmap(-1, 4096)


def thread_churn() -> None:
    for _ in range(2000):
        thread = threading.Thread()
        thread.start()
        thread.join()


def code_churn() -> None:
    for number in range(10_000):
        eval(f"[n for n in range(20) if n > {number}]")


SHAPES = {
    shape.__name__: shape
    for shape in (
        growing_string,
        two_growing_strings,
        large_buffers,
        buffers_of_any_size,
        buffers_in_a_test,
        small_buffers,
        resized_buffers,
        other_child,
        short_forks,
        short_commands,
        many_processes,
        parallel_allocation,
        deep_generators,
        deep_stacks,
        huge_copies,
        mappings,
        many_mappings,
        thread_churn,
        code_churn,
    )
}


def used_s() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(shape: Callable[[], None], depth: int) -> float:
    if depth:
        return timed(shape, depth - 1)
    before = used_s()
    shape()
    return used_s() - before


if __name__ == "__main__":
    Path("noise").write_bytes(os.urandom(4 << 20))
    print(min([timed(SHAPES[sys.argv[1]], DEPTH) for _ in range(5)]))
