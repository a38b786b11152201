"""What the agent costs when it is loaded late and once it has stopped, and what a region costs."""

import argparse
import operator
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

# It does a slice of work for each line that it reads, so that the arms can take turns.
PROGRAM = """
import contextlib, json, os, sys, time, pytop

def work():
    for _ in range(10):
        rows = [{"id": n, "name": f"item {n}"} for n in range(500)]
        sorted(json.loads(json.dumps(rows)), key=lambda row: row["name"])

with contextlib.ExitStack() as stack:
    if sys.argv[1] in ("late", "stopped"):
        stack.enter_context(pytop.profile("late.json"))
    if sys.argv[1] == "stopped":
        stack.close()
    # Only this thread: cores differ more than the arms do.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for _ in sys.stdin:
        start = time.perf_counter()
        work()
        print(time.perf_counter() - start, flush=True)
"""
START = """
import time, timeit, pytop

spans = timeit.repeat("with pytop.region('a'): pass", "import pytop", number=100_000)
print(f"a region: {min(spans) * 10:.2f} microseconds")
for run in "first", "second":
    start = time.perf_counter()
    with pytop.profile("late.json"):
        print(f"the {run} start: {1000 * (time.perf_counter() - start):.0f} ms")
"""
ARMS = ("plain", "preloaded", "late", "stopped")
SLICES = 80


def take_turns(pytop: Path, python: str) -> dict[str, float]:
    """For each arm, the median of its slices' ratios to the plain ones beside them."""
    launchers = {"preloaded": [str(pytop), "--headless", "-q"]}
    programs = {
        arm: subprocess.Popen(
            [*launchers.get(arm, []), python, "-B", "-c", PROGRAM, arm],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        for arm in ARMS
    }
    seconds: dict[str, list[float]] = {arm: [] for arm in ARMS}
    for arm, program in list(programs.items()) * SLICES:
        assert program.stdin and program.stdout
        program.stdin.write(b"\n")
        seconds[arm].append(float(program.stdout.readline()))
    for program in programs.values():
        program.communicate()
    return {
        arm: statistics.median(map(operator.truediv, seconds[arm], seconds["plain"]))
        for arm in ARMS
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytop", type=Path, default="build/pytop")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--rounds", type=int, default=20)
    args = parser.parse_args()
    pytop = args.pytop.resolve()
    os.environ["PYTHONPATH"] = str(pytop.with_name("python"))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.run([args.python, "-B", "-c", START], check=True)
        rounds = [take_turns(pytop, args.python) for _ in range(args.rounds)]
    for arm in ARMS[1:]:
        ratios = [found[arm] for found in rounds]
        error = statistics.stdev(ratios) / len(ratios) ** 0.5
        print(f"{arm}: {statistics.mean(ratios):.3f}x, standard error {error:.3f}")


if __name__ == "__main__":
    main()
