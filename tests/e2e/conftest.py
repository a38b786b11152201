"""Fixtures for the end-to-end tests; docs/testing.md shows them in use."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import (  # noqa: E402
    Profile,
    Terminal,
    fetch,
    free_port,
    is_listening,
    running,
    wait_for_reports,
    wait_until,
)
from harness.dumped import dump, hang  # noqa: E402, F401
from harness.labelled import labelled  # noqa: E402, F401
from harness.outside import namespaces, spawn, watch  # noqa: E402, F401
from harness.recorded import recording, replay  # noqa: E402, F401

ROOT = Path(__file__).resolve().parents[2]
RUN_TIMEOUT_S = 120


def pytest_addoption(parser):
    parser.addoption(
        "--pytop",
        default=os.environ.get("PYTOP_TEST_BINARY", ROOT / "build/pytop"),
        help="the pytop under test",
    )
    parser.addoption(
        "--python",
        default=os.environ.get("PYTOP_TEST_PYTHON", "/usr/bin/python3"),
        help="the interpreter that runs the profiled programs",
    )


def pytest_configure():
    """Keeps from the tests' children the signals that a background job or nohup ignores."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)  # exec turns a handler into the default.


def executable(config, option):
    wanted = config.getoption(option)
    found = shutil.which(wanted)
    if not found:
        pytest.exit(f"{option}: cannot run {wanted}", returncode=pytest.ExitCode.USAGE_ERROR)
    return os.path.abspath(found)


@pytest.fixture(scope="session")
def root():
    """The top of the source tree."""
    return ROOT


@pytest.fixture(scope="session")
def pytop(pytestconfig):
    return executable(pytestconfig, "--pytop")


@pytest.fixture(scope="session")
def python(pytestconfig):
    """The interpreter under test. For one that has Flask, use sys.executable."""
    return executable(pytestconfig, "--python")


@pytest.fixture(scope="session")
def agent(pytop):
    return subprocess.check_output([pytop, "--agent-path"], text=True).strip()


@pytest.fixture(scope="session")
def package(pytop):
    """The environment in which `import pytop` finds the package under test."""
    return {"PYTHONPATH": str(Path(pytop).with_name("python")), "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.fixture
def socket_path():
    """A free path that is short enough for a socket, which tmp_path need not be."""
    with tempfile.TemporaryDirectory(prefix="pytop-") as folder:
        yield Path(folder, "agent.sock")


@pytest.fixture
def program(tmp_path):
    """program(text, name="program.py") writes dedented text under tmp_path and gives its path.

    The program may say `from burn import burn`; see harness/burn.py.
    """

    def write(text, name="program.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        if "from burn import" in text:
            shutil.copy(ROOT / "tests/e2e/harness/burn.py", path.parent)
        return path

    return write


@pytest.fixture
def run(tmp_path):
    """run(*words, env={}, cwd=tmp_path, input="") gives a CompletedProcess with text output."""

    def run_to_end(*words, env=None, cwd=tmp_path, input=""):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
        with running(
            words, env=environment, cwd=cwd, text=True, errors="surrogateescape", **pipes
        ) as process:
            stdout, stderr = process.communicate(input, timeout=RUN_TIMEOUT_S)
        return subprocess.CompletedProcess(words, process.returncode, stdout, stderr)

    return run_to_end


@pytest.fixture
def profile(pytop, run, tmp_path):
    """profile(*words, status=0, ...) runs `pytop --headless -q -o FILE.json *words`."""
    numbers = itertools.count(1)

    def run_headless(*words, status=0, **options):
        output = tmp_path / f"profile-{next(numbers)}.json"
        ended = run(pytop, "--headless", "-q", "-o", output, *words, **options)
        assert ended.returncode == status, ended.stderr
        return Profile(output, ended)

    return run_headless


@pytest.fixture
def terminal(tmp_path):
    """terminal(*words, size=(120, 40), env={}, cwd=tmp_path) runs a command in tmux."""
    opened = []

    def start(*words, cwd=tmp_path, **options):
        opened.append(Terminal(words, cwd=cwd, **options))
        return opened[-1]

    yield start
    for window in opened:
        window.close()


@pytest.fixture
def serve(pytop, socket_path, tmp_path):
    """serve(*words, paths=[...]) profiles a server while it answers those requests.

    "{port}" in a word is a free loopback port. The server is then stopped through pytop.
    """

    def profile_server(*words, paths, stop=signal.SIGTERM):
        port, output = free_port(), tmp_path / "server.json"
        command = [str(word).replace("{port}", str(port)) for word in words]
        options = ["--headless", "-q", "--socket", socket_path, "-o", output]
        with running([pytop, *options, *command], cwd=tmp_path) as server:
            wait_until(lambda: server.poll() is not None or is_listening(port), "the server")
            replies = [fetch(port, path) for path in paths]
            # A worker that is killed, as Django's is, loses what its agent has not sent yet.
            wait_for_reports(socket_path)
            server.send_signal(stop)
            server.wait(RUN_TIMEOUT_S)
        return Profile(output, subprocess.CompletedProcess(command, server.returncode, replies))

    return profile_server
