"""Units of time, times with callees, folded flames, and quiet or idle programs, at 80x24."""

import re

import pytest
from harness import about_seconds

SMALL = (80, 24)
NESTED = """
    import copy, time
    def spin(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end: sum(range(5000))
    class Slow:
        def __deepcopy__(self, memo): spin(0.6)
    def recurse(depth):
        return recurse(depth - 1) if depth else spin(0.3)
    recurse(5)
    copy.deepcopy([[{"key": Slow()}]])
    time.sleep(0.5)
"""


def figure(screen, title, text):
    edge = screen.line("WHERE" if "WHERE" in screen.text else "LINE").index(title) + len(title)
    return float(screen.line(text)[edge - len(title) - 1 : edge].strip() or 0)


def cpu(screen, suffix, text):
    titles = [kind + suffix for kind in ("PY", "NAT", "SYS")]
    return sum(figure(screen, title, text) for title in titles if title in screen.text)


@pytest.fixture
def nested(profile, program, python, pytop, terminal):
    profile("-o", "run.pytop", python, program(NESTED, "job.py"))
    window = terminal(pytop, "--open", "run.pytop", size=SMALL)
    window.wait_for("time.sleep")
    return window


def test_one_key_goes_through_the_units(nested):
    nested.press("u")
    screen = nested.wait_for("% of profile")
    assert cpu(screen, "%", "while time") == pytest.approx(100, abs=10)
    nested.press("u")
    screen = nested.wait_for("WAIT s")
    assert figure(screen, "WAIT s", "time.sleep") == about_seconds(0.5)
    assert cpu(screen, " s", "while time") == about_seconds(0.9)
    nested.press("u")
    nested.wait_for(lambda screen: "WAIT%" in screen.text and "% of profile" not in screen.text)


@pytest.mark.parametrize("view", "12")
def test_times_with_callees_count_a_recursion_once(nested, view):
    nested.press(view, "u", "u", "c")
    screen = nested.wait_for("with callees")
    assert cpu(screen, " s", "copy.deepcopy(") == about_seconds(0.6)
    assert cpu(screen, " s", "recurse(5)") == about_seconds(0.3)
    assert cpu(screen, " s", "return recurse") == about_seconds(0.3)


def test_flame_folds_a_librarys_frames_into_one(nested):
    nested.press("4")
    nested.wait_for("_deepcopy_list")
    nested.press("z")
    screen = nested.wait_for("folded")
    assert "_deepcopy_list" not in screen.text
    assert screen.row("▏deepcopy") + 1 == screen.row("__deepcopy__")


def test_a_quiet_service_shows_its_work_above_an_idle_pool(program, python, pytop, terminal):
    path = program("""
        import concurrent.futures, threading, time
        pool = concurrent.futures.ThreadPoolExecutor(8)
        barrier = threading.Barrier(8)
        list(pool.map(lambda _: barrier.wait(), range(8)))
        print("ready", flush=True)
        while True:
            end = time.thread_time() + 0.005
            while time.thread_time() < end: [n * n for n in range(3000)]
            time.sleep(0.8)
    """)
    window = terminal(pytop, python, path, size=SMALL)
    window.wait_for("Output+")
    window.press("m")
    window.wait_for(re.compile(r"PY%.*WHERE.*\n +0\.\d+ .*while time"))
    window.press("T")
    screen = window.wait_for("WALL%")
    assert screen.row("time.sleep") < screen.row("idle: ")
    assert figure(screen, "WALL%", "idle: ") > 400
