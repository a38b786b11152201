"""Options, the forms of a command, and mistakes: each gets one line and starts nothing."""

import os
import re
import socket
import subprocess

import pytest
from harness import Profile, running

NEVER_RUN = ["sh", "-c", "touch started"]


def assert_refused(ended, cause, status=125):
    assert (ended.returncode, ended.stdout) == (status, "")
    assert re.fullmatch(r"pytop: .*\n", ended.stderr)
    assert cause in ended.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--headles"], "did you mean --headless?"),
        (["-qx"], "unknown option -qx"),
        (["--headless=yes"], "takes no value"),
        (["--rate", "0"], "from 1 to 1000"),
        (["--rate=1.5"], "whole number"),
        (["--duration", "nan"], "bad value 'nan' for --duration"),
        (["--duration", "5s"], "bad value '5s'"),
        (["--sort", "colour"], "give one of"),
        (["-o", "--headless"], "--output needs a value"),
        (["-o", "out.xyz"], "out.xyz"),
        (["-o", "missing/out.json"], "missing"),
        (["-o", "out.json", "--format", "yaml"], "yaml"),
        (["--format", "json"], "needs an output"),
        (["--fail-above", "5"], "--fail-above does not go with a command"),
        (["--attach", "a.sock"], "runs no command"),
        (["--open", "a", "--attach", "b"], "give one of them"),
        (["--socket", "/tmp/" + "x" * 120], "too long"),
        (["--socket", "missing/a.sock"], "cannot listen"),
        (["--\x1b[2J"], "unknown option"),
    ],
)
def test_a_mistake_is_found_before_launch(run, pytop, tmp_path, words, cause):
    ended = run(pytop, *words, *NEVER_RUN)
    assert_refused(ended, cause)
    assert "\x1b" not in ended.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["-q"], 125, "no command"),
        (["-m"], 125, "-m needs a value"),
        (["--diff", "one.json"], 125, "two files"),
        (["--attach", "none.sock"], 125, "no such socket"),
        (["--attach", "plain"], 125, "not a socket"),
        (["no-such-command"], 127, "command not found"),
        (["missing.py"], 127, "script not found"),
        (["./orphan"], 127, "interpreter or loader"),
        (["./plain"], 126, "Permission denied"),
        (["/"], 126, "cannot run /"),
    ],
)
def test_what_cannot_be_run_or_found(run, pytop, program, words, status, cause):
    program("text", "plain")
    program("#!/no/such/shell", "orphan").chmod(0o755)
    assert_refused(run(pytop, *words), cause, status)


def test_a_failed_launch_leaves_an_older_recording(run, pytop, program):
    recording = program("older", "run.pytop")
    assert run(pytop, "-o", recording, "no-such-command").returncode == 127
    assert recording.read_text() == "older"


def test_a_stale_socket_is_named_and_then_replaced(run, pytop, profile, python, socket_path):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(socket_path))
    assert_refused(run(pytop, "--attach", socket_path), "stale socket")
    assert profile("--socket", socket_path, python, "-c", "pass").processes
    assert not socket_path.exists()


def test_only_a_dead_socket_is_ever_removed(run, pytop, socket_path):
    socket_path.write_text("precious")
    assert_refused(run(pytop, "--socket", socket_path, *NEVER_RUN), "not a socket")
    assert socket_path.read_text() == "precious"
    socket_path.unlink()
    with socket.socket(socket.AF_UNIX) as live:
        live.bind(str(socket_path))
        live.listen()
        assert_refused(run(pytop, "--socket", socket_path, *NEVER_RUN), "in use")
        assert socket_path.exists()


def test_a_socket_that_is_not_pytops(pytop, socket_path):
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(socket_path))
        other.listen()
        with running([pytop, "--attach", socket_path], stderr=subprocess.PIPE) as viewer:
            with other.accept()[0] as connection:
                connection.sendall(b"HTTP/1.1 400 Bad Request\r\n")
                assert b"does not speak pytop's protocol" in viewer.stderr.read()
            assert viewer.wait() == 125


def test_an_unknown_terminal_starts_nothing(terminal, pytop, tmp_path):
    window = terminal(pytop, *NEVER_RUN, env={"TERM": "no-such-terminal"})
    assert window.wait_for_exit() == 125
    assert "no-such-terminal" in window.screen(scrollback=True)
    assert not (tmp_path / "started").exists()


def test_a_command_without_python_keeps_its_status(run, pytop):
    assert_refused(run(pytop, "-q", "sh", "-c", "exit 3"), "never started a Python", 3)


def test_help_fits_and_the_manual_has_every_option(run, pytop, root):
    ended = run(pytop, "--help", env={"TERM": "", "PATH": ""})
    assert (ended.returncode, ended.stderr) == (0, "")
    assert max(map(len, ended.stdout.splitlines())) < 80
    names = re.findall(r"^  (?:-\w, )?(--[\w-]+)", ended.stdout, re.MULTILINE)
    manual = (root / "docs/usage.md").read_text()
    assert "--duration" in names
    assert [name for name in names if f"`{name}" not in manual] == []
    assert re.fullmatch(r"pytop \d+\.\d+\.\d+\n", run(pytop, "--version").stdout)


@pytest.mark.parametrize(
    "words", [["job.py"], ["-m", "job"], ["--", "job.py"], ["-c", "import job"]]
)
def test_python_is_implied(profile, program, python, tmp_path, words):
    program("import sys; print(sys.argv[1:])", "job.py")
    (tmp_path / "python3").symlink_to(os.path.realpath(python))
    result = profile(*words, "-q", "--help", env={"PATH": tmp_path})
    assert result.run.stdout == "['-q', '--help']\n"
    assert result.json["command"][0] == "python3"


def test_an_executable_script_keeps_its_own_interpreter(profile, program, python):
    program(f"#!{python} -O\nprint(__debug__)", "job.py").chmod(0o755)
    assert profile("job.py").run.stdout == "False\n"


def test_outputs_and_the_report(run, pytop, program, python, tmp_path):
    script = program("from burn import burn\nburn(0.1)  # @work")
    ended = run(pytop, "-oa.json", "--output=b.txt", "--cpu-only", python, script)
    assert (ended.returncode, ended.stdout) == (0, "")
    assert "burn(0.1)" in ended.stderr
    assert "burn(0.1)" in (tmp_path / "b.txt").read_text()
    (row,) = Profile(tmp_path / "a.json").rows(script, "work")
    assert "alloc_bytes" not in row
    piped = run(pytop, "-q", "--format", "json", "-o", "-", python, script)
    assert '"pytop-profile"' in piped.stdout
