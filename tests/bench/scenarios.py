"""What pytop costs at start-up, under a web server, and while it watches a steady program."""

import contextlib
import os
import pty
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Callable

import measure
import tools
from measure import RunError

PROGRAMS = Path(__file__).resolve().parent / "programs"
STARTS = 40
SETTLE_S = 1.5
WINDOW_S = 4
# Past the 2,000 samples that a young thread takes at every tick.
WARM_UP_S = 10
PATIENCE_S = 60

Figures = dict[str, float]
# Takes the words that launch a program (none for a plain run) and an empty folder.
Scenario = Callable[[list[str], Path], Figures]


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise RunError("the program never became ready")
        time.sleep(0.05)


def headless(launcher: list[str], *command: str) -> list[str]:
    return [*launcher, "--headless", "-q", *command] if launcher else list(command)


def start_up(launcher: list[str], folder: Path) -> Figures:
    parent = headless(launcher, sys.executable, str(PROGRAMS / "starts.py"), str(STARTS))
    medians = subprocess.check_output(parent, cwd=folder).split()
    launch = measure.run(headless(launcher, sys.executable, "-c", ""), folder)
    return {
        "a Python child, ms": float(medians[0]),
        "another child, ms": float(medians[1]),
        "a whole launch, ms": 1000 * launch.wall_s,
    }


def gunicorn(launcher: list[str], folder: Path) -> Figures:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    server = [str(tools.BIN / "gunicorn"), "-w", "2", "-b", address, "--log-level", "error"]
    server += ["--pythonpath", str(PROGRAMS), "catalogue:app"]
    load = ["wrk", "--threads", "1", "--connections", "4", "--latency", f"http://{address}/"]
    with measure.started(headless(launcher, *server), cwd=folder):
        wait_until(lambda: subprocess.run([*load, "-d1"], capture_output=True).returncode == 0)
        subprocess.check_output([*load, f"-d{WARM_UP_S}"])
        output = subprocess.check_output([*load, f"-d{WINDOW_S}"], text=True)
    rate = re.search(r"Requests/sec: +([\d.]+)", output)
    tail = re.search(r"99% +([\d.]+)(us|ms|s)", output)
    if not rate or not tail or "Non-2xx" in output:
        raise RunError(output)
    milliseconds = float(tail[1]) * {"us": 0.001, "ms": 1, "s": 1000}[tail[2]]
    return {"requests a second": float(rate[1]), "p99, ms": milliseconds}


@contextlib.contextmanager
def on_terminal(command: list[str], folder: Path) -> Iterator[None]:
    """Run `command` on a 160x50 terminal whose output is thrown away."""
    master, slave = pty.openpty()

    def drain() -> None:
        with contextlib.suppress(OSError), open(master, "rb", buffering=0) as screen:
            while screen.read(65536):
                pass

    subprocess.run(["stty", "cols", "160", "rows", "50"], stdin=slave, check=True)
    threading.Thread(target=drain, daemon=True).start()
    env = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    with measure.started(command, cwd=folder, env=env, stdin=slave, stdout=slave, stderr=slave):
        os.close(slave)
        yield


def steady(kind: str) -> Scenario:
    """With the screen open. The agent's cost is what the program's figures gain."""

    def watch(launcher: list[str], folder: Path) -> Figures:
        with on_terminal([*launcher, sys.executable, str(PROGRAMS / "steady.py"), kind], folder):
            wait_until((folder / "ready").exists)
            time.sleep(SETTLE_S)
            pids = [pid for pid in measure.family() if os.path.exists(f"/proc/{pid}/exe")]
            before = {pid: measure.process_cpu_s(pid) for pid in pids}
            time.sleep(WINDOW_S)
            figures: Figures = defaultdict(float)
            for pid in pids:
                is_program = os.path.samefile(f"/proc/{pid}/exe", sys.executable)
                part = "program" if is_program else "collector and screen"
                used = measure.process_cpu_s(pid) - before[pid]
                figures[f"{part}, % of a core"] += 100 * used / WINDOW_S
                figures[f"{part}, resident MB"] += measure.resident_mb(pid)
        return figures

    return watch


SCENARIOS: dict[str, Scenario] = {
    "start-up": start_up,
    "gunicorn": gunicorn,
    **{kind: steady(kind) for kind in ("idle", "busy", "threads", "tasks")},
}


def rows(name: str, pytop: str, pairs: int) -> Iterator[list[str]]:
    launchers = {"plain": [], "pytop": [pytop]}
    runs: dict[str, list[Figures]] = {arm: [] for arm in launchers}
    for pair in range(pairs):
        print(f"{name}: pair {pair + 1} of {pairs}", file=sys.stderr)
        for arm in measure.in_turn(list(launchers), pair):
            with tempfile.TemporaryDirectory() as folder:
                runs[arm].append(SCENARIOS[name](launchers[arm], Path(folder)))
    for figure in sorted(runs["pytop"][0]):
        plain, profiled = ([run.get(figure, 0) for run in runs[arm]] for arm in launchers)
        added = [after - before for before, after in zip(plain, profiled)]
        yield [name, figure, *map(measure.spread, (plain, profiled, added))]


def report(names: list[str], pytop: str, pairs: int) -> None:
    table = [row for name in names for row in rows(name, pytop, pairs)]
    measure.print_table("Scenarios", [["scenario", "figure", "plain", "pytop", "added"], *table])
