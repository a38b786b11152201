"""The check of includes that `make lint` runs, on small trees."""

import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_includes.py"
SOUND_TREE = {
    "src/base/span.h": "#include <stddef.h>",
    "sampler/shared/ring.h": '#include "base/span.h"',
    "sampler/thread/entry.h": '#include "sampler/shared/ring.h"',
    "sampler/thread/totals.h": "",
    "sampler/program/core/agent.h": '#include "sampler/thread/entry.h"',
    "sampler/program/rights.h": '#include "sampler/program/core/agent.h"',
    "sampler/hooks/global.h": '#include "sampler/program/rights.h"',
}


@pytest.fixture
def check(run, tmp_path):
    def check_with(files):
        for name, text in {**SOUND_TREE, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        return run(sys.executable, SCRIPT, tmp_path)

    return check_with


def test_a_sound_tree_passes(check):
    result = check({})
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("source", "name", "header"),
    [
        ("sampler/program/a.c", '"sampler/hooks/global.h"', "sampler/hooks/global.h"),
        ("sampler/program/a.c", '"sampler/thread/totals.h"', "sampler/thread/totals.h"),
        ("sampler/shared/a.c", '"../thread/totals.h"', "sampler/thread/totals.h"),
        ("src/base/a.c", "<sampler/shared/ring.h>", "sampler/shared/ring.h"),
        ("src/without_a_row/a.c", '"base/span.h"', "src/base/span.h"),
    ],
)
def test_an_include_that_points_the_wrong_way_fails(check, source, name, header):
    result = check({source: f"#include {name}"})
    assert result.returncode == 1
    assert result.stderr.startswith(f"{source}:1: includes {header}, ")


def test_a_cycle_of_allowed_includes_fails(check):
    result = check({"sampler/program/core/a.c": '#include "sampler/program/rights.h"'})
    assert result.returncode == 1
    assert result.stderr.startswith("a cycle between folders: ")
    assert "sampler/program/core/a.c:1: includes sampler/program/rights.h" in result.stderr
