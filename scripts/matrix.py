"""Run the accuracy and unchanged checks on each of several interpreters."""

import argparse
import os
import re
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

CHECKS = Path(__file__).resolve().parents[1] / "tests/checks"


class Outcome(NamedTuple):
    passed: int
    failed: int
    output: str


def run_check(pytop: str, python: str, check: str, late: bool) -> Outcome:
    command = [sys.executable, str(CHECKS / f"{check}.py"), "--pytop", pytop, "--python", python]
    command += ["--late"] * late
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    lines = run.stdout.splitlines()
    others = [line for line in lines if not line.startswith("ok ")]
    print("\n  ".join([python, *others]), flush=True)
    failed = sum(line.startswith("FAIL") for line in others)
    return Outcome(len(lines) - len(others), failed or int(run.returncode != 0), run.stdout)


def describe_errors(output: str) -> None:
    """Bytes are printed in whole MB, so only large claims tell their error."""
    sizes = [(int(a), int(b)) for a, b in re.findall(r"(-?\d+) MB, truth (\d+) MB", output)]
    kinds = {
        "time, points": [float(points) for points in re.findall(r"([\d.]+) points off", output)],
        "bytes from 30 MB, %": [100 * abs(got / truth - 1) for got, truth in sizes if truth >= 30],
    }
    for kind, errors in kinds.items():
        if len(errors) > 1:
            median, high = statistics.median(errors), statistics.quantiles(errors, n=20)[-1]
            print(
                f"error in {kind}: {len(errors)} claims, median {median:.1f}, "
                f"95th percentile {high:.1f}, worst {max(errors):.1f}"
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytop", default="build/pytop")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--late", action="store_true", help="load the agent once Python runs")
    parser.add_argument("pythons", nargs="+")
    args = parser.parse_args()
    with ThreadPoolExecutor(args.jobs) as pool:
        runs = [
            pool.submit(run_check, args.pytop, python, check, args.late)
            for python in args.pythons
            for check in ("accuracy", "unchanged")
        ]
    passed = sum(run.result().passed for run in runs)
    failed = sum(run.result().failed for run in runs)
    describe_errors("".join(run.result().output for run in runs))
    print(f"matrix: {passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
