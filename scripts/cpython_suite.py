"""Run parts of CPython's own test suite with and without pytop, and compare each test's outcome."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from count_tests import outcome

SUITES = [
    "test_threading",
    "test_signal",
    "test_subprocess",
    "test_os",
    "test_mmap",
    "test_ctypes",
    "test_asyncio",
    "test_concurrent_futures",
]
HANG_S = 1200
# It can spin for ever on 3.12 and 3.13, with no profiler too.
ENDLESS = "test_print_exception_gh_102056"


def outcomes(launcher: list[str], python: str, suite: str) -> dict[str, str]:
    """Each test's outcome by name; nothing if the interpreter crashed or hung."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        options = [f"--timeout={HANG_S}", f"--junit-xml={report}", f"--ignore={ENDLESS}"]
        command = [python, "-m", "test", *options, suite]
        run = subprocess.run([*launcher, *command], stdin=subprocess.DEVNULL, capture_output=True)
        if not report.exists():
            sys.stderr.buffer.write(run.stderr[-4000:])
            return {}
        cases = ElementTree.parse(report).iter("testcase")
        return {case.attrib["name"]: outcome(case) for case in cases if "name" in case.attrib}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytop", default="build/pytop")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("suites", nargs="*", default=SUITES)
    args = parser.parse_args()
    same = changed = 0
    for suite in args.suites:
        plain = outcomes([], args.python, suite)
        if not plain:
            sys.exit(
                f"{args.python} cannot run {suite}. Choose an interpreter that has the test "
                "package: a pyenv build, or Debian's with libpython3-testsuite."
            )
        profiled = outcomes([args.pytop, "--headless", "-q"], args.python, suite)
        differing = [name for name in plain if profiled.get(name) != plain[name]]
        for name in differing:
            print(f"FAIL {name}: {profiled.get(name, 'not run')}, without pytop {plain[name]}")
        print(f"{suite}: {len(differing)} of {len(plain)} outcomes differ", flush=True)
        same += len(plain) - len(differing)
        changed += len(differing)
    print(f"cpython: {same} passed, {changed} failed")
    return 1 if changed else 0


if __name__ == "__main__":
    sys.exit(main())
