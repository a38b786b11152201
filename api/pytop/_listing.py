"""A JSON profile as the annotated lines that go under a cell."""

from __future__ import annotations

import html
import linecache
import os
from collections import defaultdict
from typing import Any, NamedTuple

MB = 1 << 20
CPU_FIELDS = ("python_s", "native_s", "system_s")
LEVEL_FIELDS = ("live_bytes", "peak_bytes", "resident_bytes")
# Each column's title, its field, and the least that it shows.
COLUMNS = (
    ("Python", "python_s", 0.005),
    ("Native", "native_s", 0.005),
    ("System", "system_s", 0.005),
    ("Wait", "wait_s", 0.005),
    ("GPU", "gpu_s", 0.005),
    ("Allocated", "alloc_bytes", MB / 2),
    ("Net", "live_bytes", MB / 2),
    ("Peak", "peak_bytes", MB / 2),
    ("Resident", "resident_bytes", MB / 2),
)
ACTIVE_SHARE, HOT_SHARE = 0.01, 0.33
MAX_LINES_ELSEWHERE = 30
HOT_STYLE = "color:#e5352b;font-weight:bold;"

Costs = dict[str, Any]


class Row(NamedTuple):
    number: int
    costs: Costs
    source: str
    is_hot: bool


def _cpu(costs: Costs) -> float:
    return float(sum(costs.get(field, 0) for field in CPU_FIELDS))


def _amount(field: str, value: float) -> str:
    return f"{value:.2f} s" if field.endswith("_s") else f"{value / MB:,.0f} MB"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text.expandtabs(4))


def _is_in(path: str, cell_file: str) -> bool:
    """A cell's path is the name that its code has, and then its prompt."""
    return path.rpartition("/")[0].strip("/") == cell_file.removesuffix(".py").strip("/<>")


def _title(path: str) -> str:
    name = os.path.basename(path)
    return name if name.startswith("In [") else path


class Listing:
    """All lines of one cell, and the costliest lines of your code elsewhere."""

    def __init__(self, profile: Costs, cell_file: str) -> None:
        self._profile = profile
        # In a part of a longer run, these would be that run's.
        for costs in [profile["totals"], *profile["lines"]] if "window" in profile else []:
            for field in ("peak_bytes", "resident_bytes"):
                costs.pop(field, None)
        self._files: dict[str, list[Row]] = defaultdict(list)
        own = [line for line in profile["lines"] if _is_in(line["file"], cell_file)]
        by_number = {line["line"]: line for line in own}
        for number, source in enumerate(linecache.getlines(cell_file)[1:], 2):
            self._add("This cell", number, by_number.get(number, {}), source)
        others = [line for line in profile["lines"] if line not in own and self._is_active(line)]
        others.sort(key=self._weight, reverse=True)
        self._left_out = max(len(others) - MAX_LINES_ELSEWHERE, 0)
        for line in others[:MAX_LINES_ELSEWHERE]:
            self._add(_title(line["file"]), line["line"], line, line.get("source", ""))
        rows = [row for rows in self._files.values() for row in rows]
        self._columns = [
            (title, field, least)
            for title, field, least in COLUMNS
            if any(abs(row.costs.get(field, 0)) >= least for row in rows)
        ]

    def _weight(self, costs: Costs) -> float:
        """Its share of the time or of the memory, whichever is larger."""
        totals = self._profile["totals"]
        seconds = _cpu(costs) + costs.get("gpu_s", 0)
        # Idle threads of the kernel wait for as long as the cell runs.
        seconds += costs.get("wait_s", 0) if costs.get("yours") else 0
        size = max(costs.get(field, 0) for field in LEVEL_FIELDS)
        most = max(size, 3 * MB, *(totals.get(field, 0) for field in LEVEL_FIELDS))
        return float(max(seconds / max(self._profile["elapsed_s"], _cpu(totals), 0.1), size / most))

    def _is_active(self, costs: Costs) -> bool:
        has_figure = any(abs(costs.get(field, 0)) >= least for _, field, least in COLUMNS)
        return has_figure and self._weight(costs) >= ACTIVE_SHARE

    def _add(self, title: str, number: int, costs: Costs, source: str) -> None:
        is_hot = self._weight(costs) >= HOT_SHARE
        self._files[title].append(Row(number, costs, _printable(source.rstrip()), is_hot))

    def _summary(self) -> list[str]:
        totals = self._profile["totals"]
        parts = [f"{self._profile['elapsed_s']:.2f} s", f"CPU {_cpu(totals):.2f} s"]
        for name, field in (("net", "live_bytes"), ("peak", "peak_bytes")):
            parts += [f"{name} {_amount(field, totals[field])}"] if field in totals else []
        lines = [f"pytop: {', '.join(parts)}, {self._profile['samples']} samples"]
        lines += [f"! {note['text']}" for note in self._profile["notices"]]
        lines += [f"{self._left_out} more lines; -o FILE saves them all"] * bool(self._left_out)
        return [_printable(line) for line in lines]

    def _cells(self, row: Row) -> list[str]:
        return [
            _amount(field, row.costs[field]) if abs(row.costs.get(field, 0)) >= least else ""
            for _, field, least in self._columns
        ]

    def text(self) -> str:
        lines = self._summary()
        heading = "".join(f"{title:>10}" for title, _, _ in self._columns)
        for title, rows in self._files.items():
            lines += ["", f" {heading}  Line  {_printable(title)}"]
            for row in sorted(rows, key=lambda row: row.number):
                cells = "".join(f"{cell:>10}" for cell in self._cells(row))
                lines += [f"{'*' if row.is_hot else ' '}{cells}{row.number or '':>6}  {row.source}"]
        return "\n".join(line.rstrip() for line in lines)

    def html(self) -> str:
        def table_row(tag: str, cells: list[str], last: str, style: str) -> str:
            figures = "".join(
                f'<{tag} style="{style}white-space:nowrap;text-align:right">{cell}</{tag}>'
                for cell in cells
            )
            # Jupyter takes text between dollar signs for mathematics, but not in <code>.
            code = (
                f'<code style="{style}background:none;white-space:pre">{html.escape(last)}</code>'
            )
            return f'<tr>{figures}<{tag} style="text-align:left">{code}</{tag}></tr>'

        titles = [*(title for title, _, _ in self._columns), "Line"]
        body = []
        for title, rows in self._files.items():
            body += [table_row("th", titles, _printable(title), "")]
            for row in sorted(rows, key=lambda row: row.number):
                cells = [*self._cells(row), str(row.number or "")]
                body += [table_row("td", cells, row.source, HOT_STYLE if row.is_hot else "")]
        summary = html.escape("\n".join(self._summary()))
        return f'<pre>{summary}</pre><table style="margin-left:0">{"".join(body)}</table>'
