"""What pytop costs at start-up, under a web server, and while it watches a steady program."""

import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Callable

import load
import measure
import tools
from measure import RunError

PROGRAMS = Path(__file__).resolve().parent / "programs"
STARTS = 40
SETTLE_S = 1.5
# Longer than the pause between two counts of 10,000 tasks.
WINDOW_S = 10
# Past the 2,000 samples that a young thread takes at every tick.
WARM_UP_S = 10
BURSTS = 100
BURST_S = 0.1
PATIENCE_S = 60
ARMS = ("plain", "pytop")

Figures = dict[str, float]
# Takes the path of pytop and an empty folder, and gives the figures of each arm.
Scenario = Callable[[str, Path], dict[str, Figures]]


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise RunError("the program never became ready")
        time.sleep(0.05)


def headless(arm: str, pytop: str, *command: str) -> list[str]:
    return [pytop, "--headless", "-q", *command] if arm == "pytop" else list(command)


def start_up(pytop: str, folder: Path) -> dict[str, Figures]:
    parent = headless("pytop", pytop, sys.executable, str(PROGRAMS / "starts.py"), str(STARTS))
    figures: dict[str, Figures] = json.loads(subprocess.check_output(parent, cwd=folder))
    launches: dict[str, list[float]] = {arm: [] for arm in ARMS}
    for arm in ARMS * STARTS:
        start = time.monotonic()
        subprocess.run(headless(arm, pytop, sys.executable, "-c", ""), cwd=folder, check=True)
        launches[arm].append(1000 * (time.monotonic() - start))
    for arm in ARMS:
        figures[arm]["a whole launch, ms"] = statistics.median(launches[arm])
    return figures


@contextlib.contextmanager
def serving(arm: str, pytop: str, folder: Path) -> Iterator[int]:
    with socket.socket() as probe:
        probe.bind((load.HOST, 0))
        port = probe.getsockname()[1]
    server = [str(tools.BIN / "gunicorn"), "-w", "2", "-b", f"{load.HOST}:{port}"]
    server += ["--log-level", "error", "--pythonpath", str(PROGRAMS), "catalogue:app"]
    with measure.started(headless(arm, pytop, *server), cwd=folder):
        wait_until(lambda: load.is_listening(port))
        load.latencies(port, WARM_UP_S)
        yield port


def gunicorn(pytop: str, folder: Path) -> dict[str, Figures]:
    """Both servers stay up, and the load moves between them."""
    latencies: dict[str, list[float]] = {arm: [] for arm in ARMS}
    seconds: Figures = defaultdict(float)
    with serving("plain", pytop, folder) as plain, serving("pytop", pytop, folder) as profiled:
        for arm, port in list(zip(ARMS, (plain, profiled))) * BURSTS:
            start = time.monotonic()
            latencies[arm] += load.latencies(port, BURST_S)
            seconds[arm] += time.monotonic() - start
    return {
        arm: {
            "requests a second": len(latencies[arm]) / seconds[arm],
            "p99, ms": 1000 * statistics.quantiles(latencies[arm], n=100)[-1],
        }
        for arm in ARMS
    }


def steady(kind: str) -> Scenario:
    """With the screen open. The agent's cost is what the program's figures gain."""

    def watch(launcher: list[str], folder: Path) -> Figures:
        command = [*launcher, sys.executable, str(PROGRAMS / "steady.py"), kind]
        with measure.on_terminal(command, folder):
            wait_until((folder / "ready").exists)
            (folder / "ready").unlink()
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

    return lambda pytop, folder: {"plain": watch([], folder), "pytop": watch([pytop], folder)}


SCENARIOS: dict[str, Scenario] = {
    "start-up": start_up,
    "gunicorn": gunicorn,
    **{kind: steady(kind) for kind in ("idle", "busy", "threads", "tasks")},
}


def rows(name: str, pytop: str, pairs: int) -> Iterator[list[str]]:
    runs: dict[str, list[Figures]] = {arm: [] for arm in ARMS}
    for pair in range(pairs):
        print(f"{name}: pair {pair + 1} of {pairs}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            for arm, figures in SCENARIOS[name](pytop, Path(folder)).items():
                runs[arm].append(figures)
    for figure in sorted(runs["pytop"][0]):
        plain, profiled = ([run.get(figure, 0) for run in runs[arm]] for arm in ARMS)
        added = [after - before for before, after in zip(plain, profiled)]
        yield [name, figure, *map(measure.spread, (plain, profiled, added))]


def report(names: list[str], pytop: str, pairs: int) -> None:
    table = [row for name in names for row in rows(name, pytop, pairs)]
    measure.print_table("Scenarios", [["scenario", "figure", "plain", "pytop", "added"], *table])
