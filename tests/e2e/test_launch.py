"""Headless pytop stands aside: status, signals, descriptors and environment are the program's."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import Profile, about_seconds, running, wait_until

# The wake-up descriptor gets a byte for every delivery, where Python's handlers would merge them.
COUNTER = """
    import os, signal, sys
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGRTMIN):
        signal.signal(number, lambda *_: None)
    print("ready", os.getpid(), flush=True)
    seen = b""
    while signal.SIGRTMIN not in seen:
        seen += os.read(reader, 1)
        print("got", list(seen), flush=True)
"""
PIPED = {"stdout": subprocess.PIPE, "text": True}


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("raise SystemExit(42)", 42),
        ("import os; os.kill(os.getpid(), 15)", -signal.SIGTERM),
        ("raise KeyboardInterrupt", -signal.SIGINT),
    ],
)
def test_pytop_ends_as_the_program_did(profile, python, code, status):
    assert profile(python, "-c", code, status=status).json["format"] == "pytop-profile"


def test_a_killed_program_keeps_its_profile(profile, program, python):
    script = program("""
        import os, time
        from burn import burn
        burn(0.3)  # @work
        time.sleep(0.3)
        os.kill(os.getpid(), 9)
    """)
    result = profile(python, script, status=-signal.SIGKILL)
    assert result.total("cpu_s", script, "work") == about_seconds(0.3)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(pytop, program, python, send):
    numbers = [signal.SIGTERM, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1]
    with running([pytop, "-q", python, program(COUNTER)], **PIPED) as process:
        process.stdout.readline()
        for number in numbers:
            send(process.pid, number)
            process.stdout.readline()
            wait_until(lambda: not is_busy_with_signals(process.pid))
        process.send_signal(signal.SIGRTMIN)
        last = process.stdout.read().splitlines()[-1]
    assert last == f"got {[*map(int, numbers), int(signal.SIGRTMIN)]}"


def is_busy_with_signals(pid):
    """Two of a kind that are pending together are one, with or without pytop."""
    pending = "ShdPnd:\t0000000000000000" not in Path(f"/proc/{pid}/status").read_text()
    return pending or "nanosleep" in Path(f"/proc/{pid}/wchan").read_text()


def test_ctrl_c_and_job_control_at_a_terminal(terminal, pytop, program, python):
    window = terminal("bash", "--norc", "--noprofile", env={"HISTFILE": ""})
    window.type(f"{pytop} --headless -q {python} {program(COUNTER)}\n")
    pid = int(window.wait_for("ready").line("ready").split()[-1])
    launcher = os.getpgid(pid)
    window.press("C-c")
    window.wait_for("got [2]")
    window.press("C-z")
    window.wait_for("Stopped")
    assert state_of(pid) == "T"
    window.type("fg\n")
    wait_until(lambda: state_of(pid) != "T")
    os.kill(launcher, signal.SIGRTMIN)
    window.wait_for(f"got [2, {int(signal.SIGRTMIN)}]")


def test_the_program_inherits_what_pytop_did(pytop, python):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        os.dup2(1, 7)
        os.close(0)
        os.umask(0o027)

    probe = [
        python,
        "-c",
        "import os, resource, signal; print(os.listdir('/proc/self/fd'), os.umask(0),"
        "signal.pthread_sigmask(0, []), [signal.getsignal(n) for n in (1, 15, 17, 25)],"
        "resource.getrlimit(resource.RLIMIT_NOFILE), os.getpgrp()); exit(5)",
    ]
    plain, profiled = (
        subprocess.run(words, preexec_fn=prepare, close_fds=False, check=False, **PIPED)
        for words in (probe, [pytop, "-q", *probe])
    )
    assert (profiled.returncode, profiled.stdout) == (5, plain.stdout)


def test_a_stream_that_the_program_closes_is_closed(pytop, python):
    code = "import os, sys; os.close(1); sys.stdin.read(); os._exit(0)"
    with running([pytop, "-q", python, "-c", code], stdin=subprocess.PIPE, **PIPED) as process:
        assert process.stdout.read() == ""
        assert process.poll() is None


def test_the_users_preload_follows_the_agent(profile, python, agent):
    code = "import os; print(os.environ['LD_PRELOAD'])"
    result = profile(python, "-c", code, env={"LD_PRELOAD": f"libm.so.6 {agent}:libdl.so.2"})
    assert result.run.stdout == f"{agent}:libm.so.6:libdl.so.2\n"


def test_an_inner_pytop_has_the_program_to_itself(run, pytop, program, python, tmp_path):
    script = program("kept = bytearray(50 << 20)  # @kept")
    inner = [pytop, "-q", "-o", "inner.json", python, script]
    assert run(pytop, "-q", "--cpu-only", "-o", "outer.json", *inner).returncode == 0
    assert Profile(tmp_path / "inner.json").total("alloc_bytes", script, "kept") > 40 << 20
    assert Profile(tmp_path / "outer.json").processes == []


def test_duration_writes_the_outputs_and_then_waits(pytop, program, python, tmp_path):
    script = program("""
        import os
        from burn import burn
        while not os.path.exists("out.json"):
            burn(0.01)  # @watched
        burn(0.2)  # @unwatched
        raise SystemExit(7)
    """)
    words = [pytop, "-q", "--duration", "1", "-o", "out.json", python, script]
    with running(words, cwd=tmp_path) as process:
        assert process.wait() == 7
    result = Profile(tmp_path / "out.json")
    assert result.total("cpu_s", script, "watched") > 0
    assert result.rows(script, "unwatched") == []
    watched = result.total("cpu_s") + result.total("wait_s")
    assert watched == pytest.approx(1, abs=0.3)


def test_profile_interval_rewrites_during_the_run(profile, program, python):
    script = program("""
        import os, time
        seen = set()
        while len(seen) < 3:
            seen.add(os.path.exists("profile-1.json") and os.stat("profile-1.json").st_mtime_ns)
            time.sleep(0.02)
    """)
    assert profile("--profile-interval", "0.1", python, script).rows(script)


def test_a_full_disk_costs_only_that_output(run, pytop, python, tmp_path):
    (tmp_path / "full.pytop").symlink_to("/dev/full")
    code = "import time; time.sleep(0.5); print('done')"
    ended = run(pytop, "-q", "-o", "full.pytop", "-o", "out.json", python, "-c", code)
    assert (ended.returncode, ended.stdout) == (125, "done\n")
    assert "No space left" in ended.stderr
    assert Profile(tmp_path / "out.json").processes


def test_pytops_own_failed_writes_send_the_program_nothing(pytop, program, python, tmp_path):
    script = program("""
        import signal, time
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        time.sleep(0.6)
        raise SystemExit(3)
    """)
    limited = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", pytop, "-o", "run.pytop", python, script]
    with running(limited, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        process.stderr.close()
        assert process.wait() == 3
