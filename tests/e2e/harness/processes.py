"""Starting processes so that none outlives its test, and waiting without fixed sleeps."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

PATIENCE_S = 60  # Only a failing test waits this long.


def wait_until(condition, what="a condition", timeout=PATIENCE_S):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.05)
    return value


def descendants(ancestor):
    """The ids of the processes below `ancestor`, parents first."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_bytes().rpartition(b")")[2].split()[1])
    found = [ancestor]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return found[1:]


def kill_group(leader):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


@contextlib.contextmanager
def running(command, **options):
    """A Popen in a process group of its own, which is killed when the block ends."""
    options.setdefault("stdin", subprocess.DEVNULL)
    words = [os.fspath(word) for word in command]
    with subprocess.Popen(words, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            kill_group(process.pid)
