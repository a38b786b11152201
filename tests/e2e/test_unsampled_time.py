"""CPU time that the agent's samples miss or overstate is put right by the threads' own clocks."""

import contextlib
import select
import subprocess

import pytest
from harness import about_seconds, running
from harness.outside import Watcher


@pytest.fixture
def launch(pytop, python, tmp_path):
    """launch(script) runs it under pytop, and gives a Watcher of its profile."""

    def start(script):
        output = tmp_path / "live.json"
        words = [pytop, "--headless", "-q", "--profile-interval", "0.1", "-o", output]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = stack.enter_context(
            running([*words, python, script], text=True, bufsize=1, **pipes)
        )
        return Watcher(process, output)

    with contextlib.ExitStack() as stack:
        yield start


def test_without_signals_idle_threads_are_not_overcharged(program, profile, python):
    script = program("""
        import threading, time
        from burn import burn

        def nap():
            go.wait()
            start = time.monotonic()
            while not done: time.sleep(0.1)  # @nap
            used.append(time.thread_time())
            napped.append(time.monotonic() - start)

        # They wake together, so a sweep finds many of them ready to run.
        go, done, used, napped = threading.Event(), False, [], []
        threads = [threading.Thread(target=nap) for _ in range(300)]
        for thread in threads:
            thread.start()
        go.set()
        time.sleep(2)
        burn(1)  # @busy
        done = True
        for thread in threads:
            thread.join()
        print(sum(used), sum(napped))
    """)
    result = profile("--no-signals", python, script)
    used_s, napped_s = map(float, result.run.stdout.split())
    assert result.total("wait_s", script, "nap") == pytest.approx(napped_s, rel=0.1)
    assert result.total("cpu_s") == pytest.approx(result.processes[0]["cpu_s"], rel=0.05)
    assert result.total("cpu_s", script, "nap") < used_s + 0.05
    assert result.total("cpu_s", script, "busy") > 0.8


def test_a_long_system_call_is_charged_while_it_runs_and_only_once(launch, program):
    script = program("""
        import os, time
        from burn import burn

        def read_noise(megabytes):
            start = time.thread_time()
            os.readv(noise, [buffer] * (megabytes // 2))  # @call
            return time.thread_time() - start

        noise, buffer = os.open("/dev/urandom", os.O_RDONLY), bytearray(2 << 20)
        trial_s = read_noise(20)
        burn(0.2)  # @before
        print(trial_s + read_noise(min(int(20 * 1.5 / trial_s), 2000)), flush=True)
        burn(0.2)  # @after
    """)
    watcher = launch(script)
    watcher.until(lambda live: live.total("system_s", script, "call") > 0.3, "the call")
    assert not select.select([watcher.process.stdout], [], [], 0)[0], "it has returned"
    called_s = float(watcher.process.stdout.readline())
    result = watcher.end()
    assert result.total("cpu_s", script, "call") == pytest.approx(called_s, abs=0.06)
    for tag in ("before", "after"):
        assert result.total("cpu_s", script, tag) == about_seconds(0.2), tag


def test_threads_that_sleep_before_their_first_sample_are_charged_to_their_lines(launch, program):
    script = program("""
        import sys, threading, time

        # Work that starts just after one scheduler tick is over before the next.
        def await_tick():
            tick = time.clock_gettime(COARSE)
            while time.clock_gettime(COARSE) == tick: pass

        def work(go, done):
            go.acquire()  # @work
            while time.thread_time() < 0.0007: pass  # @work
            done.release()  # @work
            time.sleep(1000)  # @work

        COARSE, THREADS = 6, 200
        for _ in range(THREADS):
            go, done = threading.Lock(), threading.Lock()
            go.acquire(), done.acquire()
            threading.Thread(target=work, args=(go, done), daemon=True).start()
            await_tick()
            go.release()
            done.acquire()
        print(THREADS * 0.0007, flush=True)
        sys.stdin.readline()
    """)
    watcher = launch(script)
    worked_s = float(watcher.process.stdout.readline())
    watcher.until(lambda live: live.total("cpu_s", script, "work") > 0.6 * worked_s, "the work")
    assert watcher.end().total("cpu_s", script, "work") == pytest.approx(worked_s, rel=0.35)
