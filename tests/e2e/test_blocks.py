"""pytop.profile, in a program that was started without pytop and in one that was not."""

import json

import pytest
from harness import Profile, about_megabytes, about_seconds, wait_until


@pytest.fixture
def script(program, run, python, package, tmp_path):
    """script(text, *launcher) runs a program, and gives its path, its run and a reader."""

    def run_script(text, *launcher):
        path = program(text)
        ended = run(*launcher, python, path, env=package)
        assert ended.returncode == 0, ended.stderr
        return path, ended, lambda name: Profile(tmp_path / name)

    return run_script


TWICE = """
    import pytop, sys
    from burn import burn

    older = bytes(range(256)) * (1 << 18)  # @older
    for name in "first", "second":
        burn(0.1)  # @outside
        with pytop.profile(f"{name}.json"):
            burn(0.3)  # @inside
            kept = [bytes(200) + b"%d" % n for n in range(100_000)]  # @keep
            older = None
            copied = bytes(bytearray(40 << 20))  # @copy
        print(sys.getsizeof(kept) + sum(map(sys.getsizeof, kept)) >> 20)
        kept = copied = None
"""


@pytest.mark.parametrize("launched", [False, True], ids=["alone", "launched"])
def test_each_block_has_only_its_own_costs(script, pytop, launched):
    path, ended, read = script(TWICE, *[pytop, "-q", "-o", "whole.json"] * launched)
    assert ended.stderr == ""
    for name in "first.json", "second.json":
        assert read(name).total("cpu_s", path, "inside") == about_seconds(0.3)
        assert read(name).total("cpu_s", path, "outside") < 0.02
        kept = read(name).total("live_bytes", path, "keep")
        assert kept == about_megabytes(int(ended.stdout.split()[0]))
        assert read(name).total("copy_bytes", path, "copy") == about_megabytes(40)
        assert not read(name).json["signal_free"]
    if launched:
        assert read("whole.json").total("cpu_s", path, "inside") == about_seconds(0.6)
    else:
        assert read("first.json").rows(path, "older") == []


def test_older_threads_get_timers_in_every_run(script):
    path, ended, read = script("""
        import pytop, threading, time, zlib
        from burn import burn

        text = repr([n * n for n in range(100_000)]).encode()
        turns = threading.Barrier(2)

        def work():
            for _ in range(2):
                turns.wait()
                burn(0.3)  # @burn
                began = time.thread_time()
                zlib.compress(text)  # @native
                print(time.thread_time() - began)
                turns.wait()

        threading.Thread(target=work).start()
        threading.Thread(target=lambda: time.sleep(1000), daemon=True).start()  # @idle
        for name in "0", "1":
            with pytop.profile(f"{name}.json", f"{name}.folded"):
                turns.wait()
                turns.wait()
    """)
    for name, native in enumerate(map(float, ended.stdout.split())):
        found = read(f"{name}.json")
        assert found.total("cpu_s", path, "burn") == about_seconds(0.3)
        assert found.total("native_s", path, "native") == about_seconds(native)
        assert found.total("wait_s", path, "idle") == pytest.approx(
            found.json["elapsed_s"], abs=0.1
        )
        assert "deflate" in path.with_name(f"{name}.folded").read_text(), "only a timer shows C"


def test_a_thread_that_waits_for_every_signal_gets_none(script):
    _, ended, _ = script("""
        import pytop, signal, threading, time
        from burn import burn

        def waits():
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            ready.set()
            for _ in range(12):
                burn(0.02)
                print(signal.sigtimedwait(signal.valid_signals() - {signal.SIGCHLD}, 0.02))

        ready, thread = threading.Event(), threading.Thread(target=waits)
        thread.start()
        ready.wait()
        with pytop.profile("out.json"):
            thread.join()
    """)
    assert set(ended.stdout.split()) == {"None"}


def test_children_and_libraries_that_come_later_are_followed(script):
    path, ended, read = script("""
        import os, pytop, subprocess, sys
        from burn import burn

        if sys.argv[1:]:
            burn(0.2)  # @spawned
            sys.exit(print(*[name for name in os.environ if "PYTOP" in name or "PRELOAD" in name]))
        with pytop.profile("out.json"):
            import sqlite3
            database = sqlite3.connect(":memory:")
            database.execute("create table t as select zeroblob(30 << 20)")  # @library
            subprocess.run([sys.executable, __file__, "child"])
            if not os.fork():
                burn(0.2)  # @forked
                sys.exit()
            os.wait()
        subprocess.run(["grep", "-c", "libpytop", "/proc/self/maps"])
        try:
            os.wait()
        except ChildProcessError:
            print("no child")
    """)
    assert (ended.stdout, ended.stderr) == ("\n0\nno child\n", "")
    found = read("out.json")
    assert found.total("live_bytes", path, "library") == about_megabytes(33)
    for tag in "spawned", "forked":
        assert found.total("cpu_s", path, tag) == about_seconds(0.2)


def test_a_child_that_was_forked_between_runs_can_start_its_own(script):
    path, _, read = script("""
        import os, pytop
        from burn import burn

        with pytop.profile("parent.json"):
            kept = [str(n) for n in range(100_000)]
        if not os.fork():
            with pytop.profile("child.json"):
                kept = None
                burn(0.2)  # @child
            os._exit(0)
        assert os.wait()[1] == 0
    """)
    assert read("child.json").total("cpu_s", path, "child") == about_seconds(0.2)


def test_tracemalloc_that_was_there_first_goes_on_and_can_stop(script):
    path, ended, read = script("""
        import pytop, sys, tracemalloc

        tracemalloc.start()
        with pytop.profile("out.json"):
            before = tracemalloc.get_traced_memory()[0]
            first = [bytes(200) + b"%d" % n for n in range(50_000)]  # @first
            traced = tracemalloc.get_traced_memory()[0] - before
            tracemalloc.stop()
            second = [bytes(200) + b"%d" % n for n in range(100_000)]  # @second
        print(traced, sys.getsizeof(first) + sum(map(sys.getsizeof, first)))
    """)
    traced, size = map(int, ended.stdout.split())
    assert traced == pytest.approx(size, rel=0.02)
    assert read("out.json").total("live_bytes", path, "second") == about_megabytes(2 * size >> 20)


def test_after_a_run_nothing_of_it_is_left(script):
    _, ended, _ = script("""
        import ctypes, json, os, pytop

        def state():
            [str(n) for n in range(100_000)]
            allocator = (ctypes.c_size_t * 5)()
            ctypes.pythonapi.PyMem_GetAllocator(2, allocator)
            return [list(allocator), *map(os.listdir, ["/proc/self/fd", "/proc/self/task"])]

        before = state()
        for _ in range(3):
            with pytop.profile("out.json"):
                during = state()
        print(json.dumps([before, during, state()]))
    """)
    before, during, after = json.loads(ended.stdout)
    assert before == after and before[0] != during[0]


def test_misuse_is_refused_before_the_block_and_an_exception_still_writes(script):
    path, ended, read = script("""
        import pytop
        from burn import burn

        def attempt(*outputs, **options):
            try:
                with pytop.profile(*outputs, **options):
                    print("ran")
            except pytop.Error as error:
                print(error)

        attempt("missing/out.json")
        attempt("out.xyz")
        attempt("out.json", rate=0)
        try:
            with pytop.profile("out.json"):
                attempt("inner.json")
                burn(0.2)  # @inside
                raise KeyError("mine")
        except KeyError as error:
            print(error)
        attempt()
    """)
    causes = "missing/out.json", "format", "--rate", "already running", "mine", "ran"
    assert all(cause in line for cause, line in zip(causes, ended.stdout.splitlines()))
    assert len(ended.stdout.splitlines()) == len(causes)
    assert read("out.json").total("cpu_s", path, "inside") == about_seconds(0.2)
    assert ended.stderr.startswith("pytop: "), "with no output there is a report"


def test_a_process_that_dies_in_its_block_has_a_profile(program, run, python, package, tmp_path):
    path = program("""
        import os, pytop
        from burn import burn

        with pytop.profile("out.json"):
            burn(0.2)  # @inside
            os._exit(3)
    """)
    assert run(python, path, env=package).returncode == 3
    wait_until((tmp_path / "out.json").exists, "the profile")
    assert Profile(tmp_path / "out.json").total("cpu_s", path, "inside") == about_seconds(0.2)


def test_a_filter_that_comes_between_runs_is_heeded(script, root):
    _, ended, _ = script(f"""
        import pytop, sys
        sys.path.insert(0, "{root}/tests/checks/behaviour")
        from _seccomp import ALLOW, KILL, confiner

        with pytop.profile("out.json"):
            pass
        assert confiner("timer_create", KILL, ALLOW)(1) == 0
        try:
            with pytop.profile("out.json"):
                print("ran")
        except pytop.Error as error:
            print(error)
    """)
    assert "seccomp" in ended.stdout


def test_small_holdings_of_older_threads_count_in_a_second_run(script):
    path, _, read = script("""
        import pytop, threading

        turns, kept = threading.Barrier(33), []

        def work():
            for _ in range(2):
                bytes(1 << 21), turns.wait()
                kept.append([bytes(1000) for _ in range(500)])  # @keep
                turns.wait(), turns.wait()

        with pytop.profile("first.json"):
            for _ in range(32):
                threading.Thread(target=work).start()
            turns.wait(), turns.wait()
        turns.wait()
        with pytop.profile("second.json"):
            turns.wait(), turns.wait()
        turns.wait()
    """)
    assert read("second.json").total("live_bytes", path, "keep") == about_megabytes(16)


def test_a_run_with_memory_can_follow_one_without(script):
    path, _, read = script("""
        import pytop

        for name in "cpu", "all":
            with pytop.profile(f"{name}.json", cpu_only=name == "cpu"):
                copied = bytes(bytearray(40 << 20))  # @copy
                # Apart, since a free-threaded list is copied as it grows.
                kept = [bytes(200) for _ in range(100_000)]  # @keep
    """)
    assert "live_bytes" not in read("cpu.json").json["totals"]
    assert read("all.json").total("copy_bytes", path, "copy") == about_megabytes(40)
    assert read("all.json").total("live_bytes", path, "copy") == about_megabytes(40)
    assert read("all.json").total("live_bytes", path, "keep") == about_megabytes(23)
