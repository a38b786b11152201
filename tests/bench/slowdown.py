"""Each profiler's slowdown on the pyperformance benchmarks of the Scalene paper."""

import itertools
import shutil
import statistics
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Optional

import measure
import tools
import turns
from measure import RunError
from turns import Cost

SOURCES = Path(sysconfig.get_path("purelib"), "pyperformance/data-files/benchmarks")
CONTENDER = Path(__file__).resolve().parent / "programs/contender.py"


class Benchmark(NamedTuple):
    folder: str
    repeats: int  # enough for a second or two
    arguments: Sequence[str] = ()


BENCHMARKS = {
    "async_tree_none": Benchmark("bm_async_tree", 2, ["none"]),
    "async_tree_io": Benchmark("bm_async_tree", 1, ["io"]),
    "async_tree_cpu_io_mixed": Benchmark("bm_async_tree", 2, ["cpu_io_mixed"]),
    "async_tree_memoization": Benchmark("bm_async_tree", 2, ["memoization"]),
    "docutils": Benchmark("bm_docutils", 1),
    "fannkuch": Benchmark("bm_fannkuch", 3),
    "mdp": Benchmark("bm_mdp", 1),
    "pprint": Benchmark("bm_pprint", 1),
    "raytrace": Benchmark("bm_raytrace", 4),
    "sympy": Benchmark("bm_sympy", 1),
}

Ratios = dict[str, dict[str, list[Cost]]]  # by tool, then by benchmark: one for each pair


def collect(
    names: Sequence[str], chosen: Sequence[str], pytop: str, pairs: int, baseline: Optional[str]
) -> Ratios:
    ratios: Ratios = {tool: {name: [] for name in names} for tool in chosen}
    for name in names:
        benchmark = BENCHMARKS[name]
        arguments = [str(benchmark.repeats), *benchmark.arguments]
        other = "pytop" if baseline else "control"
        reference = tools.command(other, baseline or pytop, CONTENDER.name, arguments)
        with tempfile.TemporaryDirectory() as scratch:
            # Outside site-packages, so that every profiler takes it for the user's code.
            folder = Path(shutil.copytree(SOURCES / benchmark.folder, Path(scratch, name)))
            shutil.copy(CONTENDER, folder)
            for pair, tool in itertools.product(range(pairs), chosen):
                print(f"{name}: {tool}, pair {pair + 1} of {pairs}", file=sys.stderr)
                costs = ratios[tool][name]
                profiled = tools.command(tool, pytop, CONTENDER.name, arguments)
                try:
                    expected = costs[-1].wall_s if costs else 1
                    costs.append(turns.race(reference, profiled, folder, expected))
                except RunError as error:
                    print(f"{tool} failed on {name}: {error}", flush=True)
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
    return [*cells, f"{statistics.median(medians):.3f}", f"{max(medians):.3f}"]


def report(
    names: Sequence[str], chosen: Sequence[str], pytop: str, pairs: int, baseline: Optional[str]
) -> None:
    ratios = collect(names, chosen, pytop, pairs, baseline)
    reference = "baseline" if baseline else "plain"
    titles = {"wall_s": "Slowdown", "cpu_s": "CPU time with the profiler's own"}
    for field, title in titles.items():
        columns = [[tool, *column(ratios[tool], field, pairs)] for tool in chosen]
        rows = list(zip(["benchmark", *names, "median", "worst"], *columns))
        measure.print_table(f"{title}, as a ratio to the paired {reference} run", rows)
