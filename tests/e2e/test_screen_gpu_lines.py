"""Idle time and device memory on the screen and in reports, on a stream of known figures."""

import json
import re

import pytest
from harness.played_site import MB, write_site
from harness.played_training import write_training


@pytest.fixture
def show(pytop, terminal, tmp_path):
    def show(*options, size=(80, 24), **story):
        path = write_training(tmp_path / "train.pytop", **story)
        window = terminal(pytop, *options, "--open", path, size=size)
        window.wait_for("quit")
        return window

    return show


def test_the_first_screen_says_why_the_device_is_idle_and_who_holds_its_memory(show):
    window = show()
    screen = window.wait_for("build()")
    header = " GPU idle 47%: train.py:3  held 500 MB  peak 3.4 GB  reserved but unused 640 MB"
    assert screen.lines[3] == header
    assert "GPU  53%" in screen and "!" not in screen
    assert "PY% NAT% WAIT% GPU% IDLE% GPU MB" in screen.line("WHERE")
    assert screen.line("next(loader)").split()[:2] == ["40", "40"]
    assert screen.line("build()").split()[0] == "500"
    assert screen.is_hot("model(batch)") and not screen.is_hot("loss.item()")
    window.press("Enter")
    assert "native 50%  of which waiting for the GPU 49%" in window.wait_for("Called from")
    window.press("Escape", "s", "s", "s", "s", "s", "s")
    assert "next(loader)" in window.wait_for("IDLE%▼").selected()
    window.press("Enter")
    assert "idle meanwhile 40%" in window.wait_for("by GPU idle▼")
    window.press("Escape", "c")
    window.wait_for(re.compile(r" 53 +47 +train.py:7"))


def test_lines_sort_by_device_memory_and_chart_it(show):
    window = show("--sort", "gpu-mem", size=(160, 30), kept=200 * MB)
    screen = window.wait_for("GPU MEM")
    assert re.search(r" 4000 .*▂▃▄▅▅▆▇▇ +train.py:6", screen.selected())
    window.press("5")
    screen = window.wait_for("GPU memory held; 640 MB more is reserved but unused")
    assert screen.row("Top by peak of GPU memory") + 2 == screen.row("model(batch)")
    assert re.search(r" 3000 +train.py:4", screen.line("model(batch)"))


def test_running_out_is_an_alert_and_the_peak_view_has_each_snapshot(show):
    window = show(kept=200 * MB, runs_out=True)
    window.wait_for("! out of GPU memory at train.py:4, asking for 4.0 GB; p shows who held it")
    window.press("p")
    screen = window.wait_for("GPU memory when it last ran out: 6.3 GB")
    assert "train.py:4 asked for 4.0 GB at" in screen
    held = [screen.line(text).split()[0] for text in ("append", "model(batch)", "build()")]
    assert held == ["4000", "2000", "500"]
    window.press("p")
    screen = window.wait_for("GPU memory at the peak: 7.1 GB")
    assert screen.selected().split()[:2] == ["3800", "train.py:6"]
    window.press("Down", "Down", "Enter")
    screen = window.wait_for("by the GPU peak▼")
    assert "held 0 MB  peak 2.9 GB  at the peak 2.9 GB  when it ran out 2.0 GB" in screen
    window.press("Escape", "p")
    window.wait_for("Resident memory by line is not measured")
    window.press("p")
    window.wait_for("by CPU▼")


def test_a_leak_of_device_memory_is_marked_as_such(show):
    window = show(kept=200 * MB)
    screen = window.wait_for("! GPU leak at train.py:6, +200 MB/s (98%)")
    assert screen.line("history.append").endswith("GPU leak")
    window.press("5")
    assert "GPU +200 MB/s  likelihood 99%  grew 3.9 GB in 20.0 s" in window.wait_for("Likely leaks")
    window.press("Enter")
    assert "Leak   GPU +200 MB/s" in window.wait_for("by GPU memory▼")


def test_scaled_tracing_is_marked_with_its_share(show):
    screen = show(traced_share=0.25).wait_for("GPU ~ 53%")
    assert "! GPU times (~) are scaled up from the 25% of the time that was traced" in screen


def test_text_and_html_reports_have_the_same_lists(pytop, run, tmp_path):
    path = write_training(tmp_path / "train.pytop", kept=200 * MB, runs_out=True)
    run(pytop, "--open", path, "-o", "train.txt", "-o", "train.html")
    text = (tmp_path / "train.txt").read_text()
    page = re.search(r'json">(.*?)</script>', (tmp_path / "train.html").read_text())
    lists = {part["title"]: part["lines"] for part in json.loads(page[1])["gpu"]}
    expected = {
        "GPU memory when it last ran out: 6.3 GB": ("3.9 GB", "train.py:6"),
        "Where the host was while the GPU was idle, for 9.4 s": ("8.0 s", "train.py:3"),
        "GPU memory at the peak: 7.1 GB": ("3.7 GB", "train.py:6"),
        "GPU memory at the end: 4.4 GB": ("3.9 GB", "train.py:6"),
    }
    assert list(lists) == list(expected)
    for title, (amount, where) in expected.items():
        assert f"{title}\n{amount:>10}  {where}  " in text
        assert (lists[title][0]["amount"], lists[title][0]["where"]) == (amount, where)


def test_a_comparison_has_device_memory_and_idle_time(pytop, run, tmp_path):
    old = write_training(tmp_path / "old.pytop")
    new = write_training(tmp_path / "new.pytop", kept=10 * MB)
    run(pytop, "--diff", old, new, "-o", "diff.json")
    diff = json.loads((tmp_path / "diff.json").read_text())
    totals, worst = diff["totals"], diff["lines"][0]
    assert totals["gpu_peak_bytes"] == {"before": 3500 * MB, "after": 3700 * MB, "verdict": "worse"}
    assert totals["gpu_idle_s"] == {"before": 9.4, "after": 9.4, "verdict": "same"}
    assert (worst["after"]["line"], worst["gpu_live_bytes"]["after"]) == (6, 200 * MB)
    assert "gpu_peak_bytes" not in diff["functions"][0]


def test_a_program_without_a_gpu_has_none_of_it(pytop, terminal, run, tmp_path):
    site = write_site(tmp_path / "site.pytop")
    run(pytop, "--open", site, "-o", "site.txt")
    screen = terminal(pytop, "--open", site, size=(250, 30)).wait_for("COPY MB/s")
    for text in (screen.text, (tmp_path / "site.txt").read_text()):
        assert set(re.findall(r"GPU.|IDLE", text)) == {"GPU%"}
