"""A program that is launched with the screen: its pty, its ending, and detaching from it."""

import os
import re
import shlex
import signal
from pathlib import Path

import pytest
from harness import Profile, descendants, wait_until

# Prints more than any buffer holds whenever it is told to.
TALKER = """
    import os, time
    print("hello from the start", flush=True)
    with open("pids.tmp", "w") as file:
        print(os.getpid(), os.getppid(), file=file)
    os.rename("pids.tmp", "pids")
    while not os.path.exists("end"):
        if os.path.exists("talk"):
            print("chatter\\n" * 300_000, flush=True)
            os.unlink("talk")
        time.sleep(0.02)
    print("goodbye")
    raise SystemExit(9)
"""


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


class Launch:
    def __init__(self, window, folder):
        self.window, self.folder = window, folder
        wait_until((folder / "pids").exists, "the program")
        self.program, self.keeper = map(int, (folder / "pids").read_text().split())
        window.wait_for("time.sleep")
        (self.collector,) = set(descendants(window.pid)) - {self.program, self.keeper}
        self.viewer = window.pid

    def talk(self):
        (self.folder / "talk").touch()
        wait_until(lambda: not (self.folder / "talk").exists(), "the program to print")

    def end(self):
        (self.folder / "end").touch()
        wait_until(lambda: is_gone(self.program), "the program to end")


@pytest.fixture
def launch(terminal, pytop, program, python, tmp_path):
    started = Launch(terminal(pytop, "-o", "out.json", python, program(TALKER)), tmp_path)
    yield started
    started.end()
    for pid in (started.collector, started.keeper):
        if not is_gone(pid):
            os.kill(pid, signal.SIGKILL)


def leave(window):
    window.press("q")
    return window.wait_for_exit(), window.screen(scrollback=True)


def test_leaving_prints_output_and_summary(terminal, pytop, program, python, tmp_path):
    script = program(r"""
        import os, sys
        from burn import burn
        print("piped:", sys.stdin.read().strip(), os.isatty(1), os.isatty(2))
        print("\033]2;hijacked\007\033[?1049h\033[31mred\033[0m")
        burn(0.2)
        sys.exit(3)
    """)
    command = shlex.join([pytop, "-o", "out.json", python, str(script)])
    window = terminal("sh", "-c", f"echo data | {command}")
    window.wait_for("finished")
    status, screen = leave(window)
    assert status == 3
    assert "piped: data True True" in screen
    assert all(cell.red for cell in screen.cells_of("red"))
    assert "program.py:5" in screen
    assert (window.query("alternate_on"), window.query("pane_title") == "hijacked") == ("0", False)
    assert Profile(tmp_path / "out.json").rows(script)


@pytest.mark.parametrize("part", ["viewer", "collector", "keeper"])
def test_a_stopped_part_never_blocks_the_program(launch, part):
    os.kill(getattr(launch, part), signal.SIGSTOP)
    launch.talk()
    os.kill(getattr(launch, part), signal.SIGCONT)
    launch.end()
    launch.window.wait_for("finished")
    status, screen = leave(launch.window)
    assert (status, "goodbye" in screen) == (9, True)
    wait_until(lambda: is_gone(launch.collector) and is_gone(launch.keeper), "nothing to be left")


def test_a_killed_viewer_leaves_the_program_running(launch):
    os.kill(launch.viewer, signal.SIGKILL)
    launch.talk()
    launch.end()
    wait_until(lambda: is_gone(launch.collector) and is_gone(launch.keeper), "nothing to be left")


def test_a_killed_collector_costs_neither_status_nor_output(launch):
    os.kill(launch.collector, signal.SIGKILL)
    launch.talk()
    launch.end()
    wait_until(lambda: is_gone(launch.keeper), "the keeper to end")
    status, screen = leave(launch.window)
    assert (status, "goodbye" in screen, "lost the collector" in screen) == (9, True, True)


def test_a_killed_keeper_is_explained(launch):
    os.kill(launch.keeper, signal.SIGKILL)
    launch.window.wait_for("finished")
    status, screen = leave(launch.window)
    assert (status, "keeper" in screen) == (125, True)


def test_a_signal_for_the_screen_ends_the_program(launch):
    os.kill(launch.viewer, signal.SIGTERM)
    assert launch.window.wait_for_exit() == -signal.SIGTERM
    assert is_gone(launch.program)
    assert launch.window.query("alternate_on") == "0"
    assert Profile(launch.folder / "out.json").processes


def test_stopping_is_a_ctrl_c(launch):
    launch.window.press("q", "s")
    assert launch.window.wait_for_exit() == -signal.SIGINT
    assert "KeyboardInterrupt" in launch.window.screen(scrollback=True)


def test_history_and_output_wait_for_a_detached_viewer(launch, terminal, pytop):
    launch.window.press("q", "d")
    assert launch.window.wait_for_exit() == 0
    path = re.search(r"pytop --attach (\S+)", launch.window.screen(scrollback=True).text)[1]
    launch.end()
    window = terminal(pytop, "--attach", path)
    assert "time.sleep" in window.wait_for("finished")
    status, screen = leave(window)
    assert (status, "hello from the start" in screen, "goodbye" in screen) == (0, True, True)
    wait_until(lambda: not os.path.exists(path), "the collector to end")


def test_what_the_program_leaves_behind_is_not_hung_up_on(terminal, pytop, program, python):
    script = program("""
        import os, time
        parent = os.getpid()
        if os.fork():
            os._exit(0)
        os.closerange(0, 3)
        while os.getppid() == parent:
            time.sleep(0.01)
        time.sleep(1)  # the orphan
        open("survived", "w").close()
    """)
    window = terminal(pytop, python, script)
    assert "the orphan" in window.wait_for("finished")
    assert script.with_name("survived").exists()
    assert leave(window)[0] == 0


def test_the_screen_waits_for_a_daemon_that_has_yet_to_connect(terminal, pytop, program, python):
    script = program("""
        import time
        time.sleep(0.5)  # the latecomer
    """)
    window = terminal(pytop, "sh", "-c", f"(sleep 0.5; exec {python} {script}) &")
    assert "the latecomer" in window.wait_for("finished")
    assert leave(window)[0] == 0


def test_the_screen_finishes_beside_a_daemon_that_is_not_python(terminal, pytop, python, tmp_path):
    lingerer = "timeout 120 sh -c 'until [ -e over ]; do sleep 0.1; done'"
    window = terminal(pytop, "sh", "-c", f"{lingerer} >/dev/null 2>&1 & {python} -c pass")
    try:
        assert "exit 0" in window.wait_for("finished")
    finally:
        (tmp_path / "over").touch()


def test_duration_on_the_screen(terminal, pytop, program, python, tmp_path):
    script = program("""
        import os, time
        while not os.path.exists("out.json"):
            time.sleep(0.02)
        raise SystemExit(6)
    """)
    window = terminal(pytop, "--duration", "1", "-o", "out.json", python, script)
    assert window.wait_for_exit() == 6
    assert Profile(tmp_path / "out.json").rows(script)


def test_a_viewer_that_came_back_types_resizes_and_stops(
    terminal, pytop, program, python, socket_path
):
    script = program("""
        import os, signal
        signal.alarm(300)  # Once detached, nothing else would end it after a failure.
        while True:
            print(input("name? ").upper(), os.get_terminal_size().columns)
    """)
    first = terminal(pytop, "--socket", socket_path, python, script)
    first.wait_for("CPython")
    first.press("q", "d")
    assert first.wait_for_exit() == 0
    window = terminal(pytop, "--attach", socket_path, size=(93, 30))
    window.wait_for("CPython")
    window.press("8", "i", "a", "d", "a", "Enter")
    window.wait_for("ADA 93")
    window.press("Escape")
    window.wait_for("quit")
    window.press("q", "s")
    assert window.wait_for_exit() == 0
    assert "KeyboardInterrupt" in window.screen(scrollback=True)
    wait_until(lambda: not socket_path.exists(), "the collector to end")
