"""Each profiler's slowdown on the pyperformance benchmarks of the Scalene paper."""

import json
import shutil
import statistics
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import measure
import tools
from measure import Cost, RunError

SOURCES = Path(sysconfig.get_path("purelib"), "pyperformance/data-files/benchmarks")


class Benchmark(NamedTuple):
    folder: str
    repeats: int  # enough for a second or two
    arguments: Sequence[str] = ()


BENCHMARKS = {
    "async_tree_none": Benchmark("bm_async_tree", 3, ["none"]),
    "async_tree_io": Benchmark("bm_async_tree", 1, ["io"]),
    "async_tree_cpu_io_mixed": Benchmark("bm_async_tree", 2, ["cpu_io_mixed"]),
    "async_tree_memoization": Benchmark("bm_async_tree", 2, ["memoization"]),
    "docutils": Benchmark("bm_docutils", 1),
    "fannkuch": Benchmark("bm_fannkuch", 4),
    "mdp": Benchmark("bm_mdp", 1),
    "pprint": Benchmark("bm_pprint", 1),
    "raytrace": Benchmark("bm_raytrace", 5),
    "sympy": Benchmark("bm_sympy", 2),
}

Ratios = dict[str, dict[str, list[Cost]]]  # by tool, then by benchmark: one for each pair


def run_once(benchmark: Benchmark, tool: str, pytop: str, folder: Path) -> Cost:
    """The time that the benchmark measured itself, and the CPU time of every process."""
    result = folder / "result.json"
    result.unlink(missing_ok=True)
    arguments = ["--worker", "--loops=1", "--warmups=0", f"--values={benchmark.repeats}"]
    arguments += [f"--append={result}", *benchmark.arguments]
    cost = measure.run(tools.command(tool, pytop, "run_benchmark.py", arguments), folder)
    if not result.exists():
        raise RunError("the benchmark left no result")
    parts = json.loads(result.read_text())["benchmarks"]
    timed = sum(sum(run["values"]) for part in parts for run in part["runs"])
    return Cost(timed, cost.cpu_s)


def run_round(name: str, order: Sequence[str], pytop: str, folder: Path) -> dict[str, Cost]:
    """Each tool's ratio to a plain run next to it. Two tools share the one between them."""
    ratios = {}
    for first in range(0, len(order), 2):
        costs = {}
        for arm in [order[first], "plain", *order[first + 1 : first + 2]]:
            try:
                tool = "control" if arm == "plain" else arm
                costs[arm] = run_once(BENCHMARKS[name], tool, pytop, folder)
            except RunError as error:
                print(f"{arm} failed on {name}: {error}", flush=True)
        if plain := costs.pop("plain", None):
            for tool, cost in costs.items():
                ratios[tool] = Cost(cost.wall_s / plain.wall_s, cost.cpu_s / plain.cpu_s)
    return ratios


def collect(names: Sequence[str], chosen: Sequence[str], pytop: str, pairs: int) -> Ratios:
    ratios: Ratios = {tool: {name: [] for name in names} for tool in chosen}
    for name in names:
        benchmark = BENCHMARKS[name]
        with tempfile.TemporaryDirectory() as scratch:
            # Outside site-packages, so that every profiler takes it for the user's code.
            folder = Path(shutil.copytree(SOURCES / benchmark.folder, Path(scratch, name)))
            for pair in range(pairs):
                print(f"{name}: pair {pair + 1} of {pairs}", file=sys.stderr)
                order = measure.in_turn(chosen, pair)
                for tool, ratio in run_round(name, order, pytop, folder).items():
                    ratios[tool][name].append(ratio)
    return ratios


def column(by_benchmark: dict[str, list[Cost]], field: str, pairs: int) -> list[str]:
    """A cell for each benchmark, then the median and the worst of their medians."""
    cells, medians = [], []
    for costs in by_benchmark.values():
        values = [getattr(cost, field) for cost in costs]
        lost = f", {pairs - len(values)} failed" if len(values) < pairs else ""
        cells.append(measure.spread(values) + lost if values else "failed")
        medians += [statistics.median(values)] if values else []
    if not medians:
        return [*cells, "-", "-"]
    return [*cells, f"{statistics.median(medians):.2f}", f"{max(medians):.2f}"]


def report(names: Sequence[str], chosen: Sequence[str], pytop: str, pairs: int) -> None:
    ratios = collect(names, chosen, pytop, pairs)
    titles = {"wall_s": "Slowdown", "cpu_s": "Total CPU time, start-up and profiler included"}
    for field, title in titles.items():
        columns = [[tool, *column(ratios[tool], field, pairs)] for tool in chosen]
        rows = list(zip(["benchmark", *names, "median", "worst"], *columns))
        measure.print_table(f"{title}, as a ratio to the paired plain run", rows)
