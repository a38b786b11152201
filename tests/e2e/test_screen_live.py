"""The screen on a running program."""

import re
import shlex

import pytest

PHASES = """
    import sys
    from burn import burn
    burn(0.3)  # first phase
    name = input("name? ")
    print(f"\\033[32mhello {name}\\033[0m\\033]0;title\\a\\033[2J")
    burn(0.3)  # second phase
    input("again? ")
    sys.exit(3)
"""


@pytest.fixture
def watch(pytop, python, terminal):
    def start(path, **options):
        return terminal(pytop, "-d", "0.1", python, path, **options)

    return start


def answer(window, prompt, text):
    window.press("i")
    window.wait_for(lambda screen: prompt in screen and "Typing into" in screen)
    window.type(text + "\r")


def stop_typing(window):
    window.press("Escape")
    window.wait_for(lambda screen: "Typing into" not in screen)


def test_typing_output_and_the_end(watch, program):
    window = watch(program(PHASES))
    assert "last 10 s" in window.wait_for("# first phase").lines[0]
    answer(window, "name?", "Zoë q")
    screen = window.wait_for("again?")
    assert {cell.fg for cell in screen.cells_of("hello Zoë q")} == {2}
    assert window.query("pane_title") != "title"
    window.press("Enter")
    assert "whole run" in window.wait_for("finished: exit 3").lines[0]
    window.press("q")
    assert window.wait_for_exit() == 3


def test_a_breakpoint_is_announced_and_answered(watch, program):
    window = watch(program("secret = 6 * 7\nbreakpoint()\nprint('went on')"))
    window.wait_for("seems to wait at a prompt")
    answer(window, "(Pdb)", "p secret + 100")
    window.wait_for("142")
    window.type("c\r")
    assert "went on" in window.wait_for("finished: exit 0")


def test_piped_input_goes_to_the_program_and_keys_to_the_screen(pytop, python, program, terminal):
    app = program("import sys\nprint('got', sys.stdin.read().upper())")
    window = terminal("sh", "-c", 'echo q2 | "$@"', "sh", pytop, python, app)
    window.wait_for("finished: exit 0")
    window.press("8")
    window.wait_for("got Q2")


def test_a_failure_names_its_exception(watch, program):
    window = watch(program("import atexit\natexit.register(print, 'bye')\n{}['colour']"))
    window.wait_for("! the program failed; 8 shows its output: KeyError: 'colour'")
    window.press("8")
    assert "the program failed" not in window.wait_for("Traceback")


def test_an_edited_file_is_said_to_be_so(watch, program):
    app = program("from burn import burn\nburn(0.1)\ninput()")
    window = watch(app)
    window.wait_for("input()")
    app.write_text("# moved down\n" + app.read_text())
    window.wait_for("(edited)")
    window.press("2")
    window.wait_for("program.py: edited since the program started")


def test_an_idle_loop_raises_no_alert(watch, program):
    window = watch(
        program("import asyncio\nasync def nap(): await asyncio.sleep(0.5)\nasyncio.run(nap())")
    )
    window.press("7")
    screen = window.wait_for(lambda screen: "finished" in screen and "await asyncio" in screen)
    assert "blocked" not in screen and "held the" not in screen


def test_a_mark_leaves_out_what_came_before(watch, program):
    window = watch(program(PHASES))
    window.wait_for(re.compile(r"\d+ .*name = input"))
    window.press("m")
    assert "# first phase" not in window.wait_for("since mark")
    answer(window, "name?", "x")
    stop_typing(window)
    window.press("1")
    assert "# first phase" not in window.wait_for("# second phase")
    window.press("w")
    assert "# first phase" in window.wait_for("whole run")


def test_pause_holds_the_screen_while_collection_goes_on(watch, program, tmp_path):
    app = program("""
        import os, time
        from burn import burn
        while not os.path.exists("go"): time.sleep(0.02)
        burn(0.3)  # during the pause
        open("done", "w").close()
        time.sleep(600)
    """)
    window = watch(app)
    window.wait_for("while not os.path")
    window.press("Space")
    paused = window.wait_for("paused")
    (tmp_path / "go").touch()
    still = window.wait_for(lambda _: (tmp_path / "done").exists())
    assert still.lines[:4] == paused.lines[:4] and "during the pause" not in still
    window.press("Space")
    window.wait_for("during the pause")


def test_quitting_asks_and_detaching_keeps_history_and_output(watch, program, pytop, terminal):
    window = watch(program(PHASES))
    window.wait_for(re.compile(r"up 00:(0[3-9]|[1-5]\d).*name = input", re.S))
    window.press("q")
    window.wait_for("still running")
    window.press("Escape")
    window.wait_for(lambda screen: "still running" not in screen)
    window.press("q", "d")
    assert window.wait_for_exit() == 0
    command = re.search(r"pytop (--attach \S+)", window.screen(scrollback=True).text).group(1)

    back = terminal(pytop, *shlex.split(command))
    back.wait_for(lambda screen: "# first phase" in screen and "whole run" in screen.lines[0])
    answer(back, "name?", "again")
    back.wait_for("hello again")
    stop_typing(back)
    back.press("q", "s")
    back.wait_for_exit()


def test_output_scrolls_back_and_is_searched(watch, program):
    window = watch(program("for n in range(20_000): print('row', n)\nprint('x' * 130 + 'end')"))
    window.wait_for("finished")
    window.press("8")
    assert "\nxxxxxxxxxxend" in window.wait_for("row 19999")
    window.press("PPage")
    assert "row 19999" not in window.wait_for("row 19950")
    window.type("/row 17000\r")
    window.wait_for("row 17010")
    window.press("g")
    window.wait_for("row 15010")
    window.press("G")
    window.wait_for("row 19999")


def test_waiting_for_python(pytop, terminal):
    window = terminal(pytop, "sh", "-c", "read line")
    window.wait_for("waiting for Python to start")
    window.type("i\r")
    window.wait_for("finished")
    window.press("1")
    window.wait_for("No Python process was seen")


def test_awkward_source_and_names_stay_text(watch, program, tmp_path):
    (tmp_path / "marked.py").write_bytes(
        b"\xef\xbb\xbffrom burn import burn\nburn(0.1)  # \xe6\x97\xa5\xe6\x9c\xac wide\n"
    )
    program("from burn import burn")
    app = tmp_path / "\033[31m.py"
    app.write_bytes(
        b"# coding: latin-1\r\nimport marked\r\nfrom burn import burn\r\nif True:\r\n"
        b"\tburn(0.3)\t# caf\xe9 \x1b[2J\r\nlong = '" + b"y" * 10_000 + b"'\r\n"
        b"exec(compile('burn(0.1)', '/nowhere/gone.py', 'exec'))\r\n"
    )
    window = watch(app, size=(160, 30))
    screen = window.wait_for("finished")
    assert "\ufffd[31m.py:5" in screen and "# 日本 wide" in screen
    assert "source is missing" in screen.line("gone.py:1")
    window.press("2")
    screen = window.wait_for("LINE")
    assert "5     burn(0.3)   # café \ufffd[2J" in screen
    assert screen.line("long = ").endswith("y…")
    assert "exec(compile" in screen.lines[screen.row("long = ") + 1]


def test_the_editor_opens_at_the_line(watch, program, tmp_path):
    app = program("from burn import burn\nburn(0.2)  # here", name="it's $x.py")
    editor = """sh -c 'echo "$0|$1"; read line'"""
    window = watch(app, env={"EDITOR": editor}, size=(200, 30))
    window.wait_for("finished")
    window.press("e")
    window.wait_for(f"+2|{app}")
    window.press("Enter")
    window.wait_for("# here")
