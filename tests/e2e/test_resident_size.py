"""A profiled program's resident size differs only by the agent's own memory."""

import os

import pytest
from harness import MB

AGENT_MB = 16
RESIDENT = 'print(int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE"))'


@pytest.mark.parametrize(
    "small",
    ["text[1:450]", "bytes(400)", "resized(text)"],
    ids=["malloc", "calloc", "realloc"],
)
@pytest.mark.parametrize("options", [[], ["-X", "dev"]], ids=["plain", "dev"])
def test_small_objects_do_not_pin_freed_memory(program, profile, python, run, small, options):
    path = program(f"""
        import os
        def resized(text):
            grown = bytearray(text[:100])
            grown += text[:100]
            return grown
        # Arenas made now keep the interpreter's own tables from pinning the heap later.
        spare = [bytes(400) for _ in range(60_000)][::1000]
        batch, kept = [None] * 2000, [None] * 24_000
        for i in range(2000):
            text = batch[i] = b"x" * 100_000
            for j in range(12):
                kept[12 * i + j] = {small}
        text = b"x" * 450
        del batch
        assert all(one == {small} for one in kept)
        {RESIDENT}
    """)
    alone = int(run(python, *options, path).stdout)
    assert alone < 100 * MB, "the program is meant to give its memory back"
    assert int(profile(python, *options, path).run.stdout) < alone + AGENT_MB * MB


def test_a_forked_child_frees_what_its_parent_had_sampled(program, profile, python):
    path = program("""
        import os
        kept = [bytearray(n % 500) for n in range(200_000)]
        if not os.fork():
            for one in kept:
                one += bytes(len(one) % 3 * 300)
            intact = not any(map(any, kept))
            del kept
            os._exit(7 if intact else 1)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert profile(python, path).run.stdout == "7\n"


def test_a_crowd_of_threads_that_have_worked(program, profile, python, run):
    path = program(f"""
        import os, threading
        def work():
            bytes(100_000), sum(range(100_000))
            together.wait()
            together.wait()
        together = threading.Barrier(501)
        for _ in range(500):
            threading.Thread(target=work).start()
        together.wait()
        {RESIDENT}
        together.wait()
    """)
    assert int(profile(python, path).run.stdout) < int(run(python, path).stdout) + AGENT_MB * MB


def test_a_long_line_of_forks_goes_on_freeing(program, profile, python):
    path = program("""
        import os
        ended, last = os.pipe()
        if os.fork():
            os.close(last)
            print(os.read(ended, 10).decode())
        else:
            for generation in range(400):
                cache = None
                cache = [str(number) * 3 for number in range(1000, 2000)]
                if os.fork(): os._exit(0)
            os.write(last, b"whole")
    """)
    assert profile(python, path).run.stdout == "whole\n"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can change its user")
def test_workers_that_change_their_user_at_once_share_their_parents_pages(program, profile, python):
    path = program("""
        import os, time
        data = b"x" * (200 << 20)
        time.sleep(0.2)
        for _ in range(6):
            if not os.fork():
                os.setgid(65534)
                os.setuid(65534)
                time.sleep(0.3)
                os._exit(0)
        for _ in range(6): os.wait()
    """)
    assert 200 * MB < profile(python, path).json["totals"]["rss_peak_bytes"] < 260 * MB
