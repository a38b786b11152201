"""What the agent does that the truth and behaviour programs do not show."""

import json

import pytest
from harness import about_megabytes, about_seconds

NO_SIGNALS = {"PYTOP_NO_SIGNALS": "1"}


def test_readers_agree_with_the_interpreter(root, run, python, tmp_path):
    library = tmp_path / "readers.so"
    sources = [root / f"src/python/{name}.c" for name in ("layout", "line_table", "call_sites")]
    sources += (root / "src/python/layouts").glob("*.c")
    built = run("cc", "-shared", "-fPIC", f"-I{root}/src", "-o", library, *sources)
    assert built.returncode == 0, built.stderr
    compared = run(python, root / "tests/e2e/programs/compare_readers.py", library)
    assert compared.returncode == 0, compared.stderr
    assert int(compared.stdout) > 2000


@pytest.mark.parametrize(
    ("first_line", "env"),
    [
        ("pass", NO_SIGNALS),
        ("signal.signal(signal.SIGURG, print)", {}),
        ("signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGURG])", {}),
    ],
    ids=["asked", "claimed", "blocked"],
)
def test_without_signals_time_is_still_split(program, profile, python, first_line, env):
    path = program(f"""
        import hashlib, signal, time
        from burn import burn
        {first_line}
        burn(0.8)  # @loop
        start = time.thread_time()
        hashlib.pbkdf2_hmac("sha256", b"key", b"salt", 2_000_000)  # @derive
        print(time.thread_time() - start)
    """)
    found = profile(python, path, env=env)
    assert found.json["signal_free"]
    assert found.total("python_s", path, "loop") == pytest.approx(0.8, rel=0.2)
    derived = float(found.run.stdout)
    assert found.total("native_s", path, "derive") == pytest.approx(derived, rel=0.2, abs=0.1)


def test_small_copies_are_exact_at_every_overlap(program, profile, python):
    path = program("""
        import ctypes, itertools
        libc, wrong = ctypes.CDLL(None), 0
        for name, size, to in itertools.product(["memmove", "memcpy"], range(70), range(10, 150)):
            expected = bytearray(range(256))
            area = (ctypes.c_char * 256).from_buffer_copy(expected)
            expected[to : to + size] = expected[80 : 80 + size]
            copy = getattr(libc, name)
            copy(ctypes.byref(area, to), ctypes.byref(area, 80), ctypes.c_size_t(size))
            wrong += area.raw != expected
        print(wrong)
    """)
    assert profile(python, path).run.stdout.split() == ["0"]


def test_a_crowd_of_idle_threads_keeps_all_its_waiting(program, profile, python):
    path = program("""
        import threading, time
        waits = []
        def rest():
            start = time.monotonic()
            time.sleep(3)  # @first
            middle = time.monotonic()
            time.sleep(2)  # @second
            waits.append((middle - start, time.monotonic() - middle))
        crowd = [threading.Thread(target=rest) for _ in range(1000)]
        for thread in crowd:
            thread.start()
        for thread in crowd:
            thread.join()
        print(*map(sum, zip(*waits)))
    """)
    found = profile(python, path)
    truth = list(map(float, found.run.stdout.split()))
    seen = [found.total("wait_s", path, tag) for tag in ("first", "second")]
    assert seen == pytest.approx(truth, abs=0.05 * sum(truth))


def test_a_reused_code_address_is_not_mistaken(program, profile, python):
    path = program("""
        for n in range(60):
            text = "\\n" * n + "kept.append(bytearray(1 << 20))"
            exec(compile(text, f"<made {n}>", "exec"), {"kept": globals().setdefault("kept", [])})
    """)
    found = profile("--profile-all", python, path)
    held = {(row["file"], row["line"]) for row in found.lines if row["live_bytes"] >= 1 << 20}
    assert held == {(f"<made {n}>", n + 1) for n in range(60)}


def test_more_stacks_than_the_table_holds_lose_nothing(program, profile, python):
    path = program("""
        import time

        def descend(turns, depth):
            if not depth:
                return bytes(1 << 20)  # @leaf
            if turns & 1:
                return descend(turns >> 1, depth - 1)
            return descend(turns >> 1, depth - 1)

        kept = bytearray(50 << 20)  # @kept
        for turns in range(8000):
            descend(turns, 40)
            if turns % 50 == 0:
                time.sleep(0.005)
        del kept
    """)
    found = profile(python, path)
    assert found.total("alloc_bytes", path, "leaf") == pytest.approx(8000 << 20, rel=0.02)
    assert found.total("live_bytes", path, "kept") == 0
    assert found.total("peak_bytes", path, "kept") == about_megabytes(50)


def test_figures_survive_the_sampler_leaving_for_unshare(program, profile, python):
    path = program("""
        import ctypes
        from burn import burn
        kept = bytearray(40 << 20)  # @kept
        gone = bytearray(30 << 20)  # @gone
        burn(0.3)  # @before
        assert ctypes.CDLL(None).unshare(0x10000) == 0
        del gone
        burn(0.3)  # @after
    """)
    found = profile(python, path)
    assert len(found.processes) == 1
    assert found.total("live_bytes", path, "kept") == about_megabytes(40)
    assert found.total("live_bytes", path, "gone") == 0
    for tag in ("before", "after"):
        assert found.total("cpu_s", path, tag) == about_seconds(0.3)


def test_only_a_callback_that_holds_the_loop_is_named(program, profile, python):
    path = program("""
        import asyncio, time

        async def polite():
            end = time.monotonic() + 0.4
            while time.monotonic() < end:
                await asyncio.sleep(0.001)

        async def rude():
            time.sleep(0.5)  # @rude

        async def main():
            await asyncio.sleep(0.3)
            await polite()
            await rude()

        asyncio.run(main())
    """)
    blocks = profile(python, path).json["loop_blocks"]
    longest = max(blocks, key=lambda block: block["longest_s"])
    assert (longest["function"], longest["count"]) == ("rude", 1), json.dumps(blocks)
    assert longest["longest_s"] == pytest.approx(0.5, abs=0.15)
    assert all(block["function"] != "main" for block in blocks)


JUMPER = """
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
static sigjmp_buf back;
static volatile int jumps;
static char from[1 << 16], to[1 << 16];
static void jump(int number) { siglongjmp(back, 1); }
void copy_until_jumped(int count)
{
    signal(SIGALRM, jump);
    while (sigsetjmp(back, 1) ? ++jumps < count : 1) {
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 20 + jumps % 50}}, NULL);
        for (;;) memcpy(to, from, sizeof to);
    }
}
"""


def test_sampling_survives_jumps_out_of_memcpy(program, profile, python, run):
    built = run("cc", "-shared", "-fPIC", "-fno-builtin", "-o", "j.so", program(JUMPER, "j.c"))
    assert built.returncode == 0, built.stderr
    path = program("""
        import ctypes
        from burn import burn
        ctypes.CDLL("./j.so").copy_until_jumped(10_000)
        kept = [bytearray(10_000) for _ in range(4000)]  # @kept
        for block in kept: bytes(block)  # @copy
        burn(0.3)  # @after
    """)
    found = profile(python, path)
    assert found.total("live_bytes", path, "kept") == about_megabytes(38)
    assert found.total("copy_bytes", path, "copy") == about_megabytes(38)
    assert found.total("cpu_s", path, "after") == about_seconds(0.3)


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        ("threading.Event().wait(1)", "lock"),
        ("ctypes.CDLL(None).usleep(1_000_000)", "sleep"),
        ("poller.poll(1000)", "io"),
    ],
)
def test_a_timed_wait_keeps_its_kind_after_a_stop(program, profile, python, call, kind):
    path = program(f"""
        import ctypes, os, select, subprocess, threading
        poller = select.poll()
        poller.register(os.pipe()[0], select.POLLIN)
        subprocess.Popen("sleep 0.2; kill -STOP $PPID; kill -CONT $PPID", shell=True)
        {call}  # @wait
    """)
    assert profile(python, path).total(f"wait_{kind}_s", path, "wait") == pytest.approx(1, abs=0.15)


def test_starting_children_is_not_signal_free_mode(program, profile, python):
    path = program("""
        import multiprocessing, subprocess
        if __name__ == "__main__":
            for _ in range(30):
                subprocess.run("true")
            with multiprocessing.get_context("spawn").Pool(2) as pool:
                pool.map(sum, [range(1_000_000)] * 4)
    """)
    assert not profile(python, path).json["signal_free"]


def test_a_class_that_leaves_calls_to_c_is_native(program, profile, python):
    path = program("""
        import functools, time
        class Sorter(functools.partial): pass
        sort, began = Sorter(sorted, [n * 7919 % 10007 for n in range(10000)]), time.thread_time()
        while time.thread_time() - began < 0.5:
            sort()  # @call
    """)
    assert profile(python, path).total("native_s", path, "call") == about_seconds(0.5)
