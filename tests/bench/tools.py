"""How each profiler is told to run a Python script."""

import sys
from collections.abc import Sequence
from pathlib import Path

BIN = Path(sys.executable).parent

# The control runs no profiler: its spread is the machine's noise.
# Scalene's await profiling, on by default, does not get through async_tree in ten minutes.
TOOLS = {
    "control": "{python} {script}",
    "pytop": "{pytop} --headless -q -o profile.json {python} {script}",
    "pytop-cpu": "{pytop} --headless -q --cpu-only -o profile.json {python} {script}",
    "scalene": "{python} -m scalene run --no-async -o profile.json {script} ---",
    "scalene-cpu": "{python} -m scalene run --no-async --cpu-only -o profile.json {script} ---",
    "py-spy": "{bin}/py-spy record --format raw -o profile.txt -- {python} {script}",
    "austin": "{bin}/austin -i 10ms -o profile.mojo {python} {script}",
    "memray": "{python} -m memray run --force -o profile.bin {script}",
}


def command(tool: str, pytop: str, script: str, arguments: Sequence[str] = ()) -> list[str]:
    places = {"pytop": pytop, "python": sys.executable, "bin": BIN, "script": script}
    return [*(word.format(**places) for word in TOOLS[tool].split()), *arguments]
