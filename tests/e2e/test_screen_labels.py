"""The Labels view, and labels in the other views and the reports, on a stream of known figures."""

import json
import re

import pytest
from harness.played_site import write_site

BOOKS = "/books/<int:id>"


@pytest.fixture
def site(tmp_path):
    return write_site(tmp_path / "site.pytop")


@pytest.fixture
def window(pytop, site, terminal):
    window = terminal(pytop, "--open", site, size=(80, 24))
    window.wait_for("quit")
    return window


def test_one_key_shows_the_slowest_of_each_kind_at_80_by_24(window):
    window.press("9")
    screen = window.wait_for("└ numpy")
    assert screen.selected().split() == f"4.0 s 3.6 s 400 ms 100 40 ms {BOOKS}".split()
    assert re.fullmatch(r" +1.0 s +1.0 s +~10 +~100 ms  /quote", screen.line("/quote"))
    assert re.search(r"2.5 s +\+20 MB .* 10 +250 ms  shop.tasks.invoice", screen.text)
    order = ["Endpoints", "Jobs", "Templates", "books.html", "home.html", "Imports", "pandas"]
    assert sorted(order, key=screen.row) == order


def test_the_rest_of_a_kind_is_sorted_searched_and_unfolded(window):
    window.press("9", "<")
    assert "/quote" in window.wait_for("PER CALL▼").selected()
    window.press("T", "/")
    window.type("minor/29")
    window.press("Enter")
    window.wait_for(lambda screen: "/minor/29" in screen.selected())
    window.press("BSpace", "g")
    screen = window.wait_for("27 more")
    window.press(*"j" * (screen.row("27 more") - screen.row(BOOKS)), "Enter")
    assert "27 more" not in window.wait_for("/minor/8")


def test_enter_narrows_every_view_and_what_is_saved(window, tmp_path):
    window.press("9", "Enter")
    screen = window.wait_for(f"only endpoint {BOOKS}")
    assert "books.html" in screen and "home.html" not in screen and "Jobs" not in screen
    window.press("1")
    screen = window.wait_for("site.py:3 ")
    assert screen.line("site.py:3 ").split()[:2] == ["6", "4"] and "tasks.py:7  " not in screen
    window.press("4")
    assert "invoice" not in window.wait_for("books.html <template>")
    window.press("5")
    window.wait_for("No likely leak under this label")
    window.press("o", "C-u")
    window.type("part.json")
    window.press("Enter")
    window.wait_for("Saved part.json (whole run of one endpoint)")
    saved = json.loads((tmp_path / "part.json").read_text())
    assert saved["totals"]["python_s"] == pytest.approx(3.6)
    assert [label["name"] for label in saved["labels"]] == [BOOKS, "books.html"]
    assert saved["notices"][0]["text"] == f"this covers only endpoint {BOOKS}"
    window.press("9", "Escape")
    assert "only endpoint" not in window.wait_for("shop.tasks.invoice")


def test_the_drill_down_says_what_a_line_works_for(window):
    window.press("j", "j", "Enter")
    screen = window.wait_for("Works for")
    assert re.search(rf"75% .* endpoint +{BOOKS}\n +25% .* endpoint +/home", screen.text)
    window.press("j", "j", "j", "Enter")
    assert "site.py:11" not in window.wait_for("only endpoint /home")


def test_a_profile_without_labels_says_what_would_appear(pytop, root, terminal):
    window = terminal(pytop, "--open", root / "tests/fixtures/version-1.pytop", size=(80, 24))
    window.wait_for("quit")
    window.press("9")
    window.wait_for("No endpoint, job, test, template or import")


def test_a_json_profile_shows_them_and_cannot_narrow(pytop, run, site, terminal):
    run(pytop, "--open", site, "-o", "site.json")
    window = terminal(pytop, "--open", "site.json", size=(80, 24))
    window.wait_for("quit")
    window.press("9", "Enter")
    screen = window.wait_for("no stacks to narrow")
    assert "~100 ms" in screen and "└ numpy" in screen


def test_the_text_report_and_folded_stacks_have_them(pytop, run, site, tmp_path):
    run(pytop, "--open", site, "-o", "site.txt", "-o", "site.folded")
    report = (tmp_path / "site.txt").read_text()
    assert re.search(rf"Endpoints\n +4.0 s +3.6 s 400 ms +100 +40 ms  {BOOKS}\n", report)
    assert re.search(r"Imports\n500 ms.*  pandas\n200 ms.*    numpy\n", report.replace("\n ", "\n"))
    assert ";<template> books.html 3000000\n" in (tmp_path / "site.folded").read_text()


def test_a_comparison_names_the_labels_that_changed(pytop, root, run, site, terminal, tmp_path):
    run(pytop, "--open", write_site(tmp_path / "slow.pytop", page_ms=500), "-o", "slow.json")
    run(pytop, "--diff", site, "slow.json", "-o", "diff.txt", "-o", "diff.json")
    text = (tmp_path / "diff.txt").read_text()
    assert re.search(rf"3.60 s +5.60 s +\+2.00 s +\+56% worse +endpoint +{BOOKS}", text)
    rows = json.loads((tmp_path / "diff.json").read_text())["labels"]
    worse = [row["after"] for row in rows if row["cpu_s"]["verdict"] == "worse"]
    assert sorted(label["name"] for label in worse) == [BOOKS, "books.html"]
    (quote,) = [row for row in rows if row["before"] == {"kind": "endpoint", "name": "/quote"}]
    assert quote["await_s"] == {"before": 1, "after": 1, "verdict": "same"}
    window = terminal(pytop, "--diff", site, "slow.json", size=(80, 24))
    window.wait_for("quit")
    window.press("3")
    window.wait_for(re.compile(r"\+2.00 s +\+67% +template +books.html"))
    assert "Labels" not in run(pytop, "--diff", root / "tests/fixtures/version-1.json", site).stdout
