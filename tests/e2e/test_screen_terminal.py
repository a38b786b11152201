"""The screen on small, plain and old terminals, and what it leaves behind."""

import os
import re
import signal

import pytest
from harness import descendants

VIEWS = {
    "1": "hot spot",
    "2": "def shared",
    "3": "TOTAL%",
    "4": "By CPU time",
    "5": "Top by net memory",
    "6": "parser",
    "7": "held the event loop",
}


def test_80_by_24_keeps_line_numbers_and_source(replay):
    screen = replay(size=(80, 24)).wait_for("9Labels")
    assert " 1 Lines 2Source 3Functions 4Flame 5Memory 6Processes 7Tasks 8Output" in screen
    assert re.search(r"helpers.py:5 +burn\(seconds\)  # hot spot", screen.text)
    assert "GPU%" not in screen and "PY%" in screen and "NET MB" in screen


def test_a_long_name_keeps_its_start_and_its_line_number(pytop, python, program, terminal):
    app = program("from burn import burn\nburn(0.1)", name="invoice_of_a_very_long_name.py")
    terminal(pytop, python, app, size=(80, 24)).wait_for("invoice_of_a_very…:2  burn(0.1)")


def test_kernel_time_gets_a_column_at_80_by_24(pytop, python, program, terminal):
    app = program("""
        import os
        from burn import burn
        kept = bytes(bytearray(9 << 20))
        burn(0.1)
        while True: os.urandom(1 << 20)
    """)
    window = terminal(pytop, python, app, size=(80, 24))
    window.wait_for(lambda screen: "os.urandom" in screen.selected() and "SYS%" in screen)


def test_every_view_survives_shrinking_to_nothing(replay):
    window = replay(env={"LINES": "20", "COLUMNS": "40"})
    for columns, rows in ((1, 1), (200, 2), (3, 60), (24, 7)):
        window.resize(columns, rows)
        for key in "12345678?":
            window.press(key, "j", "Enter", "NPage", "Right", "Left", "g")
    window.resize(100, 30)
    window.press("1", "g")
    window.wait_for(
        lambda screen: (
            len(screen.lines[0]) == 99
            and "hot spot" in screen.selected()
            and "quit" in screen.lines[29]
        )
    )


@pytest.mark.parametrize(
    ("options", "env"), [(["--ascii", "--no-color"], {}), ([], {"LC_ALL": "C", "NO_COLOR": "1"})]
)
def test_ascii_without_colour(replay, options, env):
    window = replay(*options, env=env)
    assert window.screen().line("hot spot").startswith("*")
    for key, text in [*VIEWS.items(), ("Enter", "Tasks > app.py")]:
        window.press(key)
        screen = window.wait_for(text)
        assert screen.text.isascii()
        assert {(cell.fg, cell.bg) for row in screen.cells for cell in row} == {(None, None)}


def test_eight_colours_keep_the_terminals_background(replay):
    window = replay(env={"TERM": "screen"})
    screen = window.wait_for("hot spot")
    colours = {colour for row in screen.cells for cell in row for colour in (cell.fg, cell.bg)}
    assert colours <= {None, *range(8)}
    assert screen.is_hot("hot spot")
    assert {cell.bg for cell in screen.cells[screen.row("native work")]} == {None}
    window.press("4")
    screen = window.wait_for("[native]")
    kinds = ("By CPU", "your code", "library", "[native]")
    assert len({screen.cells_of(text)[0].bg for text in kinds}) == len(kinds)


@pytest.mark.parametrize("ending", ["q", "SIGTERM", "SIGSEGV", "SIGALRM"])
def test_the_terminal_is_restored(pytop, recording, terminal, ending):
    script = 'ulimit -c 0; old=$(stty -g); "$@"; [ "$old" = "$(stty -g)" ] && echo same; read x'
    window = terminal("sh", "-c", script, "sh", pytop, "--open", recording)
    window.wait_for("hot spot")
    if ending == "q":
        window.press("q")
    else:
        (viewer,) = descendants(window.pid)
        os.kill(viewer, getattr(signal, ending))
    window.wait_for("same")
    modes = [window.query(name) for name in ("alternate_on", "cursor_flag", "mouse_any_flag")]
    assert modes == ["0", "1", "0"]


def test_an_unknown_key_does_nothing(replay):
    window = replay()
    window.type("\033[27;5;13~\033[Bj")
    screen = window.wait_for(
        lambda screen: screen.selected() == screen.lines[screen.row("WHERE") + 3]
    )
    assert "whole run" in screen.lines[0]


def test_no_mouse_leaves_selection_to_the_terminal(replay):
    assert replay().query("mouse_any_flag") == "1"
    assert replay("--no-mouse").query("mouse_any_flag") == "0"


def test_suspend_and_come_back(pytop, recording, terminal):
    window = terminal("bash", "--norc", env={"HISTFILE": "/dev/null"})
    window.type(f"'{pytop}' --open '{recording}'\r")
    window.wait_for("hot spot")
    window.press("C-z")
    window.wait_for("Stopped")
    assert window.query("alternate_on") == "0"
    window.type("fg\r")
    window.wait_for("hot spot")
    window.press("3")
    window.wait_for("TOTAL%")
