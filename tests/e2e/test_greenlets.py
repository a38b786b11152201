"""Stacks go on through greenlets, and suspended ones are counted by the line that they wait on."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import about_megabytes, about_seconds
from harness.outside import needs_ptrace

pytestmark = pytest.mark.software

# burn and the functions in C have no line of the program's, so only a whole stack reaches one.
CALLERS = """
    import asyncio, json, sys, threading, time
    from burn import burn
    from greenlet import greenlet
    from sqlalchemy.util import greenlet_spawn

    async def awaits():
        for _ in range(16):
            await greenlet_spawn(burn, 0.05)  # @awaits

    def switches():
        # Through C, so that from 3.12 the callers have entry frames on their saved stacks.
        for _ in map(lambda _: greenlet(burn).switch(0.05), range(16)): pass  # @switches

    def on_a_thread(function):
        thread = threading.Thread(target=function)
        thread.start()
        thread.join()
"""
GEVENT = """
    from gevent import monkey; monkey.patch_all()
    import json, sys, time, gevent
    from burn import burn

    waits = []
    def fetch(seconds):
        start = time.monotonic()
        time.sleep(seconds)  # @wait
        waits.append(time.monotonic() - start)
"""


@pytest.fixture
def python(python):
    """One that has the packages. --python can name another, to try other releases."""
    has_them = not subprocess.run([python, "-c", "import gevent"], capture_output=True).returncode
    return python if has_them else sys.executable


def about_waiting(truth, greenlets=1):
    """Counts are 0.2 s apart, and more on a busy machine. A wait is known no better."""
    return pytest.approx(truth, rel=0.1, abs=0.3 * greenlets)


@pytest.mark.parametrize("options", [[], ["--no-signals"]], ids=["signals", "no-signals"])
def test_work_is_charged_to_the_line_that_called_the_greenlet(profile, program, python, options):
    script = program(f"""{CALLERS}
    asyncio.run(awaits())
    on_a_thread(switches)
    """)
    result = profile(*options, python, script)
    for tag in ("awaits", "switches"):
        assert result.total("cpu_s", script, tag) == about_seconds(0.8)
        assert result.total("await_s", script, tag) == 0, "a caller is not waiting"


def test_a_query_has_its_memory_and_its_waits_once(profile, program, python):
    script = program("""
        import asyncio, json, time
        from sqlalchemy import event, text
        from sqlalchemy.ext.asyncio import create_async_engine

        async def main():
            engine = create_async_engine("sqlite+aiosqlite://")
            slow = lambda driver, _: driver.create_function("slow", 1, time.sleep)
            event.listen(engine.sync_engine, "connect", slow)
            async with engine.connect() as connection:
                start = time.monotonic()
                # Tasks are counted about 0.4 s apart, and that must be under a tenth of this.
                await connection.execute(text("select slow(5.5)"))  # @query
                print(time.monotonic() - start)
                await connection.run_sync(library["block"])  # @blocks
                kept = await connection.run_sync(library["allocate"])  # @allocates
            await engine.dispose()

        library = {"time": time}
        exec("block = lambda _: time.sleep(0.6); allocate = lambda _: b'x' * (64 << 20)", library)
        asyncio.run(main())
    """)
    result = profile(python, script)
    truth = json.loads(result.run.stdout)
    assert result.total("await_s", script, "query") == about_waiting(truth)
    assert result.total("await_s") == about_waiting(truth, 2), "not as a task and a greenlet too"
    assert result.total("wait_s", script, "blocks") == about_seconds(0.6)
    assert result.total("alloc_bytes", script, "allocates") == about_megabytes(64)


def test_gevent_has_waits_on_their_lines_and_no_work_on_the_join(profile, program, python):
    script = program(f"""{GEVENT}
    dead = gevent.joinall([gevent.spawn(fetch, 0) for _ in range(5)])
    start = time.monotonic()
    gevent.spawn(burn, 0.6).join()  # @idle
    middle = time.monotonic()
    gevent.joinall([gevent.spawn(fetch, 1.5) for _ in range(3)])  # @join
    print(json.dumps(dict(idle=middle - start, join=time.monotonic() - middle, wait=sum(waits))))
    """)
    result = profile(python, script)
    truth = json.loads(result.run.stdout)
    assert result.total("cpu_s", script, "idle") < 0.05
    for tag, greenlets in (("idle", 1), ("join", 1), ("wait", 3)):
        assert result.total("await_s", script, tag) == about_waiting(truth[tag], greenlets)
    assert result.total("await_s") == result.total("await_s", script), "the hub is not counted"
    assert result.total("wait_s", script, "join") < 0.05, "the thread waits in the hub"


def test_a_greenlet_and_its_caller_wait_once(profile, program, python):
    script = program(f"""{GEVENT}
    from greenlet import greenlet

    def calls():
        greenlet(gevent.sleep).switch(1.5)  # @calls

    gevent.spawn(calls).join()
    """)
    result = profile(python, script)
    assert result.total("await_s", script, "calls") == about_waiting(1.5)
    assert result.total("await_s") == about_waiting(3, 2)


def test_ten_thousand_greenlets(profile, program, python):
    script = program(f"""{GEVENT}
    gevent.joinall([gevent.spawn(fetch, 3) for _ in range(10_000)])
    time.sleep(1)
    print(sum(waits))
    """)
    result = profile(python, script)
    truth = json.loads(result.run.stdout)
    assert result.total("await_s", script, "wait") == pytest.approx(truth, rel=0.15)


def test_gunicorns_gevent_worker(serve, program, python):
    app = program(
        f"""{GEVENT}
    # The hub and the main greenlet are made before the fork.
    gevent.sleep(0.01)

    def app(environ, start_response):
        fetch(0.7)
        start_response("200 OK", [])
        return [b"done"]
    """,
        "app.py",
    )
    command = [Path(python).with_name("gunicorn"), "-k", "gevent", "-b", "127.0.0.1:{port}"]
    result = serve(*command, "--preload", "app:app", paths=["/"] * 2)
    assert result.run.stdout == ["done"] * 2
    assert result.total("await_s", app, "wait") == about_waiting(1.4)


@needs_ptrace
def test_from_outside_work_is_charged_to_the_caller(spawn, watch, program, python):
    script = program(f"""{CALLERS}
    def both():
        greenlet(int).switch()
        started.wait()
        switches()

    started = threading.Event()
    thread = threading.Thread(target=both)
    thread.start()
    greenlet(int).switch()
    print(flush=True)
    parked = greenlet(lambda: greenlet.getcurrent().parent.switch())  # @parked
    parked.switch()
    input()
    asyncio.run(awaits())
    started.set()
    thread.join()
    """)
    target = spawn(python, script)
    watcher = watch(target.pid)
    watcher.until(lambda profile: profile.total("await_s", script, "parked") > 0.5, "two counts")
    print(file=target.stdin)
    result = watcher.end()
    for tag in ("awaits", "switches"):
        assert result.total("cpu_s", script, tag) == pytest.approx(0.8, rel=0.15)


@needs_ptrace
def test_from_outside_greenlets_are_in_the_tasks_view(spawn, terminal, pytop, program, python):
    script = program(f"""{GEVENT}
    dead = [gevent.spawn(fetch, 0) for _ in range(5)]
    waiting = [gevent.spawn(fetch, 1000) for _ in range(3000)]
    gevent.joinall(dead)
    print(flush=True)
    gevent.joinall(waiting)
    """)
    window = terminal(pytop, "-p", str(spawn(python, script).pid), size=(80, 24))
    window.wait_for("Tasks")
    window.press("7")
    window.wait_for("3001 tasks or greenlets")
    window.wait_for(re.compile(r"^ +3000 .*time.sleep\(seconds\)", re.MULTILINE))


@needs_ptrace
def test_from_outside_a_waiting_greenlet_has_its_label(spawn, watch, program, python):
    program("import gevent; gevent.sleep(1000)", "slow_module.py")
    script = program(f"""{GEVENT}
    print(flush=True)
    gevent.spawn(__import__, "slow_module").join()
    """)
    watch(spawn(python, script).pid).until(
        lambda profile: profile.labels("import").get("slow_module", {}).get("await_s", 0) > 0.5,
        "the import's waiting",
    )


@needs_ptrace
def test_from_outside_a_thread_that_a_fork_left_behind_has_no_greenlets(
    spawn, watch, program, python
):
    script = program("""
        import os, threading, time, gevent

        def sleeps():
            gevent.sleep(1000)  # @parent

        threading.Thread(target=lambda: gevent.spawn(sleeps).join(), daemon=True).start()
        time.sleep(0.3)
        if os.fork():
            os.wait()
        print(os.getpid(), os.getpid(), sep="\\n", flush=True)
        gevent.spawn(gevent.sleep, 1000).join()  # @child
    """)
    watcher = watch(int(spawn(python, "-Wignore", script).stdout.readline()))
    result = watcher.until(lambda profile: profile.total("await_s", script, "child") > 1, "counts")
    assert result.total("await_s", script, "parent") == 0


@needs_ptrace
@pytest.mark.parametrize("allocator", ["malloc", "debug"])
def test_from_outside_another_allocator_gives_a_notice(
    spawn, pytop, run, program, python, allocator
):
    script = program(f"""{GEVENT}
    print(flush=True)
    gevent.spawn(fetch, 1000).join()
    """)
    target = spawn("env", f"PYTHONMALLOC={allocator}", python, script)
    report = run(pytop, "--headless", "--duration", "1", "-p", str(target.pid))
    assert "greenlets are not counted" in report.stdout + report.stderr


def test_waits_keep_their_lines_when_unused_stacks_are_dropped(profile, program, python):
    script = program("""
        import greenlet, random, time
        main = greenlet.getcurrent()
        def park():
            main.switch()  # @park
        def wander(depth):
            if not depth:
                return len(bytes(8 << 20))
            if random.random() < 0.5:
                return wander(depth - 1)
            return wander(depth - 1)
        parked = [greenlet.greenlet(park) for _ in range(4000)]
        for each in parked: each.switch()
        time.sleep(0.5)
        for _ in range(1500):
            wander(100), time.sleep(0.0005)
        time.sleep(1)
    """)
    result = profile(python, script)
    assert result.total("await_s", script, "park") > 4000
    assert len([line for line in result.lines if line.get("await_s")]) == 1


def test_a_fork_leaves_the_greenlets_of_other_threads_behind(profile, program, python):
    script = program("""
        import greenlet, os, threading, time
        def work():
            main = greenlet.getcurrent()
            def park():
                main.switch()  # @other
            parked = [greenlet.greenlet(park) for _ in range(20)]
            for each in parked: each.switch()
            time.sleep(0.5)
            for each in parked: each.switch()
        def stay():
            first.switch()  # @own
        first, own = greenlet.getcurrent(), greenlet.greenlet(stay)
        thread = threading.Thread(target=work)
        thread.start(), time.sleep(0.1), own.switch()
        if os.fork():
            own.switch(), os.wait()
        else:
            time.sleep(2)
    """)
    result = profile(python, script)
    assert result.total("await_s", script, "other") == about_waiting(20 * 0.5, 20)
    assert result.total("await_s", script, "own") == about_waiting(2)
