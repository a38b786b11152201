"""Fail on an include that points the wrong way, or that closes a cycle between folders.

Usage: check_includes.py [ROOT]
"""

import os
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

# What each part may include besides itself and src/base: folders, or single headers. A folder
# stands for its subfolders too, and a file obeys the nearest row above it.
ALLOWED = {
    "sampler/hooks": "sampler/program sampler/shared src/os src/python src/wire",
    "sampler/program": "sampler/thread/entry.h sampler/shared src/elf src/os src/python src/wire",
    "sampler/thread": "sampler/shared src/account src/os src/python src/resident src/wire",
    "sampler/shared": "src/os src/python src/wire",
    "src/cli": "tui src/capture src/dump src/outside src/report src/profile src/os",
    "tui": "src/capture src/outside src/profile src/report",
    "src/push": "src/capture src/cli/version.h src/profile/feed src/profile/model src/wire",
    "src/outside": "src/account src/capture src/elf src/os src/profile src/python src/remote "
    "src/resident src/wire",
    "src/capture": "src/device src/dump src/elf src/os src/profile src/report src/symbols src/wire",
    "src/dump": "src/os src/profile src/python src/remote src/symbols src/wire",
    "src/remote": "src/elf src/os src/python",
    "src/report": "src/os src/profile src/wire",
    "src/device": "src/os src/profile src/symbols src/wire",
    "src/symbols": "src/os src/profile src/wire",
    "src/profile/query": "src/profile/model",
    "src/profile/feed": "src/profile/model src/wire",
    "src/profile/model": "src/wire",
    "src/account": "src/wire",
    "src/resident": "src/os",
    "src/python": "src/wire",
    "src/elf": "src/os",
    "src/os": "src/wire",
    "src/wire": "",
    "src/base": "",
}
TOP_FOLDERS = ("sampler", "src", "tui")
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


class Include(NamedTuple):
    source: Path
    line: int
    header: Path

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: includes {self.header}"


def includes_of(root: Path, source: Path) -> Iterator[Include]:
    """Those that name a file of the tree, found as the compiler finds it."""
    for line, text in enumerate((root / source).read_text().splitlines(), 1):
        if match := INCLUDE.match(text):
            for folder in (source.parent, Path("src"), Path()):
                header = Path(os.path.normpath(folder / match[1]))
                if (root / header).is_file():
                    yield Include(source, line, header)
                    break


def wrong_ways(includes: list[Include]) -> Iterator[str]:
    for include in includes:
        part = next((str(name) for name in include.source.parents if str(name) in ALLOWED), None)
        if part is None:
            yield f"{include}, but {include.source.parent} has no row in scripts/check_includes.py"
        elif not any(
            map(include.header.is_relative_to, [part, "src/base", *ALLOWED[part].split()])
        ):
            yield f"{include}, which {part} may not"


def first_cycle(includes: list[Include]) -> Iterator[str]:
    arrows = {(include.source.parent, include.header.parent): include for include in includes}
    order: TopologicalSorter[Path] = TopologicalSorter()
    for source, target in arrows:
        if source != target:
            order.add(target, source)
    try:
        order.prepare()
    except CycleError as error:
        folders: list[Path] = error.args[1]
        yield "a cycle between folders: " + " -> ".join(map(str, folders))
        for index in range(len(folders) - 1):
            yield f"  {arrows[folders[index], folders[index + 1]]}"


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    sources = sorted(path for top in TOP_FOLDERS for path in (root / top).rglob("*.[ch]"))
    includes = [each for path in sources for each in includes_of(root, path.relative_to(root))]
    problems = [*wrong_ways(includes), *first_cycle(includes)]
    if not sources:
        problems.append(f"{root} has no C sources")
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
