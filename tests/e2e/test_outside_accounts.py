"""`pytop -p` accounts for all of a process's time, by the program's clocks and the kernel's."""

import json
import runpy
import time
from pathlib import Path

import pytest
from harness import descendants
from harness.outside import needs_ptrace

pytestmark = needs_ptrace

GATE = "import sys; print(flush=True); sys.stdin.readline()"
CROWD = """
    import sys, threading, time
    from burn import burn

    def idle():
        never.wait()  # @idle

    never = threading.Event()
    threading.stack_size(256 << 10)
    for _ in range(300):
        threading.Thread(target=idle, daemon=True).start()
"""


def kernel_cpu_s(pid):
    """The clock of a process as a whole, numbered as clock_getcpuclockid does."""
    return time.clock_gettime(~pid << 3 | 2)


@pytest.mark.parametrize("name", ["four_kinds", "threads", "library_time"])
def test_each_line_has_the_time_that_the_program_measured(spawn, watch, root, python, name):
    truth = root / f"tests/checks/truth/{name}.py"
    start = f"sys.path[0] = {str(truth.parent)!r}; import runpy; runpy.run_path({str(truth)!r})"
    target = spawn(python, "-B", "-c", f"{GATE}; {start}")
    watcher = watch(target.pid)
    claims = json.loads(target.communicate("\n")[0])
    compare = runpy.run_path(root / "tests/checks/accuracy.py")["compare"]
    verdicts = list(compare(truth, claims, watcher.end().rows(truth)))
    assert len(verdicts) >= 2
    assert [text for holds, text in verdicts if not holds] == []


PATTERNS = {
    "naps": "work = nap",
    "a thread that ends": "work = lambda: in_threads(1, nap)",
    "short threads": "work = lambda: [in_threads(1, blip) for _ in until(0.3)]",
    "a pool": "work = lambda: in_threads(50, beat)",
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_time_that_samples_miss_is_on_its_lines(spawn, watch, program, python, pattern):
    script = program(f"""
        import sys, threading, time
        from burn import burn

        def until(seconds):
            while time.process_time() < began + seconds:  # @work
                yield  # @work

        def nap():
            for _ in until(0.3): time.sleep(0)  # @work

        def blip():
            sum(range(300_000))  # @work

        def beat():
            for _ in until(0.3): time.sleep(0.15); blip()  # @work

        def in_threads(count, target):
            threads = [threading.Thread(target=target) for _ in range(count)]  # @work
            for thread in threads: thread.start()  # @work
            for thread in threads: thread.join()  # @work

        {PATTERNS[pattern]}
        {GATE}
        burn(0.2)  # @before
        time.sleep(0.05)
        began = time.process_time()
        work()  # @work
        print(time.process_time() - began, flush=True)
        sys.stdin.readline()  # @after
    """)
    target = spawn(python, script)
    watcher = watch(target.pid)
    before_s = kernel_cpu_s(target.pid)
    target.stdin.write("\n")
    worked_s = float(target.stdout.readline())
    watcher.until(lambda profile: profile.total("wait_s", script, "after") > 0.3, "the last wait")
    result = watcher.interrupt()
    used_s = kernel_cpu_s(target.pid) - before_s
    assert result.total("cpu_s") == pytest.approx(used_s, rel=0.03)
    assert result.total("cpu_s", script, "before") == pytest.approx(0.2, abs=0.04)
    assert result.total("cpu_s", script, "work") > 0.7 * worked_s
    assert result.total("cpu_s", script, "after") < 0.04


def test_the_last_of_the_time_is_kept_when_the_process_ends(spawn, watch, program, python):
    script = program(f"""
        import os, time
        {GATE}
        began = time.process_time()
        while time.process_time() < began + 0.1: time.sleep(0)  # @nap
        os._exit(0)
    """)
    target = spawn(python, script)
    watcher = watch(target.pid)
    before_s = kernel_cpu_s(target.pid)
    target.stdin.write("\n")
    result = watcher.end()
    assert result.total("cpu_s") == pytest.approx(kernel_cpu_s(target.pid) - before_s, abs=0.01)
    assert result.total("cpu_s", script, "nap") > 0.08


def read_calls(pid):
    fields = dict(line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())
    return int(fields["syscr"])


def test_idle_threads_are_not_read_and_their_waits_add_up(spawn, watch, program, python):
    script = program(CROWD + f"    {GATE}")
    watcher = watch(spawn(python, script).pid)
    (reader,) = descendants(watcher.process.pid)
    first = watcher.until(lambda profile: profile.json["elapsed_s"] > 1, "every thread's name")
    before = read_calls(reader)
    watcher.until(lambda p: p.json["elapsed_s"] > first.json["elapsed_s"] + 1, "another second")
    assert read_calls(reader) - before < 3 * 300
    result = watcher.interrupt()
    each_s = result.total("wait_lock_s", script, "idle") / 300
    assert each_s == pytest.approx(result.json["elapsed_s"], rel=0.1)


@pytest.mark.parametrize("wait", ["never.wait()", "__import__('queue').Queue().get()"])
def test_idle_threads_start_no_search_for_deadlocks(spawn, watch, program, python, wait):
    script = program(CROWD.replace("never.wait()", wait) + f"    {GATE}")
    watcher = watch(spawn(python, script).pid)
    (reader,) = descendants(watcher.process.pid)
    watcher.until(lambda profile: profile.json["elapsed_s"] > 1, "every thread's name")
    before = read_calls(reader)
    watcher.until(lambda profile: profile.json["elapsed_s"] > 3.5, "the time for a search")
    # One search takes about 30 reads for each thread.
    assert read_calls(reader) - before < 10 * 300


@pytest.mark.parametrize("beside", ["pass", "threading.Thread(target=churn, daemon=True).start()"])
def test_a_thread_that_wakes_in_a_crowd_is_found(spawn, watch, program, python, beside):
    script = program(
        CROWD
        + f"""
    def churn():
        while True: threading.Thread(target=time.sleep, args=[0.002]).start(); time.sleep(0.05)

    {beside}
    {GATE}  # @first
    burn(0.4)  # @woken
    start = time.monotonic()
    time.sleep(1)  # @second
    print(time.monotonic() - start, flush=True)
    never.wait()  # @third
    """
    )
    target = spawn(python, script)
    watcher = watch(target.pid)
    watcher.until(lambda profile: profile.total("wait_s", script, "first") > 0.3, "the first wait")
    target.stdin.write("\n")
    slept = float(target.stdout.readline())
    result = watcher.until(lambda profile: profile.total("wait_s", script, "third"), "the third")
    assert result.total("cpu_s", script, "woken") == pytest.approx(0.4, rel=0.2)
    assert result.total("wait_s", script, "second") == pytest.approx(slept, rel=0.25)
