"""--diff with -o."""

import json

import pytest


def row(file, line, seconds):
    return {"file": file, "line": line, "function": "f", "python_s": seconds, "source": "work()"}


@pytest.fixture
def diff(run, pytop, tmp_path):
    """diff(*words) compares two profiles, in which a line has moved and got slower."""
    sides = {
        "old": [row("/old/shop.py", 3, 1), row("/old/gone.py", 1, 0.5), row("/old/too.py", 1, 0.5)],
        "new": [row("/new/shop.py", 5, 4)],
    }
    for name, lines in sides.items():
        head = {"format": "pytop-profile", "version": 1, "command": [name], "elapsed_s": 5}
        (tmp_path / name).write_text(json.dumps({**head, "lines": lines}))
    return lambda *words: run(pytop, "--diff", "old", "new", *words)


def test_a_diff_is_saved_as_text_and_json(diff, tmp_path):
    ended = diff("-o", "diff.txt", "-o", "diff.json")
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")
    assert (tmp_path / "diff.txt").read_text() == diff().stdout
    saved = json.loads((tmp_path / "diff.json").read_text())
    assert (saved["format"], saved["version"]) == ("pytop-diff", 1)
    assert saved["before"] == {"command": ["old"], "elapsed_s": 5, "warnings": []}
    assert saved["totals"]["cpu_s"] == {"before": 2, "after": 4, "verdict": "worse"}
    assert saved["lines"][0] == {
        "before": {"file": "/old/shop.py", "line": 3, "function": "f"},
        "after": {"file": "/new/shop.py", "line": 5, "function": "f"},
        "cpu_s": {"before": 1, "after": 4, "verdict": "worse"},
        "wait_s": {"before": 0, "after": 0, "verdict": "same"},
    }
    assert [line["after"] for line in saved["lines"][1:]] == [None, None]
    assert saved["functions"][0]["after"] == {"file": "/new/shop.py", "function": "f"}
    assert json.loads(diff("--format", "json", "-o", "-").stdout) == saved


def test_a_diff_that_fails_its_limit_is_still_saved(diff, tmp_path):
    assert diff("--fail-above", "50", "-o", "diff.txt").returncode == 1
    assert "worse" in (tmp_path / "diff.txt").read_text()


def test_saving_a_diff_opens_no_screen(diff, terminal, pytop, tmp_path):
    assert terminal(pytop, "--diff", "old", "new", "-o", "diff.txt").wait_for_exit() == 0
    assert (tmp_path / "diff.txt").read_text() == diff().stdout


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("diff.html", "the html format cannot hold a diff; choose from .json, .txt"),
        ("diff.pytop", "the pytop format cannot hold a diff"),
        ("missing/diff.txt", "cannot write missing/diff.txt"),
    ],
)
def test_outputs_are_checked_before_anything_is_read(run, pytop, tmp_path, output, cause):
    ended = run(pytop, "--diff", "absent", "absent", "-o", "good.txt", "-o", output)
    assert (ended.returncode, cause in ended.stderr) == (125, True), ended.stderr
    assert not list(tmp_path.iterdir())


def test_a_failed_write_is_an_error(diff):
    ended = diff("--format", "json", "-o", "/dev/full")
    assert (ended.returncode, "No space left" in ended.stderr) == (125, True)
