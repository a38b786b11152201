"""What `pytop -p` measures from outside. `make test-matrix` runs this on every version."""

import json
import re

import pytest
from harness import tagged_line
from harness.outside import needs_ptrace

pytestmark = needs_ptrace


def about(seconds):
    """A sample can fall on either side of each end of a stretch, and a busy machine delays them."""
    return pytest.approx(seconds, rel=0.2, abs=0.05)


def test_each_kind_of_time_lands_on_its_line(spawn, watch, program, python):
    script = program("""
        import json, os, platform, sys, threading, time
        from burn import burn

        def hold(lock):
            lock.acquire()  # @lock

        def spend(work):
            end = time.thread_time() + 0.4
            while time.thread_time() < end:
                work()

        def sort():
            sorted(numbers)  # @native

        def read():
            os.readv(zero, buffers)  # @system

        def work():
            burn(0.4)  # @python
            spend(sort)
            spend(read)

        numbers = [i * 7919 % 100_003 for i in range(100_000)]
        zero, buffers = os.open("/dev/zero", os.O_RDONLY), [bytearray(64 << 20)]
        lock = threading.Lock()
        lock.acquire()
        threading.Thread(target=hold, args=[lock], daemon=True).start()
        burn(0.2)  # @before
        print(flush=True)
        sys.stdin.readline()  # @io
        worker = threading.Thread(target=work)
        worker.start()
        worker.join()
        start = time.monotonic()
        time.sleep(0.4)  # @sleep
        print(json.dumps([time.monotonic() - start, platform.python_version()]))
    """)
    target = spawn(python, script)
    watcher = watch(target.pid)
    watcher.until(lambda profile: profile.total("wait_io_s", script, "io"), "the wait for input")
    slept, version = json.loads(target.communicate("\n")[0])
    result = watcher.end()

    assert target.returncode == 0
    for tag, field in [("python", "python_s"), ("native", "native_s"), ("system", "system_s")]:
        assert result.total("cpu_s", script, tag) == about(0.4)
        assert result.total(field, script, tag) > 0.7 * result.total("cpu_s", script, tag)
    assert result.total("wait_s", script, "sleep") == about(slept)
    assert result.total("wait_sleep_s", script, "sleep") > 0.3
    assert result.total("wait_lock_s", script, "lock") > 1.5
    assert not result.rows(script, "before")
    (process,) = result.processes
    assert (process["pid"], process["command"][1:]) == (target.pid, [str(script)])
    assert process["python"].rstrip("t") == version.rstrip("+")
    assert not {"live_bytes", "alloc_bytes", "copy_bytes"} & {*result.lines[0]}


def test_children_are_followed_through_fork_and_exec(spawn, watch, program, python):
    script = program("""
        import os, sys
        from burn import burn

        if sys.argv[1:]:
            while True:
                burn(0.01)  # @executed
        if os.fork() == 0:
            print(flush=True)
            while True:
                burn(0.01)  # @elder
        sys.stdin.readline()
        if os.fork() == 0:
            while not os.path.exists("move-on"):
                burn(0.01)  # @forked
            os.execv("/bin/sh", ["sh", "-c", '"$@"; :', "sh", sys.executable, __file__, "again"])
        os.wait()
    """)
    target = spawn(python, script)
    watcher = watch(target.pid)
    watcher.until(lambda profile: profile.total("python_s", script, "elder"), "the first child")
    target.stdin.write("\n")
    watcher.until(lambda profile: profile.total("python_s", script, "forked"), "the new child")
    (script.parent / "move-on").touch()
    watcher.until(lambda profile: profile.total("python_s", script, "executed"), "a grandchild")
    parents = [process["ppid"] for process in watcher.interrupt().processes]
    assert (len(parents), parents.count(target.pid)) == (4, 2)


def test_tasks_and_a_blocked_loop(spawn, watch, terminal, pytop, program, python):
    script = program("""
        import asyncio, os, sys

        async def idle():
            await asyncio.sleep(1000)

        async def main():
            tasks = [asyncio.create_task(idle()) for _ in range(20)]
            await asyncio.sleep(0)
            print(flush=True)
            while not os.path.exists("move-on"):
                total = sum(range(50_000))  # @polite
                await asyncio.sleep(0)
            while True: total = 7 ** 99  # @block

        asyncio.run(main())
    """)
    target = spawn(python, script)
    watcher, window = watch(target.pid), terminal(pytop, "-p", str(target.pid))
    window.wait_for("Tasks")
    window.press("7")
    window.wait_for(re.compile(r"^ +20 .*asyncio.sleep\(1000\)", re.MULTILINE))
    polite = watcher.until(lambda profile: profile.total("cpu_s", script, "polite") > 0.3, "work")
    # A busy machine may hold up a turn or two, but all of them are never taken for one.
    assert all(b["longest_s"] < polite.json["elapsed_s"] / 2 for b in polite.json["loop_blocks"])
    (script.parent / "move-on").touch()
    line = tagged_line(script, "block")
    watcher.until(lambda p: any(b["line"] == line for b in p.json["loop_blocks"]), "the block")


def test_a_freed_code_object_does_not_lend_its_name(spawn, watch, program, python):
    script = program("""
        print(flush=True)
        while True:
            for name in "abcd":
                exec(compile("for i in range(300_000): pass", f"/no/{name}.py", "exec"), {})
    """)
    watcher = watch(spawn(python, script).pid)
    names = {f"/no/{name}.py" for name in "abcd"}
    watcher.until(lambda profile: names <= {row["file"] for row in profile.lines}, "every name")


def test_a_deep_stack_keeps_the_line_that_led_into_it(spawn, watch, program, python):
    script = program("""
        from burn import burn
        generated = {"burn": burn}
        exec("def a(n): b(n - 1) if n else (print(flush=True), burn(1000))", generated)
        exec("def b(n): a(n)", generated)
        generated["a"](400)  # @caller
    """)
    watcher = watch(spawn(python, script).pid)
    result = watcher.until(lambda profile: profile.total("cpu_s") > 0.1, "some samples")
    assert result.share("cpu_s", script, "caller") > 0.9


def test_a_task_waits_until_its_process_ends(spawn, watch, program, python):
    script = program("""
        import asyncio, os, sys, threading, time

        async def task():
            asyncio.get_running_loop().call_soon(ready.set)
            await asyncio.sleep(1000)  # @task

        def thread():
            time.sleep(1000)  # @thread

        ready = threading.Event()
        threading.Thread(target=thread).start()
        threading.Thread(target=asyncio.run, args=[task()]).start()
        ready.wait()
        print(flush=True)
        sys.stdin.readline()
        time.sleep(0.7)
        os._exit(0)
    """)
    target = spawn(python, script)
    watcher = watch(target.pid)
    print(file=target.stdin)
    found = watcher.end()
    waited = found.total("wait_s", script, "thread")
    assert waited > 0.6
    assert found.total("await_s", script, "task") == pytest.approx(waited, abs=0.1)
