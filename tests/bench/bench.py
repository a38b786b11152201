"""Measure what pytop and other profilers cost, in interleaved pairs of plain and profiled runs.

Every figure is a median over the pairs, with the lowest and the highest in brackets.
"""

import argparse
import os
import platform
import re
import sys
from importlib import metadata
from pathlib import Path

import measure
import scenarios
import shapes
import slowdown
import tools

PACKAGES = ("pyperformance", "scalene", "py-spy", "austin-dist", "memray")


def describe_machine(pairs: int) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    print(f"CPython {platform.python_version()}, {cores}, Linux {platform.release()}")
    installed = {
        package.metadata["Name"].lower(): package.version for package in metadata.distributions()
    }
    print(", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed))
    print(f"{pairs} pairs; load average {os.getloadavg()[0]:.2f} at the start", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytop", default="build/pytop", type=os.path.abspath)
    parser.add_argument(
        "--baseline",
        type=os.path.abspath,
        metavar="PYTOP",
        help="pair the benchmarks with runs under this build of pytop, not with plain runs",
    )
    parser.add_argument("--pairs", default=5, type=int)
    parts = {
        "benchmarks": list(slowdown.BENCHMARKS),
        "tools": list(tools.TOOLS),
        "scenarios": list(scenarios.SCENARIOS),
        "shapes": shapes.NAMES,
    }
    for option, names in parts.items():
        parser.add_argument(
            f"--{option}",
            nargs="*",
            default=names,
            choices=names,
            metavar="NAME",
            help=f"default: {' '.join(names)}; give no name for none",
        )
    args = parser.parse_args()
    if args.pairs < 1:
        parser.error("--pairs must be at least 1")

    measure.adopt_orphans()
    describe_machine(args.pairs)
    chosen = [tool for tool in args.tools if tools.runs_here(tool)]
    if args.benchmarks and chosen:
        slowdown.report(args.benchmarks, chosen, args.pytop, args.pairs, args.baseline)
    if args.shapes:
        shapes.report(args.shapes, args.pytop, args.pairs)
    if args.scenarios:
        try:
            scenarios.report(args.scenarios, args.pytop, args.pairs)
        except measure.RunError as error:
            sys.exit(f"A scenario failed: {error}")


if __name__ == "__main__":
    main()
