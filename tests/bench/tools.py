"""How each profiler is told to run a Python script."""

import sys
from collections.abc import Sequence
from pathlib import Path

BIN = Path(sys.executable).parent

# The control runs no profiler: its spread is the machine's noise.
# Scalene's await profiling, on by default, does not get through async_tree in ten minutes.
# Tachyon is the standard library's sampler.
TOOLS = {
    "control": "{python} {script}",
    "pytop": "{pytop} --headless -q -o profile.json {python} {script}",
    "pytop-cpu": "{pytop} --headless -q --cpu-only -o profile.json {python} {script}",
    "scalene": "{python} -m scalene run --no-async -o profile.json {script} ---",
    "scalene-cpu": "{python} -m scalene run --no-async --cpu-only -o profile.json {script} ---",
    "py-spy": "{bin}/py-spy record --format raw -o profile.txt -- {python} {script}",
    "austin": "{bin}/austin -i 10ms -o profile.mojo {python} {script}",
    "memray": "{python} -m memray run --force -o profile.bin {script}",
    "tachyon": "{python} -m profiling.sampling run -r 100 --collapsed -o profile.txt {script}",
}
# The interpreters that a tool is here for, from the first up to the second; see bench.txt.
VERSIONS = {
    "scalene": ((3, 9), (3, 15)),
    "scalene-cpu": ((3, 9), (3, 15)),
    "austin": ((3, 9), (3, 14)),
    "tachyon": ((3, 15), (4, 0)),
}


def runs_here(tool: str) -> bool:
    first, end = VERSIONS.get(tool, ((3, 9), (4, 0)))
    return first <= sys.version_info[:2] < end


def command(tool: str, pytop: str, script: str, arguments: Sequence[str] = ()) -> list[str]:
    places = {"pytop": pytop, "python": sys.executable, "bin": BIN, "script": script}
    return [*(word.format(**places) for word in TOOLS[tool].split()), *arguments]
