"""Runs two commands in short alternating turns on one core.

A shared machine changes speed by half from one second to the next, which hides a small cost
between whole runs. Both sides of a pair meet the same machine when their turns last milliseconds.
"""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import measure
from measure import RunError

TURN_S = 0.01
PATIENCE_S = 60


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float


class Contender:
    """A command that runs programs/contender.py, from when that is ready for its first turn."""

    def __init__(self, link: socket.socket, others: set[int]) -> None:
        self.link = link
        self.pid = int(self.hear("ready")[1])
        self.family = set(measure.family()) - others
        self.spent_s: float = 0

    def hear(self, *expected: str) -> list[str]:
        words = self.link.recv(64).decode().split()
        if not words or words[0] not in expected:
            raise RunError("the benchmark ended early")
        return words

    def take_turn(self, seconds: float) -> None:
        self.link.send(b"g")
        self.hear("running")
        time.sleep(seconds)
        os.kill(self.pid, signal.SIGUSR1)
        news = self.hear("paused", "finished")
        if news[0] == "finished":
            self.spent_s = float(news[1])

    def cpu_s(self) -> float:
        return sum(map(measure.process_cpu_s, self.family))


def accept(server: socket.socket, process: "subprocess.Popen[bytes]") -> socket.socket:
    deadline = time.monotonic() + PATIENCE_S
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(socket.timeout):
            link = server.accept()[0]
            link.settimeout(PATIENCE_S)
            return link
    raise RunError("the benchmark never started")


@contextlib.contextmanager
def contender(command: Sequence[str], server: socket.socket, folder: Path) -> Iterator[Contender]:
    others = set(measure.family())
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        try:
            with (
                measure.started(command, cwd=folder, **streams) as process,
                accept(server, process) as link,
            ):
                yield Contender(link, others)
        except (OSError, RunError) as error:
            log.seek(0)
            raise RunError("; ".join([str(error), *log.read().splitlines()[-1:]])) from error


def race(plain: Sequence[str], profiled: Sequence[str], folder: Path, expected: float) -> Cost:
    """The ratio of `profiled` to `plain`. Its turns are `expected` times as long, to end level."""
    address = folder / "turns.sock"
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.bind(str(address))
        server.listen()
        server.settimeout(0.1)
        with contender(plain, server, folder) as base, contender(profiled, server, folder) as other:
            base_cpu_s, other_cpu_s = base.cpu_s(), other.cpu_s()
            deadline = time.monotonic() + PATIENCE_S
            while not (base.spent_s and other.spent_s):
                if time.monotonic() > deadline:
                    raise RunError(f"not finished after {PATIENCE_S} s")
                for runner, seconds in (base, TURN_S), (other, TURN_S * expected):
                    if not runner.spent_s:
                        runner.take_turn(seconds)
            cpu = (other.cpu_s() - other_cpu_s) / (base.cpu_s() - base_cpu_s)
            return Cost(other.spent_s / base.spent_s, cpu)
