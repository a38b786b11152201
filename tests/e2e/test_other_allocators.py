"""Memory stays right beside whatever else hooks or replaces the allocators."""

import ctypes.util

import pytest
from harness import about_megabytes

HOLDER = """
    import sys, tracemalloc

    def fill(slots):
        for i in range(len(slots)):
            slots[i] = b"%0223d" % i  # @small

    def hold():
        large = bytearray(40 << 20)  # @large
        dropped = bytearray(40 << 20)  # @dropped
        del dropped
        small = [None] * (20 * 4096)  # of 256 bytes each
        fill(small)
        return large, small
"""


def assert_holds(result, script, times=1):
    for tag, megabytes in {"large": 40, "small": 20, "dropped": 0}.items():
        assert result.total("live_bytes", script, tag) == about_megabytes(times * megabytes), tag
    assert result.total("peak_bytes", script, "dropped") == about_megabytes(40)


@pytest.mark.parametrize(
    ("options", "env"),
    [
        (["-X", "dev"], {}),
        (["-I", "-S"], {}),
        ([], {"PYTHONMALLOC": "malloc"}),
        ([], {"PYTHONMALLOC": "malloc_debug"}),
    ],
    ids=["dev", "isolated", "malloc", "malloc_debug"],
)
def test_interpreter_settings(profile, program, python, options, env):
    script = program(HOLDER + "    held = hold()")
    assert_holds(profile(python, *options, script, env=env), script)


def test_before_during_and_after_tracemalloc(profile, program, python):
    script = program(f"""{HOLDER}
    held = [hold()]
    tracemalloc.start()
    held.append(hold())
    print(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    held.append(hold())
    """)
    result = profile(python, script)
    assert int(result.run.stdout) == pytest.approx(60.6 * 2**20, rel=0.005)
    assert_holds(result, script, times=3)


def test_during_and_after_tracemalloc_from_the_command_line(profile, program, python):
    script = program(f"""{HOLDER}
    held = [hold()]
    tracemalloc.stop()
    held.append(hold())
    """)
    assert_holds(profile(python, "-X", "tracemalloc", script), script, times=2)


def test_a_preloaded_jemalloc_still_serves_the_program(profile, program, python):
    jemalloc = ctypes.util.find_library("jemalloc")
    assert jemalloc, "jemalloc is not installed; `make test` installs it"
    script = program(f"""{HOLDER}
    import ctypes
    held = hold()
    served, size = ctypes.c_uint64(), ctypes.c_size_t(8)
    ctypes.CDLL(None).mallctl(b"thread.allocated", ctypes.byref(served), ctypes.byref(size), 0, 0)
    print(served.value)
    """)
    result = profile(python, script, env={"LD_PRELOAD": jemalloc})
    assert int(result.run.stdout) > 80 << 20
    assert_holds(result, script)
