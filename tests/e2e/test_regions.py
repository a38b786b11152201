"""pytop.region, against the program's own clocks."""

import pytest
from harness import about_megabytes, about_seconds
from harness.outside import needs_ptrace
from harness.profile import total


def cpu(found, name):
    return total([found.labels("region")[name]], "cpu_s")


def test_regions_nest_and_belong_to_their_thread(profile, program, python, package):
    script = program("""
        import contextlib, contextvars, pytop, threading, time, zlib
        from burn import burn

        # So many make the context a tree.
        for n in range(100):
            contextvars.ContextVar(str(n)).set(n)
        text = repr([n * n for n in range(100_000)]).encode()

        @pytop.region("decorated é")
        def decorated():
            burn(0.2)

        thread = threading.Thread(target=decorated)
        thread.start()
        with pytop.region("outer"), pytop.region("outer"):
            burn(0.2)
            with contextlib.ExitStack() as stack:
                stack.enter_context(pytop.region("inner"))
                began = time.thread_time()
                zlib.compress(text)  # @native
                print(time.thread_time() - began)
                kept = bytes(range(256)) * (30 << 12)
            thread.join()
        burn(0.1)
    """)
    found = profile(python, script, env=package)
    regions, native = found.labels("region"), float(found.run.stdout)
    assert set(regions) == {"outer", "inner", "decorated é"}
    assert cpu(found, "decorated é") == about_seconds(0.2)
    assert cpu(found, "outer") - cpu(found, "inner") == about_seconds(0.2)
    assert regions["inner"]["native_s"] == about_seconds(native)
    assert regions["inner"]["live_bytes"] == about_megabytes(30)
    assert regions["inner"]["parent"] == "outer"


TASKS = """
    import asyncio, pytop
    from burn import burn

    @pytop.region("busy")
    async def busy():
        for _ in range(10):
            burn(0.04)
            await asyncio.sleep(0)

    async def other():
        for _ in range(10):
            burn(0.02)
            await asyncio.sleep(0)
        with pytop.region("waits"):
            await asyncio.sleep(1.2)

    async def main():
        await asyncio.gather(busy(), other())

    print(flush=True)
    input()
    asyncio.run(main())
"""


def assert_tasks_have_their_own(found):
    assert cpu(found, "busy") == pytest.approx(0.4, abs=0.08)
    assert cpu(found, "waits") < 0.02
    # Tasks are counted 0.4 s apart, or more on a busy machine.
    assert found.labels("region")["waits"]["await_s"] == pytest.approx(1.2, abs=0.6)


def test_regions_follow_a_coroutine(profile, program, python, package):
    assert_tasks_have_their_own(profile(python, program(TASKS), env=package, input="\n"))


@needs_ptrace
def test_regions_are_read_from_outside(spawn, watch, program, python, package):
    target = spawn("env", *map("=".join, package.items()), python, program(TASKS))
    watcher = watch(target.pid)
    print(file=target.stdin)
    assert_tasks_have_their_own(watcher.end())


def test_with_nobody_watching_a_region_loads_nothing(run, program, python, package):
    script = program("""
        import pytop

        def steps(name):
            with pytop.region(name):
                yield

        first, second = steps("first"), steps("second")
        next(first), next(second), first.close(), second.close()
        print(pytop._regions._get(), "libpytop" in open("/proc/self/maps").read())
        for misuse in lambda: pytop.region(print), lambda: pytop.region("a")(steps):
            try:
                misuse()
            except TypeError as error:
                print(error)
    """)
    state, unnamed, generator = run(python, script, env=package).stdout.splitlines()
    assert state == "None False"
    assert "needs a name" in unnamed and "generator" in generator
