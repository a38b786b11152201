"""Fixtures for `pytop -p`: a program that was started without pytop, and a pytop that watches."""

import contextlib
import itertools
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.processes import PATIENCE_S, running, wait_until
from harness.profile import Profile

YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
NAMESPACES = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]

needs_ptrace = pytest.mark.skipif(
    YAMA.exists() and int(YAMA.read_text()) > (0 if os.geteuid() else 2),
    reason="Yama forbids reading another process",
)


def has_agent(pid):
    names = []
    for name in Path(f"/proc/{pid}/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            names.append(name.read_text())
    return "pytop-sampler\n" in names


class Watcher:
    """A headless pytop that keeps rewriting its profile."""

    def __init__(self, process, output):
        self.process, self.output = process, output

    def until(self, condition, what):
        """The first profile of which `condition` holds."""

        def fitting():
            assert self.process.poll() is None, self.process.stderr.read()
            profile = self.output.exists() and Profile(self.output)
            return profile and condition(profile) and profile

        return wait_until(fitting, what)

    def end(self):
        """The last profile, once pytop has left by itself."""
        assert self.process.communicate(timeout=PATIENCE_S) == ("", "")
        assert self.process.returncode == 0
        return Profile(self.output)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.end()


@pytest.fixture
def spawn(tmp_path):
    """spawn(*words) gives a process, with line-buffered pipes, once it has printed a line."""
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with contextlib.ExitStack() as stack:

        def start(*words):
            process = stack.enter_context(
                running(words, cwd=tmp_path, text=True, bufsize=1, **pipes)
            )
            assert process.stdout.readline()
            return process

        yield start


@pytest.fixture
def watch(pytop, tmp_path):
    """watch(pid, *options) gives a Watcher once that has seen a process."""
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    numbers = itertools.count(1)
    with contextlib.ExitStack() as stack:

        def start(pid, *options):
            output = tmp_path / f"watched-{next(numbers)}.json"
            words = [pytop, "-q", "--profile-interval", "0.1", "-o", output, *options, f"-p{pid}"]
            watcher = Watcher(stack.enter_context(running(words, text=True, **pipes)), output)
            watcher.until(lambda profile: profile.processes, "pytop to attach")
            return watcher

        yield start


@pytest.fixture(scope="session")
def namespaces():
    """Words that run a command with mounts, pids and a /proc of its own."""
    with contextlib.suppress(FileNotFoundError):
        if subprocess.run([*NAMESPACES, "true"], check=False).returncode == 0:
            return NAMESPACES
    pytest.skip("namespaces are not available")
