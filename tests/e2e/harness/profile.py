"""Reading a JSON profile by the `# @tag` comments of the program that it describes."""

import json
import re
from pathlib import Path

import pytest

MB = 1 << 20
CPU_FIELDS = ("python_s", "native_s", "system_s")


def tagged_lines(program, tag):
    """The numbers of the lines of `program` that end in `# @tag`."""
    lines = Path(program).read_text(errors="replace").splitlines()
    found = [n for n, text in enumerate(lines, 1) if re.search(rf"# @{tag}$", text)]
    assert found, f"no line of {program} is tagged @{tag}"
    return found


def tagged_line(program, tag):
    (number,) = tagged_lines(program, tag)
    return number


def about_seconds(truth):
    """Equal to a time that is within a tenth of `truth`, or within four samples."""
    return pytest.approx(truth, rel=0.1, abs=0.04)


def about_megabytes(truth):
    """Equal to a count of bytes that is within 15% of `truth` MB, or within 4 MB."""
    return pytest.approx(truth * MB, rel=0.15, abs=4 * MB)


def total(rows, field):
    """The sum of a profile field, or of `cpu_s`, over `rows`."""
    fields = CPU_FIELDS if field == "cpu_s" else (field,)
    return sum(row.get(name, 0) for row in rows for name in fields)


class Profile:
    """A profile, with the run that made it (a CompletedProcess) where there was one."""

    def __init__(self, path, run=None):
        self.json = json.loads(Path(path).read_text())
        self.lines = self.json["lines"]
        self.processes = self.json["processes"]
        self.run = run

    def rows(self, file=None, tag=None):
        """All rows, those of one file, or those of its lines tagged `tag`."""
        rows = [row for row in self.lines if file is None or row["file"] == str(file)]
        if tag is None:
            return rows
        numbers = tagged_lines(file, tag)
        return [row for row in rows if row["line"] in numbers]

    def total(self, field, file=None, tag=None):
        return total(self.rows(file, tag), field)

    def share(self, field, file, tag=None):
        """The part, from 0 to 1, of the whole profile's `field` that these lines have."""
        return self.total(field, file, tag) / self.total(field)

    def labels(self, kind):
        """The labels of one kind, by name."""
        return {row["name"]: row for row in self.json["labels"] if row["kind"] == kind}
