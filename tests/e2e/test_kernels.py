"""Kernels on which a timer's signal is not safe, and clocks that are not the kernel's."""

import json
import os
import shutil

import pytest
from harness import Profile, about_seconds

WAITS = """
    import ctypes, json, socket, threading, time
    libc, interrupted, began = ctypes.CDLL(None), 0, time.thread_time()
    for _ in range(150):
        sum(range(200_000))
        interrupted += libc.poll(None, 0, 2) < 0
    quiet, _ = socket.socketpair()
    quiet.settimeout(1)
    time.sleep(1)  # @sleep
    threading.Event().wait(1)  # @lock
    threading.Event().wait(1)  # @again
    try: quiet.recv(1)  # @io
    except OSError: pass
    print(json.dumps([interrupted, time.thread_time() - began, open("/proc/self/timers").read()
                      if __import__("os").path.exists("/proc/self/timers") else ""]))
"""


def assert_right_without_signals(found, path, reason, margin_s):
    interrupted, cpu_s, timers = json.loads(found.run.stdout.splitlines()[0])
    assert (interrupted, timers, found.json["signal_free"]) == (0, "", True)
    assert any(reason in notice["text"] for notice in found.json["notices"])
    assert found.total("cpu_s", path) >= 0.8 * cpu_s
    for tag, kind in {"sleep": "sleep", "lock": "lock", "again": "lock", "io": "io"}.items():
        assert found.total(f"wait_{kind}_s", path, tag) == pytest.approx(1, abs=margin_s), tag


def test_an_old_kernel_gets_no_signals(program, profile, python):
    path = program(WAITS)
    found = profile("setarch", "--uname-2.6", python, path)
    assert_right_without_signals(found, path, "a kernel this old", 0.15)


@pytest.mark.software
def test_gvisor_gets_no_signals_and_its_waits_are_right(program, pytop, python, run, tmp_path):
    sandbox = ["runsc", "--network=none", "--ignore-cgroups", f"--root={tmp_path}/state", "do"]
    if os.getuid() or not shutil.which("runsc") or run(*sandbox, "true").returncode:
        pytest.skip("gVisor cannot run here")
    path = program(WAITS)
    # What the sandbox writes stays in it.
    script = f"{pytop} --headless -q -o /tmp/out.json {python} {path} && cat /tmp/out.json"
    ended = run(*sandbox, "sh", "-c", script)
    assert ended.returncode == 0, ended.stderr
    found = Profile(program(ended.stdout.split("\n", 1)[1], "out.json"), ended)
    assert_right_without_signals(found, path, "under gVisor", 0.3)


@pytest.mark.parametrize("around_pytop", [False, True])
@pytest.mark.parametrize("fake", ["+10y", "2001-02-03 04:05:06", "@2001-02-03 04:05:06 x4"])
def test_libfaketime_fools_only_the_program(program, pytop, python, run, fake, around_pytop):
    path = program("""
        import os, time
        def used():
            return int(open("/proc/thread-self/schedstat").read().split()[0]) / 1e9
        began = used()
        while used() - began < 0.5: sum(range(100_000))  # @loop
        print(time.gmtime().tm_year)
    """)
    output = path.with_name("out.json")
    faker, watcher = ["faketime", "-f", fake], [pytop, "--headless", "-q", "-o", output]
    ended = run(*(faker + watcher if around_pytop else watcher + faker), python, path)
    assert ended.stdout == run(*faker, python, path).stdout, ended.stderr
    found = Profile(output)
    assert found.total("cpu_s", path) == about_seconds(0.5)
    assert 0.5 < found.json["elapsed_s"] < 60
