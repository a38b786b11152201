"""Idle time, waiting for the device, and tracing in windows, against the program's own clock."""

import json

import pytest

pytestmark = pytest.mark.gpu

PRELUDE = """
        import json, threading, time
        from collections import Counter
        from burn import burn
        from fake_cuda import *
        took, last = Counter(), time.monotonic()
        def note(name):
            global last
            took[name] += -last + (last := time.monotonic())
        start()
        launch(1e-6)
        note("start")"""


@pytest.fixture
def run(profile, program, python, machine):
    """Gives the profile, the script and how long each noted part took."""

    def start(text, *options, **variables):
        script = program(PRELUDE + text + "    print(json.dumps(took))\n")
        result = profile(*options, python, script, env=machine("cupti", **variables))
        return result, script, json.loads(result.run.stdout)

    return start


def points(took):
    """Five, of the whole run."""
    return 0.05 * sum(took.values())


@pytest.mark.parametrize("options", [(), ("--no-signals",)], ids=["signals", "no-signals"])
def test_gaps_go_to_the_lines_that_the_host_was_on_and_spinning_is_waiting(run, options):
    result, script, took = run(
        """
        for step in range(40):
            time.sleep(0.015); note("load")  # @load
            launch(0.030)
            burn(0.010); note("hidden")  # @hidden
            synchronize(); note("wait")  # @wait
            burn(0.005); note("log")  # @log
    """,
        *options,
    )
    for tag, truth in {"load": took["load"], "log": took["log"], "hidden": 0, "wait": 0}.items():
        assert result.total("gpu_idle_s", script, tag) == pytest.approx(truth, abs=0.1), tag
    assert result.json["totals"]["gpu_busy_s"] == pytest.approx(1.2, rel=0.01)
    spinning = result.total("cpu_s", script, "wait")
    assert spinning > 0.1
    assert result.total("gpu_wait_s", script, "wait") == pytest.approx(spinning, rel=0.1)
    assert result.share("gpu_wait_s", script, "wait") > 0.95
    assert "gpu_traced_share" not in result.json


def test_a_copy_to_the_host_waits_and_one_to_the_device_does_not(run):
    result, script, _ = run("""
        launch(0.4, kind=MEMCPY, driver_call=b"cuMemcpyDtoHAsync_v2", until_ns=UNTIL_DONE)  # @item
        launch(0.4, kind=MEMCPY, driver_call=b"cuMemcpyHtoDAsync_v2", until_ns=UNTIL_DONE)  # @up
    """)
    assert result.total("gpu_wait_s", script, "item") > 0.2
    assert result.total("gpu_wait_s", script, "up") == 0


def test_overlapping_streams_are_busy_once_and_the_last_gap_runs_to_the_end(run):
    result, script, took = run("""
        now = time.monotonic_ns()
        launch(0.2, start_ns=now + 300_000_000)
        launch(0.4, start_ns=now)
        time.sleep(0.5); note("busy")  # @busy
        time.sleep(1); note("save")  # @save
    """)
    assert result.json["totals"]["gpu_busy_s"] == pytest.approx(0.5, abs=0.01)
    assert result.total("gpu_idle_s", script, "busy") < 0.05
    assert result.total("gpu_idle_s", script, "save") == pytest.approx(took["save"], abs=0.06)


def test_a_gap_is_the_doing_of_the_thread_that_ends_it(run):
    result, script, _ = run("""
        done = threading.Event()
        def other():
            launch(0.001)
            time.sleep(0.2)
            launch(0.001)
            done.wait()  # @bystander
        threading.Thread(target=other).start()
        time.sleep(1)  # @prepares
        launch(0.001)
        done.set()
    """)
    assert result.total("gpu_idle_s", script, "prepares") == pytest.approx(0.8, abs=0.1)
    assert result.total("gpu_idle_s", script, "bystander") < 0.05


def test_a_program_that_launches_too_often_is_traced_in_part_and_scaled(run):
    result, script, took = run(
        """
        big, small = job(2e-6), job(0.5e-6)
        end = time.monotonic() + 12
        while time.monotonic() < end:
            for _ in range(500): driver.driver_run(big)  # @big
            for _ in range(1000): driver.driver_run(small)  # @small
            launch(0.003)  # @long
            synchronize(); note("work")
            time.sleep(0.003); note("load")  # @load
            took["steps"] += 1
    """,
        STANDIN_CUPTI="costly",
    )
    steps = took.pop("steps")
    assert result.json["gpu_traced_share"] < 0.6
    for tag, seconds in {"big": 0.001, "small": 0.0005, "long": 0.003}.items():
        measured = result.total("gpu_s", script, tag)
        assert measured == pytest.approx(steps * seconds, abs=points(took)), tag
    idle = result.total("gpu_idle_s", script, "load")
    assert idle == pytest.approx(took["load"], abs=points(took))
    all_idle = sum(took.values()) - steps * 0.0045
    assert result.total("gpu_idle_s") == pytest.approx(all_idle, abs=points(took))
    assert result.total("gpu_s", "<frames omitted>") < 0.01


def test_a_device_at_work_on_untraced_launches_is_not_idle(run):
    """The host keeps 50 ms ahead, and prepares each step while the device is busy."""
    result, script, took = run("""
        kernel, began = job(10e-6), time.monotonic()
        launch(0.05)
        for step in range(1, 1200):
            for _ in range(500): driver.driver_run(kernel)  # @launches
            time.sleep(max(began + step * 0.005 - time.monotonic(), 0))
        note("work")
    """)
    assert result.json["gpu_traced_share"] < 0.9
    assert result.total("gpu_idle_s") < points(took)
    assert result.total("gpu_s", script, "launches") == pytest.approx(6, abs=points(took))


def test_work_that_comes_in_lumps_is_traced_in_full_whatever_that_costs(run):
    result, script, _ = run("""
        kernel = job(20e-6)
        for step in range(8):
            for _ in range(20_000): driver.driver_run(kernel)  # @launches
            synchronize()
    """)
    assert "gpu_traced_share" not in result.json
    assert result.total("gpu_s", script, "launches") == pytest.approx(3.2)


def test_bursts_are_not_missed_by_chance_and_rare_launches_after_them_are_exact(run):
    result, script, took = run("""
        kernel = job(1e-6)
        for step in range(20):
            for _ in range(30_000): driver.driver_run(kernel)  # @burst
            time.sleep(0.3)
        note("bursts")
        time.sleep(2)
        for step in range(3):
            launch(0.2, start_ns=time.monotonic_ns() + 500_000)  # @rare
            time.sleep(0.4)
    """)
    assert result.total("gpu_s", script, "burst") == pytest.approx(0.6, abs=points(took))
    assert result.total("gpu_s", script, "rare") == pytest.approx(0.6)
    assert result.json["totals"]["gpu_busy_s"] == pytest.approx(1.2, abs=points(took))


THREADS = {
    "a pool": """
        def work(turn):
            time.sleep(turn * 0.005)
            for step in range(30):
                launch(0.001)
                time.sleep(0.05)  # @sleep
        threads = [threading.Thread(target=work, args=[turn]) for turn in range(8)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    """,
    "one for each step": """
        for step in range(30):
            thread = threading.Thread(target=launch, args=[0.001])
            thread.start(), thread.join()
            time.sleep(0.05)  # @sleep
    """,
}


@pytest.mark.parametrize("threads", THREADS)
def test_idle_time_keeps_its_line_among_many_threads(run, threads):
    result, script, _ = run(THREADS[threads])
    assert result.share("gpu_idle_s", script, "sleep") > 0.85


def test_a_long_kernel_whose_record_comes_after_later_ones_is_not_idle_time(run):
    result, _, _ = run("""
        now = time.monotonic_ns()
        launch(1.5, start_ns=now, is_late=True)
        launch(0.001, start_ns=now)
        time.sleep(1.5)
    """)
    assert result.total("gpu_idle_s") < 0.1
