"""Viewers that come and go, collectors in the background, and what happens when they fail."""

import contextlib
import os
import select
import signal
import socket
import stat
import struct
import subprocess
import threading

import pytest
from harness import Profile, about_seconds, running, wait_for_reports, wait_until

# Works, says so, and then works again for each line that it is given.
WORKER = """
    import sys
    from burn import burn
    burn(0.3)  # @early
    print("ready", flush=True)
    for line in sys.stdin:
        burn(0.2)  # @late
        print("done", flush=True)
"""
PIPED = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}


def collector_of(path):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(path))
        return struct.unpack("3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


def work_again(process):
    process.stdin.write("again\n")
    assert process.stdout.readline() == "done\n"


def finish(process):
    assert process.communicate()[0] == ""
    assert process.returncode == 0


@pytest.fixture
def script(program):
    return program(WORKER)


@pytest.fixture
def start(pytop, agent, python, script):
    """start(path, bare=False) gives the worker once its early work is done."""
    with contextlib.ExitStack() as stack:

        def start_worker(path, bare=False):
            launcher = (
                ["env", f"LD_PRELOAD={agent}", f"PYTOP_SOCKET={path}"]
                if bare
                else [pytop, "-q", "--socket", path]
            )
            process = stack.enter_context(running([*launcher, python, script], **PIPED))
            assert process.stdout.readline() == "ready\n"
            wait_for_reports(path)
            return process

        yield start_worker


@contextlib.contextmanager
def watching(pytop, path, output):
    """A viewer that is known to be connected."""
    words = [pytop, "-q", "--attach", path, "-o", output, "--profile-interval", "0.1"]
    with running(words, stderr=subprocess.PIPE, text=True) as viewer:
        wait_until(lambda: output.exists() and Profile(output).lines, "the viewer")
        yield viewer


@pytest.mark.parametrize("bare", [False, True])
def test_late_viewers_get_the_totals(start, profile, pytop, script, socket_path, tmp_path, bare):
    worker = start(socket_path, bare)
    assert stat.S_IMODE(socket_path.stat().st_mode) == 0o600
    with watching(pytop, socket_path, tmp_path / "stays.json") as stays:
        brief = profile("--attach", socket_path, "--duration", "0.001")
        assert brief.total("cpu_s", script, "early") == about_seconds(0.3)
        work_again(worker)
        finish(worker)
        assert stays.wait() == 0
    whole = Profile(tmp_path / "stays.json")
    assert whole.total("cpu_s", script, "early") == about_seconds(0.3)
    assert whole.total("cpu_s", script, "late") == about_seconds(0.2)
    wait_until(lambda: not socket_path.exists(), "the collector to end")


def test_racing_collectors_leave_one(pytop, socket_path):
    racers = [subprocess.Popen([pytop, "--serve", socket_path], **PIPED) for _ in range(8)]
    for racer in racers:
        finish(racer)
    os.kill(collector_of(socket_path), signal.SIGTERM)
    wait_until(lambda: not socket_path.exists(), "the socket to go")


def test_a_stopped_viewer_loses_nothing(start, pytop, script, socket_path, tmp_path):
    worker = start(socket_path)
    with watching(pytop, socket_path, tmp_path / "out.json") as viewer:
        viewer.send_signal(signal.SIGSTOP)
        work_again(worker)
        finish(worker)
        viewer.send_signal(signal.SIGCONT)
        assert viewer.wait() == 0
    assert Profile(tmp_path / "out.json").total("cpu_s", script, "late") == about_seconds(0.2)


def test_the_program_outlives_its_collector(start, pytop, script, socket_path, tmp_path):
    worker = start(socket_path)
    with watching(pytop, socket_path, tmp_path / "out.json") as viewer:
        worker.send_signal(signal.SIGSTOP)
        work_again(worker)
        worker.kill()
        work_again(worker)
        assert viewer.wait() == 125
        assert "lost the collector" in viewer.stderr.read()
    assert Profile(tmp_path / "out.json").total("cpu_s", script, "early") == about_seconds(0.3)


def test_a_removed_socket_comes_back(start, profile, script, socket_path):
    worker = start(socket_path)
    socket_path.unlink()
    work_again(worker)
    wait_until(socket_path.exists, "the socket")
    assert profile("--attach", socket_path, "--duration", "0.1").rows(script, "early")


def test_nonsense_on_the_socket_harms_nobody(start, profile, script, socket_path):
    start(socket_path)
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(socket_path))
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert client.recv(1) == b""
    assert profile("--attach", socket_path, "--duration", "0.1").rows(script, "early")


def test_the_default_socket_is_private_and_removed(profile, python):
    code = (
        "import os; p = os.environ['PYTOP_SOCKET']; print(p, os.stat(os.path.dirname(p)).st_mode)"
    )
    path, mode = profile(python, "-c", code).run.stdout.split()
    assert stat.S_IMODE(int(mode)) == 0o700
    assert not os.path.exists(path)


@pytest.mark.skipif(os.geteuid() != 0, reason="dropping privileges needs root")
def test_a_worker_that_drops_privileges_stays(profile, program, python):
    script = program("""
        import os
        from burn import burn
        if os.fork() == 0:
            os.setuid(65534)
            burn(0.2)  # @work
            os._exit(0)
        os.wait()
    """)
    assert profile(python, script).total("cpu_s", script, "work") == about_seconds(0.2)


@pytest.mark.parametrize(
    "how", ["{python} {script} >/dev/null 2>&1 &", "{python} {script} fork"], ids=["shell", "fork"]
)
def test_a_daemon_keeps_the_socket_open(
    profile, pytop, program, python, socket_path, tmp_path, how
):
    script = program("""
        import os, sys, time
        from burn import burn
        if sys.argv[1:] and os.fork():
            sys.exit()
        os.setsid()
        os.closerange(0, 3)
        while not os.path.exists("go"):
            time.sleep(0.02)
        burn(0.2)  # @work
        time.sleep(0.5)
    """)
    command = how.format(python=python, script=script)
    words = [pytop, "-q", "--socket", socket_path, "sh", "-c", command]
    with running(words, cwd=tmp_path, stderr=subprocess.STDOUT, **PIPED) as launcher:
        finish(launcher)
        (tmp_path / "go").touch()
        seen = profile("--attach", socket_path)
    assert seen.total("cpu_s", script, "work") == about_seconds(0.2)


def relay(listener, target):
    """Forward one connection in small pieces, as ssh -L might."""
    with listener, listener.accept()[0] as near, socket.socket(socket.AF_UNIX) as far:
        far.connect(str(target))
        with contextlib.suppress(ConnectionError):
            while True:
                for source in select.select([near, far], [], [])[0]:
                    if not (data := source.recv(61)):
                        return
                    (far if source is near else near).sendall(data)


def test_several_sockets_merge_and_one_is_forwarded(
    start, profile, run, pytop, script, socket_path
):
    remote, forwarded = socket_path.with_name("remote"), socket_path.with_name("forwarded")
    start(socket_path)
    start(remote)
    listener = socket.create_server(str(forwarded), family=socket.AF_UNIX)
    threading.Thread(target=relay, args=(listener, remote), daemon=True).start()
    merged = profile("--attach", socket_path, "--attach", forwarded, "--duration", "0.1")
    assert len(merged.processes) == 2
    assert merged.total("cpu_s", script, "early") == about_seconds(0.6)
    assert "given twice" in run(pytop, "--attach", remote, "--attach", remote).stderr


def test_merged_processes_show_their_hosts(terminal, run, pytop, python, script, socket_path):
    unshare = ["unshare", "--uts", "--map-root-user"]
    if run(*unshare, "true").returncode:
        pytest.skip("cannot make a host name of its own")
    rename = (
        "import os, socket, sys; socket.sethostname(sys.argv[1]); "
        "os.execv(sys.argv[2], sys.argv[2:])"
    )
    paths = {host: socket_path.with_name(host) for host in ("web1", "web2")}
    with contextlib.ExitStack() as stack:
        for host, path in paths.items():
            words = [python, "-c", rename, host, pytop, "-q", "--socket", path, python, script]
            worker = stack.enter_context(running([*unshare, *words], **PIPED))
            assert worker.stdout.readline() == "ready\n"
        window = terminal(pytop, *(f"--attach={path}" for path in paths.values()))
        window.wait_for("2 processes")
        window.press("6")
        window.wait_for(lambda screen: "web1: " in screen and "web2: " in screen)
