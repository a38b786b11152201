"""A generator that is sampled as it resumes or yields keeps its callers."""

import pytest
from harness import about_seconds

MODES = pytest.mark.parametrize("mode", [[], ["--no-signals"]], ids=["signals", "no signals"])
STREAM = """
    def numbers(count):
        for number in range(count):
            yield number

    def relay(source):
        for item in source:
            yield item
"""


@MODES
def test_a_librarys_generators_are_on_the_line_that_drives_them(
    profile, program, python, tmp_path, monkeypatch, mode
):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    library = program(STREAM, "site-packages/stream.py")
    script = program("""
        import time
        from collections import deque
        from stream import numbers, relay

        end = time.thread_time() + 2
        while time.thread_time() < end:
            sum(relay(relay(relay(numbers(10_000)))))  # @drives
            deque(zip(numbers(30_000), numbers(30_000)), 0)  # @drives
    """)
    result = profile("--rate", "250", *mode, python, script)
    assert result.total("cpu_s", script, "drives") == about_seconds(2)
    assert result.total("cpu_s", library) < 0.01
    assert result.json["dropped_samples"] < result.json["samples"] / 50


@MODES
def test_a_generator_with_no_python_caller_is_still_charged(profile, program, python, mode):
    script = program("""
        import _thread, time

        def step(number):  # @busy
            return abs(number)  # @busy

        def stream():
            end = time.thread_time() + 0.5
            while time.thread_time() < end: sum(step(n) for n in range(999))  # @busy
            time.sleep(0.5)  # @idle
            done.release()
            yield

        done = _thread.allocate_lock()
        done.acquire()
        _thread.start_new_thread(next, (stream(),))
        done.acquire()
    """)
    result = profile(*mode, python, script)
    assert result.total("cpu_s", script, "busy") == about_seconds(0.5)
    assert result.total("wait_s", script, "idle") == pytest.approx(0.5, rel=0.2)
