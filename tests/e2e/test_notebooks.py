"""Cells of a real ipykernel, and of IPython in a terminal."""

import json
import re
import sys
from html.parser import HTMLParser

import pytest
from harness import Profile, about_seconds
from harness.outside import needs_ptrace

pytestmark = pytest.mark.software

CRUNCH = """import time
def crunch(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: [i * i for i in range(200_000)]"""
LOOP = CRUNCH.splitlines()[-1].strip()


@pytest.fixture
def kernel(root):
    return sys.executable, "-P", root / "tests/e2e/harness/kernel.py"


@pytest.fixture
def cells(run, kernel, package):
    def run_cells(*texts, launcher=()):
        ended = run(*launcher, *kernel, *texts, env=package)
        assert ended.returncode == 0, ended.stderr
        return json.loads(ended.stdout)

    return run_cells


class Rows(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.rows = set(), [""]
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.rows += [""] * (tag == "tr")

    def handle_data(self, data):
        self.rows[-1] += f" {data} "


def figures(rows, source, unit):
    (row,) = (row for row in rows if source in row)
    return [float(figure) for figure in re.findall(rf"([\d.]+) {unit}\b", row)]


@pytest.mark.parametrize("launched", [False, True], ids=["alone", "launched"])
def test_the_magic_shows_its_lines_and_those_of_earlier_cells(cells, pytop, launched):
    cell = "%%pytop\n\ncrunch(0.5)\nkept = b'x' * (80 << 20)  # <script>\x1b[31m\nlen(kept) >> 20"
    shown = cells(CRUNCH, "%load_ext pytop", cell, cell, launcher=[pytop, "-q"] * launched)
    for listing, value in shown[2:]:
        assert value["data"]["text/plain"] == "80"
        text, page = listing["data"]["text/plain"], Rows(listing["data"]["text/html"])
        assert "script" not in page.tags and "\x1b" not in text
        for rows in text.splitlines(), page.rows:
            assert sum(figures(rows, LOOP, "s")) >= 0.45
            assert figures(rows, "kept = b'x'", "MB")[0] == 80
            assert any(re.search(r"\b4 +kept = ", row) for row in rows), "as the editor numbers it"
            assert any(row.strip().endswith("In [1]") for row in rows)
        assert "blocked" not in text


def test_a_cell_that_fails_has_its_lines_and_misuse_runs_nothing(cells, tmp_path):
    shown = cells(
        CRUNCH,
        "%load_ext pytop",
        "%%pytop -o 'my cell.json'\ncrunch(0.3)\n1 / 0",
        "%%pytop --wrong\nprint('ran')",
        "%%pytop -o missing/cell.json\nprint('ran')",
    )
    listing, error = shown[2]
    assert LOOP in listing["data"]["text/plain"] and error["ename"] == "ZeroDivisionError"
    assert Profile(tmp_path / "my cell.json").total("cpu_s") >= 0.3
    for (message,), cause in zip(shown[3:], ["--wrong", "missing/cell.json"]):
        assert message["text"].startswith("UsageError") and cause in message["text"]


def assert_cells_are_named(found, seconds):
    (row,) = (row for row in found.lines if row.get("source", "").strip() == LOOP)
    assert row["file"].endswith("/In [1]") and row["yours"]
    assert found.total("cpu_s", row["file"]) == seconds
    label = found.labels("cell")["In [2]"]
    assert label["python_s"] + label["native_s"] + label["system_s"] == seconds


def test_a_kernel_under_pytop(profile, kernel):
    own_loop = """
import asyncio, threading
async def blocks(): time.sleep(0.4)
thread = threading.Thread(target=asyncio.run, args=[blocks()]); thread.start(); thread.join()"""
    found = profile(*kernel, CRUNCH, "crunch(0.6)", own_loop)
    assert_cells_are_named(found, pytest.approx(0.62, abs=0.07))
    blocks = [block for block in found.json["loop_blocks"] if "/In [" in block["file"]]
    assert [block["function"] for block in blocks] == ["blocks"]


@needs_ptrace
def test_a_kernel_from_outside(spawn, watch, kernel, tmp_path):
    gate = "import os\nwhile not os.path.exists('go'): time.sleep(0.05)\ncrunch(0.6)"
    driver = spawn("sh", "-c", 'echo; exec "$@"', "sh", *kernel, CRUNCH, gate)
    watcher = watch(driver.pid)
    watcher.until(lambda found: "In [2]" in found.labels("cell"), "the second cell")
    (tmp_path / "go").touch()
    assert_cells_are_named(watcher.end(), pytest.approx(0.62, abs=0.1))


def test_ipython_in_a_terminal(pytop, terminal, package, tmp_path):
    ipython = sys.executable, "-m", "IPython", "--no-banner", "--simple-prompt", "--no-tip"
    env = {**package, "IPYTHONDIR": str(tmp_path)}
    window = terminal(pytop, "--headless", "-q", "-o", "all.json", *ipython, env=env)
    spin = "end = time.thread_time() + 0.4; exec('while time.thread_time() < end: pass')"
    for number, line in enumerate(["import time", "%load_ext pytop"], 1):
        window.wait_for(f"In [{number}]")
        window.type(line)
        window.press("Enter")
    window.wait_for("In [3]")
    for line in "%%pytop", spin, "", "":
        window.type(line)
        window.press("Enter")
    window.wait_for(re.compile(r"^\* .* s .* 2  end = ", re.MULTILINE))
    window.wait_for("In [4]")
    window.type("exit")
    window.press("Enter")
    window.wait_for_exit()
    found = Profile(tmp_path / "all.json")
    (row,) = (row for row in found.lines if row.get("source") == spin)
    assert row["file"].endswith("/In [3]")
    assert found.total("cpu_s", row["file"]) == about_seconds(0.4)
