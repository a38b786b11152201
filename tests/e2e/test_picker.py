"""`pytop` with no arguments. Each test has a /proc of its own, which lists only what it started."""

import re

import pytest
from harness.outside import needs_ptrace

IDLE = "import pathlib, time; pathlib.Path('idle').touch(); time.sleep(1000)"
BUSY = "import pathlib; pathlib.Path('busy').touch()\nwhile True: total = 7 ** 99"


@pytest.fixture
def among_two(namespaces, program, pytop, python):
    """Words that run pytop beside an idle Python with the agent and a busy one without."""
    program(IDLE, "idle.py")
    program(BUSY, "busy.py")
    script = """
        "$1" -q --headless "$2" idle.py >/dev/null &
        until [ -e idle ]; do sleep 0.05; done
        "$2" busy.py >/dev/null &
        until [ -e busy ]; do sleep 0.05; done
        "$1"
    """
    return [*namespaces, "sh", "-c", script, "sh", pytop, python]


@pytest.fixture
def private(socket_path):
    """An environment for the sockets that the end of a namespace leaves behind."""
    return {"TMPDIR": socket_path.parent}


def lists_both(screen):
    both = "idle.py" in screen and "busy.py" in screen
    return both and screen.row("busy.py") < screen.row("idle.py")


@needs_ptrace
def test_enter_watches_the_busiest(terminal, among_two, private):
    window = terminal(*among_two, env=private)
    screen = window.wait_for(lists_both)
    assert "busy.py" in screen.selected()
    assert " yes " in screen.line("idle.py")
    assert " yes " not in screen.line("busy.py")
    window.press("Enter")
    window.wait_for(lambda screen: screen.is_hot("total = 7"))
    window.press("q")
    assert window.wait_for_exit() == 0


def test_a_process_with_the_agent_shows_everything(terminal, among_two, private):
    window = terminal(*among_two, env=private)
    window.wait_for(lists_both)
    window.press("Down")
    window.wait_for(lambda screen: "idle.py" in screen.selected())
    window.press("Enter")
    assert "need the agent" not in window.wait_for(re.compile(r"Mem +[\d.]+ .?B"))


def test_without_a_terminal_the_list_is_printed(run, among_two, private):
    ended = run(*among_two, env=private)
    heading, *rows, advice = ended.stdout.splitlines()
    assert (ended.returncode, heading.split()[0]) == (0, "PID")
    assert sorted(row.split()[-1] for row in rows) == ["busy.py", "idle.py"]
    assert "pytop -p PID" in advice


def test_with_no_process_it_shows_how_to_start(terminal, run, namespaces, pytop):
    assert "pytop python app.py" in run(*namespaces, pytop).stdout
    window = terminal(*namespaces, pytop)
    window.wait_for("pytop python app.py")
    window.press("Enter", "q")
    assert window.wait_for_exit() == 0
