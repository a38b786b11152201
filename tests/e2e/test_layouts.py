"""What depends on the parts of CPython that move between the releases of one minor version.

`make test-matrix` runs this on the first release of each, and on the latest.
"""

import re
import subprocess

import pytest
from harness.outside import needs_ptrace

NOTICE = "asyncio's tasks are not counted"
TASKS = """
    import asyncio, sys, threading

    class Special(asyncio.Task):
        pass

    async def idle():
        await asyncio.sleep(1000)

    async def left():
        await asyncio.sleep(2000)

    def leave_tasks():
        loop = asyncio.new_event_loop()
        kept.extend(loop.create_task(left()) for _ in range(7))
        loop.run_until_complete(asyncio.sleep(0))

    async def main():
        kept.extend(asyncio.create_task(idle()) for _ in range(40))
        kept.extend(Special(idle()) for _ in range(10))
        await asyncio.sleep(0)
        print(flush=True)
        while True:
            await asyncio.gather(*[asyncio.sleep(i / 20_000) for i in range(200)])

    kept = []
    ended = threading.Thread(target=leave_tasks)
    ended.start()
    ended.join()
    asyncio.run(main())
"""


@pytest.fixture(params=["agent", pytest.param("outside", marks=needs_ptrace)])
def show(request, spawn, terminal, pytop, python):
    """show(script) gives the screen, fed by the agent or by -p."""

    def start(script):
        if request.param == "agent":
            return terminal(pytop, python, script)
        return terminal(pytop, "-p", str(spawn(python, script).pid))

    return start


def test_tasks_are_counted_while_others_come_and_go(show, program):
    window = show(program(TASKS))
    window.wait_for("Tasks")
    window.press("7")
    window.wait_for(re.compile(r"^ +50 .*asyncio.sleep\(1000\)", re.MULTILINE))
    screen = window.wait_for(re.compile(r"^ +7 .*asyncio.sleep\(2000\)", re.MULTILINE))
    assert NOTICE not in screen


def test_tasks_that_cannot_be_found_raise_a_notice(show, program):
    script = program("""
        import sys, time, types
        module = sys.modules["asyncio.tasks"] = types.ModuleType("asyncio.tasks")
        module._py_leave_task = print
        print(flush=True)
        time.sleep(1000)
    """)
    show(script).wait_for(NOTICE)


@needs_ptrace
def test_a_task_list_that_does_not_link_back_raises_a_notice(spawn, watch, program, python):
    if (
        subprocess.run([python, "-c", "import sys; exit(sys.version_info >= (3, 14))"]).returncode
        == 0
    ):
        pytest.skip("tasks are in linked lists from 3.14")
    script = program("""
        import asyncio, ctypes, time

        async def main():
            tasks = [asyncio.create_task(asyncio.sleep(1000)) for _ in range(3)]
            first, second, third = (range(id(t), id(t) + type(t).__basicsize__, 8) for t in tasks)
            for word in map(ctypes.c_size_t.from_address, second):
                if word.value in first:
                    word.value = id(None)
            print(flush=True)
            time.sleep(1000)

        asyncio.run(main())
    """)
    watcher = watch(spawn(python, script).pid)
    watcher.until(lambda p: any(NOTICE in n["text"] for n in p.json["notices"]), "the notice")


WORK = """
    import gc, sys, threading
    from burn import burn

    def work():
        burn(0.2)  # @python
        for _ in range(8): gc.collect()  # @collect

    heap = [[] for _ in range(500_000)]
    print(flush=True)
    sys.stdin.readline()
    worker = threading.Thread(target=work)
    worker.start()
    worker.join()  # @join
"""


def check_work(result, script):
    assert result.total("python_s", script, "python") == pytest.approx(0.2, abs=0.06)
    assert result.total("gc_s", script, "collect") > 0.5 * result.total("cpu_s", script, "collect")
    assert result.total("wait_lock_s", script, "join") > 0.15


def test_the_agent_reads_threads_and_the_collector(profile, program, python):
    script = program(WORK)
    result = profile(python, script)
    check_work(result, script)
    assert result.json["notices"] == []


@needs_ptrace
def test_p_reads_threads_and_the_collector(spawn, watch, program, python):
    script = program(WORK)
    target = spawn(python, script)
    watcher = watch(target.pid)
    target.communicate("\n")
    check_work(watcher.end(), script)


@pytest.mark.parametrize("setting", ["0", "1"])
@pytest.mark.parametrize("options", [[], ["--no-signals"]], ids=["signals", "signal-free"])
def test_the_jit_is_told_of_only_when_it_runs(program, profile, python, setting, options):
    path = program("""
        import sys, sysconfig, time
        def spin():
            total = 0
            for n in range(100_000):
                total += n & 3
        while time.thread_time() < 0.4:
            spin()
        built = "--enable-experimental-jit" in sysconfig.get_config_var("CONFIG_ARGS")
        print(sys._jit.is_available() if hasattr(sys, "_jit") else built)
    """)
    found = profile(*options, python, path, env={"PYTHON_JIT": setting})
    assert found.json["jit"] == (setting == "1" and found.run.stdout == "True\n")
