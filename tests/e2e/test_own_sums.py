"""pytop's check of the CPU time on lines against the kernel's count."""

import os
import signal
import subprocess

import pytest
from harness import Profile, about_seconds, running, wait_until
from harness.played_agent import played_agent
from test_attach import PIPED, WORKER, collector_of, finish, work_again
from test_keeper import is_gone

NOTICE = "of CPU time is on no line"


def notices(profile):
    return [notice["text"] for notice in profile.json["notices"] if NOTICE in notice["text"]]


def test_lines_and_the_rest_add_up_to_the_kernels_count(profile, program, python):
    script = program("""
        import os, threading, time
        from burn import burn
        threads = [threading.Thread(target=burn, args=(0.1,)) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if os.fork() == 0:
            burn(0.3)
            os._exit(0)
        os.wait()
    """)
    result = profile(python, script)
    parent, child = result.processes
    assert parent["cpu_s"] == pytest.approx(0.45, abs=0.08)
    assert child["cpu_s"] == about_seconds(0.3)
    missing = parent["unattributed_cpu_s"] + child["unattributed_cpu_s"]
    assert result.total("cpu_s") + missing == about_seconds(parent["cpu_s"] + child["cpu_s"])
    assert not notices(result)


def test_a_new_collector_does_not_miss_what_the_old_one_had(
    pytop, agent, python, program, socket_path, tmp_path
):
    preload = ["env", f"LD_PRELOAD={agent}", f"PYTOP_SOCKET={socket_path}"]
    output = tmp_path / "second.json"
    with running([*preload, python, program(WORKER)], **PIPED) as worker:
        assert worker.stdout.readline() == "ready\n"
        first = collector_of(socket_path)
        os.kill(first, signal.SIGKILL)
        wait_until(lambda: is_gone(first), "the collector to die")
        subprocess.run([pytop, "--serve", socket_path], check=True)
        words = [pytop, "-q", "--profile-interval", "0.1", "-o", output, "--attach", socket_path]
        with running(words) as viewer:
            wait_until(lambda: output.exists() and Profile(output).processes, "the agent")
            work_again(worker)
            finish(worker)
            assert viewer.wait() == 0
    result = Profile(output)
    assert result.processes[0]["cpu_s"] == about_seconds(result.total("cpu_s"))
    assert not notices(result)


def test_missing_time_is_told_everywhere(pytop, terminal, run, socket_path, tmp_path):
    subprocess.run([pytop, "--serve", socket_path], check=True)
    window = terminal(pytop, "-o", "run.pytop", "--attach", socket_path, size=(80, 24))
    window.wait_for("waiting for Python")
    told = "3.0 s of CPU time is on no line (100% of pid 71): samples were dropped"
    with played_agent(socket_path, 71) as lose_a_second:
        for _ in range(3):
            lose_a_second()
        window.wait_for(told)
    window.wait_for("finished")
    window.press("q")
    assert window.wait_for_exit() == 0
    run(pytop, "--open", "run.pytop", "-o", "run.json")
    assert notices(Profile(tmp_path / "run.json")) == [told]
    assert Profile(tmp_path / "run.json").processes[0]["unattributed_cpu_s"] == 3
    assert run(pytop, "--open", "run.json").stdout.count(told) == 1
