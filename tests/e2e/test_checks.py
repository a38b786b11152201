"""Each program in tests/checks, on the interpreter under test."""

import sys
from pathlib import Path

import pytest

CHECKS = Path(__file__).resolve().parents[1] / "checks"
SLOW = {
    "leak",
    "leak_in_workers",
    "leak_small_objects",
    "short_threads",
    "slow_leak",
    "straight_line",
}


def programs(folder):
    found = sorted((CHECKS / folder).glob("[!_]*.py"))
    marks = {path: [pytest.mark.slow] * (path.stem in SLOW) for path in found}
    return pytest.mark.parametrize(
        "path", [pytest.param(path, id=path.stem, marks=marks[path]) for path in found]
    )


@pytest.fixture
def check(run, pytop, python):
    def run_check(name, path):
        ended = run(sys.executable, CHECKS / name, "--pytop", pytop, "--python", python, path)
        assert ended.returncode == 0, ended.stdout + ended.stderr

    return run_check


@programs("truth")
def test_figures_are_true(check, path):
    check("accuracy.py", path)


@programs("behaviour")
def test_program_is_unchanged(check, path):
    check("unchanged.py", path)
