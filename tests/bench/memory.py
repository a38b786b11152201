"""What pytop, memray and Scalene say of a line's memory, beside the growth of the kernel's RSS."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Callable

import measure
import memray
import tools

MB = 1 << 20
PACKAGES = ("memray", "scalene", "numpy", "pandas", "polars", "pyarrow", "duckdb")
PROGRAM = """\
def rss(): return int(open("/proc/self/statm").read().split()[1]) * 4096
{}
before = rss()
{}
__import__("time").sleep(1.5)
open("grown", "w").write(str(rss() - before))
"""
LINE = 4
# What prepares, and the line in question.
SHAPES = {
    "Python objects": ("pass", "x = [bytes(360) for _ in range(1_000_000)]"),
    "pyarrow": ("import pyarrow as pa; pa.repeat(1.0, 9)", "x = pa.repeat(1.0, 50_000_000)"),
    "pandas strings": (
        "import pandas as pd; one = pd.Series(['thirty-two bytes of text, or so'])",
        "x = pd.concat([one.repeat(100_000)] * 100, ignore_index=True).str.upper()",
    ),
    "polars": ("import polars as pl", "x = pl.int_range(50_000_000, eager=True)"),
    "DuckDB": (
        "import duckdb; db = duckdb.connect()",
        "db.execute('create table t as select random() from range(50000000)')",
    ),
    "`np.zeros`, never touched": ("import numpy as np", "x = np.zeros(50_000_000)"),
    "Filling an earlier `np.zeros`": ("import numpy as np; x = np.zeros(50_000_000)", "x[:] = 1"),
    "Filling an `np.memmap`": (
        "import numpy as np; x = np.memmap('data', 'f8', 'w+', shape=50_000_000)",
        "x[:] = 1",
    ),
}


def by_kernel(script: Path) -> float:
    return int(script.with_name("grown").read_text()) / MB


def by_pytop(script: Path) -> float:
    rows = json.loads(script.with_name("profile.json").read_text())["lines"]
    ours = [row for row in rows if (row["file"], row["line"]) == (str(script), LINE)]
    return float(sum(row["resident_bytes"] for row in ours) / MB)


def by_memray(script: Path) -> float:
    """Its flame graph's default: what was allocated under the line at the high-water mark."""
    records = memray.FileReader(
        script.with_name("profile.bin")
    ).get_high_watermark_allocation_records()
    place = (script.name, LINE)
    return float(
        sum(
            record.size
            for record in records
            if place in ((Path(file).name, line) for _, file, line in record.stack_trace())
        )
        / MB
    )


def by_scalene(script: Path) -> float:
    files = json.loads(script.with_name("profile.json").read_text())["files"]
    rows = files.get(str(script), {"lines": []})["lines"]
    return float(sum(row["n_peak_mb"] for row in rows if row["lineno"] == LINE))


READERS: dict[str, Callable[[Path], float]] = {
    "control": by_kernel,
    "pytop": by_pytop,
    "memray": by_memray,
    "scalene": by_scalene,
}


def answer(tool: str, pytop: str, source: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "job.py").resolve()
        script.write_text(source)
        command = tools.command(tool, pytop, script.name)
        ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
        if ended.returncode:
            print(f"{tool} failed: {ended.stderr[-500:]}", file=sys.stderr)
            return "failed"
        return f"{READERS[tool](script):.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytop", default="build/pytop", type=os.path.abspath)
    pytop = parser.parse_args().pytop
    print(", ".join(f"{name} {metadata.version(name)}" for name in PACKAGES))
    rows = [["line", "kernel", *list(READERS)[1:]]]
    for name, shape in SHAPES.items():
        rows.append([name, *(answer(tool, pytop, PROGRAM.format(*shape)) for tool in READERS)])
    measure.print_table("MB on the line", rows)


if __name__ == "__main__":
    main()
