"""Processes go by the title that `ps` shows."""

import textwrap

from harness.outside import needs_ptrace

# As setproctitle does: over the arguments, and padded with NULs.
SET_TITLE = """
import ctypes, os, sys, time

def set_title(title):
    start, end = map(int, open("/proc/self/stat").read().rpartition(")")[2].split()[45:47])
    ctypes.memmove(start, title.encode().ljust(end - start, b"\\0"), end - start)

def wait_for(file):
    while not os.path.exists(file):
        time.sleep(0.02)
"""
SERVER = """
    set_title("app: master")
    if os.fork() == 0:
        set_title("app: idle")
        print("ready", flush=True)
        wait_for("work")
        set_title("app: busy \\x1b[31m")
        wait_for("end")
        os._exit(0)
    os.wait()
"""


def with_titles(text):
    return SET_TITLE + textwrap.dedent(text)


def titles(profile):
    return [process["title"] for process in profile.processes]


def test_a_title_is_the_command_until_it_is_changed(profile, program, python):
    script = program("pass")
    assert titles(profile(python, script, "two words")) == [f"{python} {script} two words"]


def test_the_screen_and_the_report_follow_titles(terminal, pytop, program, python, tmp_path):
    window = terminal(pytop, python, program(with_titles(SERVER)), size=(80, 24))
    window.wait_for("2 processes")
    window.press("6")
    window.wait_for(lambda screen: "└ app: idle" in screen and "app: master" in screen)
    (tmp_path / "work").touch()
    window.wait_for("└ app: busy �[31m")
    (tmp_path / "end").touch()
    window.wait_for("finished")
    window.press("q")
    assert window.wait_for_exit() == 0
    assert "Titles: app: master (pid " in window.screen(scrollback=True)


@needs_ptrace
def test_titles_are_followed_from_outside(spawn, watch, program, python, tmp_path):
    server = spawn(python, program(with_titles(SERVER)))
    watcher = watch(server.pid)
    watcher.until(lambda profile: titles(profile) == ["app: master", "app: idle"], "titles")
    (tmp_path / "work").touch()
    watcher.until(lambda profile: titles(profile)[1].startswith("app: busy"), "a new title")


def test_a_program_keeps_its_title_and_command_after_exec(profile, program, python):
    script = program(
        with_titles("""
            set_title("app: starting")
            seen = '"title": "app: starting"'
            while not os.path.exists("so-far.json") or seen not in open("so-far.json").read():
                time.sleep(0.02)
            os.execvp("sleep", ["sleep", "0.3"])
        """)
    )
    result = profile("--profile-interval", "0.1", "-o", "so-far.json", python, script)
    assert titles(result)[0] == "app: starting"
    assert result.processes[0]["command"] == [python, str(script)]


def test_a_title_that_is_set_just_before_exit(profile, program, python):
    script = program(
        with_titles("""
            for number in range(5):
                if os.fork() == 0:
                    set_title(f"job {number}")
                    os._exit(0)
                os.wait()
            set_title("done")
        """)
    )
    assert titles(profile(python, script)) == ["done", *(f"job {n}" for n in range(5))]
