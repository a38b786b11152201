"""Keeping track of every process under a command, and summing up noisy figures."""

import contextlib
import ctypes
import os
import pty
import resource
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

PR_SET_CHILD_SUBREAPER = 36


class RunError(Exception):
    """A command failed; the message is the last thing that it said."""


def adopt_orphans() -> None:
    """Have helpers that a profiler puts in the background end as our children, and be counted."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def family() -> list[int]:
    """The ids of this process's descendants."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_bytes().rpartition(b")")[2].split()[1])
    found = [os.getpid()]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return found[1:]


@contextlib.contextmanager
def started(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Keep `command` running for the block, then kill all that was started since."""
    earlier = set(family())
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        while later := [pid for pid in family() if pid not in earlier]:
            for pid in later:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            process.wait()
            for pid in later:
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(pid, 0)


@contextlib.contextmanager
def on_terminal(command: list[str], folder: Path) -> Iterator[tuple[int, int]]:
    """Run `command` on a 160x50 terminal whose output is thrown away.

    Gives its process id, and the descriptor to type into.
    """
    master, slave = pty.openpty()

    def drain() -> None:
        with contextlib.suppress(OSError), open(master, "rb", buffering=0) as screen:
            while screen.read(65536):
                pass

    subprocess.run(["stty", "cols", "160", "rows", "50"], stdin=slave, check=True)
    threading.Thread(target=drain, daemon=True).start()
    env = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    with started(command, cwd=folder, env=env, stdin=slave, stdout=slave, stderr=slave) as process:
        os.close(slave)
        yield process.pid, master


def process_cpu_s(pid: int) -> float:
    return time.clock_gettime((~pid << 3) | 2)


def resident_mb(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * resource.getpagesize() / (1 << 20)


def spread(values: Sequence[float], digits: int = 2) -> str:
    """The median, with the lowest and the highest in brackets."""
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """Markdown, ready for the docs. The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"\n## {title}\n")
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(map(str.ljust, row, widths)), "|", flush=True)
