"""Files of version 1 open in every later version. Never make tests/fixtures again."""

import json
import re

import pytest
from harness import Profile

LEAKING = "receipts.append(bytearray(1 << 20))"
both_kinds = pytest.mark.parametrize("name", ["version-1.pytop", "version-1.json"])


@pytest.fixture
def fixtures(root):
    return root / "tests/fixtures"


@both_kinds
def test_version_1_keeps_its_figures(profile, fixtures, name):
    saved, opened = Profile(fixtures / "version-1.json"), profile("--open", fixtures / name)
    # That version had no `await_s`, and so no row for a line with no other cost.
    places = {(row["file"], row["line"]) for row in saved.lines}
    added = [row for row in opened.lines if (row["file"], row["line"]) not in places]
    for row in added:
        assert {field for field in row if field.endswith(("_s", "_bytes")) and row[field]} == {
            "await_s"
        }
    for old, new in zip(saved.lines, [r for r in opened.lines if r not in added], strict=True):
        # A leak is judged anew from a recording's history, by rules that may improve.
        kept = {field: value for field, value in old.items() if not field.startswith("leak_")}
        assert {field: new[field] for field in kept} == kept
    assert [row["source"] for row in opened.lines if row["leak_likelihood"] >= 0.95] == [LEAKING]
    assert [process["host"] for process in opened.processes] == ["web1", "web1"]
    assert opened.json["loop_blocks"] == saved.json["loop_blocks"]


@both_kinds
def test_version_1_is_reported_and_compared(run, pytop, fixtures, name):
    report = run(pytop, "--open", fixtures / name).stdout
    assert "leak at shop.py:17" in report
    assert re.search(rf"\+25 .* 17 +{re.escape(LEAKING)}", report)
    diff = run(pytop, "--fail-above", "0", "--diff", fixtures / "version-1.json", fixtures / name)
    assert (diff.returncode, diff.stdout.count("no change beyond noise")) == (0, 2)


def test_a_json_profile_is_not_given_a_history(run, pytop, fixtures, tmp_path):
    ended = run(pytop, "--open", fixtures / "version-1.json", "-o", "run.pytop")
    assert (ended.returncode, "no history" in ended.stderr) == (125, True)
    assert not (tmp_path / "run.pytop").exists()


def test_an_estimate_of_gpu_time_stays_marked(profile, run, pytop, fixtures, tmp_path):
    saved = json.loads((fixtures / "version-1.json").read_text())
    saved["gpu_estimated"] = True
    saved["lines"][0]["gpu_s"] = saved["elapsed_s"] / 2
    (tmp_path / "gpu.json").write_text(json.dumps(saved))
    assert "GPU ~50%" in run(pytop, "--open", "gpu.json").stdout
    assert profile("--open", "gpu.json").json["gpu_estimated"] is True
