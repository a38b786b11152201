"""What pytop costs on programs of unusual shapes, by their CPU time and their children's."""

import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Sequence

import measure
import scenarios

PROGRAM = str(scenarios.PROGRAMS / "shape.py")
NAMES = list(runpy.run_path(PROGRAM)["SHAPES"])


def cpu_s(arm: str, pytop: str, name: str) -> float:
    program = [sys.executable, "-B", PROGRAM, name]
    # OpenBLAS's threads would spin for a while after numpy is imported.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        command = scenarios.headless(arm, pytop, *program)
        return float(subprocess.check_output(command, cwd=folder, env=environment))


def report(names: Sequence[str], pytop: str, pairs: int) -> None:
    table = [["shape", "ratio"]]
    for name in names:
        ratios = [cpu_s("pytop", pytop, name) / cpu_s("plain", pytop, name) for _ in range(pairs)]
        table.append([name, measure.spread(ratios)])
    measure.print_table("Shapes", table)
