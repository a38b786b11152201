"""Usage: contender.py REPEATS [ARGUMENT...]. Runs ./run_benchmark.py in turns that turns.py deals.

A turn ends at SIGUSR1. Between turns the program blocks in a read, so a profiler is never stopped.
"""

import functools
import os
import signal
import socket
import sys
import time
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, Callable

import pyperf

jobs: list[Callable[[], object]] = []


class Runner(pyperf.Runner):  # type: ignore[misc]
    """Collects the work that pyperf would time."""

    def bench_func(self, _name: str, work: Callable[..., object], *args: object) -> None:
        jobs.append(functools.partial(work, *args))

    def bench_time_func(self, name: str, work: Callable[..., object], *args: object) -> None:
        self.bench_func(name, work, 1, *args)

    def bench_async_func(self, _name: str, work: Callable[[], Coroutine[Any, Any, Any]]) -> None:
        jobs.append(lambda: sys.modules["asyncio"].run(work()))


class Turns:
    def __init__(self) -> None:
        self.dealer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.dealer.connect("turns.sock")
        *others, core = sorted(os.sched_getaffinity(0))
        self.track, self.stands = [core], others or [core]
        self.spent = self.since = 0.0
        self.finished = False
        signal.signal(signal.SIGUSR1, self.give_way)
        self.wait(f"ready {os.getpid()}")

    def wait(self, news: str) -> None:
        # Off the core, since a profiler may wake this thread during the other's turn.
        os.sched_setaffinity(0, self.stands)
        self.dealer.send(news.encode())
        if not self.dealer.recv(1):
            sys.exit("the benchmark was abandoned")
        if not self.finished:
            os.sched_setaffinity(0, self.track)
            self.since = time.perf_counter()
            self.dealer.send(b"running")

    def give_way(self, *_signal: object) -> None:
        if not self.finished:
            self.spent += time.perf_counter() - self.since
            self.wait("paused")

    def finish(self) -> None:
        self.finished = True
        self.wait(f"finished {self.spent + time.perf_counter() - self.since}")


repeats = int(sys.argv.pop(1))
script = os.path.abspath("run_benchmark.py")
pyperf.Runner = Runner
exec(
    compile(Path(script).read_text(), script, "exec"), {"__name__": "__main__", "__file__": script}
)
turns = Turns()
for job in jobs * repeats:
    job()
turns.finish()
