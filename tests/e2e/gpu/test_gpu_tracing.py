"""The agent's real loading, joining and charging, against a stand-in for CUPTI."""

import shutil
import sysconfig
from pathlib import Path

import pytest
from harness import MB

pytestmark = pytest.mark.gpu

ONE_LAUNCH = """
    import fake_cuda
    fake_cuda.start()
    fake_cuda.launch(2)  # @launch
"""


def notices(result):
    return " ".join(notice["text"] for notice in result.json["notices"])


def gpu_seconds(result, script, *tags):
    return [round(result.total("gpu_s", script, tag), 4) for tag in tags]


def test_launching_lines_pay_exactly_and_no_other_does(profile, program, python, machine):
    script = program("""
        import fake_cuda
        from burn import burn
        fake_cuda.start()
        for step in range(100):
            fake_cuda.launch(0.03, runtime_call=b"cudaLaunchKernel_v7000")  # @big
            fake_cuda.launch(0.01, driver_call=b"cuLaunchKernelEx_ptsz", device=1)  # @small
            fake_cuda.launch(0.002, driver_call=b"cuGraphLaunch", records=10)  # @graph
            fake_cuda.launch(0)  # @untimed
            fake_cuda.spin(0.002)  # @sync
            burn(0.002)  # @cpu
    """)
    result = profile(python, script, env=machine("cupti"))
    assert gpu_seconds(result, script, "big", "small", "graph") == [3, 1, 2]
    assert gpu_seconds(result, script, "untimed", "sync", "cpu") == [0, 0, 0]
    assert result.total("gpu_s") == pytest.approx(6)
    assert notices(result) == ""


def test_only_copies_between_host_and_device_are_transfers(profile, program, python, machine):
    script = program("""
        from fake_cuda import *
        start()
        copy(0.1, 300 << 20, TO_DEVICE, b"cuMemcpyHtoDAsync_v2")  # @up
        copy(0.2, 5 << 30, TO_HOST, b"cuMemcpyDtoH_v2")  # @down
        copy(0.3, 1 << 30, ON_DEVICE, b"cuMemcpyDtoD_v2")  # @within
        launch(0.4, bytes=1 << 30, kind=PEER_MEMCPY, driver_call=b"cuMemcpyPeerAsync")  # @peer
        launch(0.5, bytes=1 << 30, kind=MEMSET, driver_call=b"cuMemsetD8Async")  # @fill
    """)
    result = profile(python, script, env=machine("cupti"))
    tags = ("up", "down", "within", "peer", "fill")
    assert gpu_seconds(result, script, *tags) == [0.1, 0.2, 0.3, 0.4, 0.5]
    moved = [result.total("gpu_copy_bytes", script, tag) / MB for tag in tags]
    assert moved == [300, 5120, 0, 0, 0]


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_records_that_come_only_at_exit_find_their_lines(profile, program, python, machine, ending):
    script = program(f"""
        import os, fake_cuda
        fake_cuda.start()
        for step in range(2000):
            fake_cuda.launch(0.001)  # @first
            fake_cuda.launch(0.0001, driver_call=b"cuGraphLaunch", records=40)  # @second
        {ending}
    """)
    result = profile(python, script, env=machine("cupti", STANDIN_CUPTI="holds"))
    assert gpu_seconds(result, script, "first", "second") == [2, 8]


def test_work_with_no_known_launch_is_on_no_line(profile, program, python, machine):
    script = program(ONE_LAUNCH + "    fake_cuda.launch(5, driver_call=None)\n")
    result = profile(python, script, env=machine("cupti"))
    assert result.total("gpu_s", script) == 2
    assert result.total("gpu_s", "<frames omitted>") == 5


def test_threads_and_forked_workers_keep_their_own_work(profile, program, python, machine):
    script = program("""
        import os, threading, fake_cuda
        from burn import burn

        def serve():
            for step in range(500):
                fake_cuda.launch(0.001)  # @threads

        if not os.fork():
            fake_cuda.start()
            fake_cuda.launch(3)  # @early
            os._exit(0)
        fake_cuda.start()
        fake_cuda.launch(1)  # @parent
        if not os.fork():
            burn(0.3)  # @loader
            raise SystemExit
        threads = [threading.Thread(target=serve) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        assert os.wait()[1] == os.wait()[1] == 0
    """)
    result = profile(python, script, env=machine("cupti"))
    assert gpu_seconds(result, script, "threads", "early", "parent") == [2, 3, 1]
    assert result.total("gpu_s") == pytest.approx(6)
    assert result.total("cpu_s", script, "loader") > 0.2


def test_a_backward_pass_lands_on_the_line_that_asked(profile, program, python, machine):
    program(
        """
        import ctypes, fake_cuda

        def backward(seconds):
            fake_cuda.driver.driver_run_elsewhere(fake_cuda.job(seconds), None)

        def backward_through_python(seconds):
            hook = ctypes.CFUNCTYPE(None)(lambda: fake_cuda.launch(seconds))
            fake_cuda.driver.driver_run_elsewhere(None, hook)
        """,
        "site-packages/torch/autograd/graph.py",
    )
    script = program("""
        import fake_cuda
        from torch.autograd import graph
        fake_cuda.start()
        for step in range(10):
            fake_cuda.launch(0.1)  # @forward
            graph.backward(0.2)  # @one
            graph.backward(0.3)  # @other
            graph.backward_through_python(0.4)  # @hooked
            fake_cuda.driver.driver_run_elsewhere(fake_cuda.job(0.5), None)  # @unrelated
    """)
    result = profile(python, script, env=machine("cupti"))
    tags = ("forward", "one", "other", "hooked", "unrelated")
    assert gpu_seconds(result, script, *tags) == [1, 2, 3, 4, 0]
    assert result.total("gpu_s", "<native threads>") == pytest.approx(5)


def test_jaxs_threads_work_for_the_line_that_compiles_and_not_for_one_that_waits(
    profile, program, python, machine
):
    in_a_thread = """
        import fake_cuda

        def run(seconds):
            fake_cuda.driver.driver_run_elsewhere(fake_cuda.job(seconds), None)
    """
    for module in ("compiler", "interpreters/pxla", "array"):
        program(in_a_thread, f"site-packages/jax/_src/{module}.py")
    script = program("""
        import fake_cuda
        from jax._src import array, compiler
        from jax._src.interpreters import pxla
        fake_cuda.start()
        compiler.run(1)  # @tunes
        pxla.run(2)  # @dispatches
        array.run(3)  # @waits
    """)
    result = profile(python, script, env=machine("cupti"))
    assert gpu_seconds(result, script, "tunes", "dispatches", "waits") == [1, 2, 0]
    assert result.total("gpu_s", "<native threads>") == pytest.approx(3)


def test_a_known_stack_is_not_taken_for_another(profile, program, python, machine):
    """Callers differ, and new code takes the addresses of old."""
    script = program("""
        import fake_cuda
        fake_cuda.start()
        for step in range(200):
            for name, seconds in (("first", 0.01), ("second", 0.02)):
                code = compile("fake_cuda.launch(seconds)", __file__ + name, "exec")
                exec(code)
                del code
    """)
    for name in ("first", "second"):
        Path(f"{script}{name}").write_text("fake_cuda.launch(seconds)")
    result = profile(python, script, env=machine("cupti"))
    assert result.total("gpu_s", f"{script}first") == pytest.approx(2)
    assert result.total("gpu_s", f"{script}second") == pytest.approx(4)


RIVALS = {
    "bound before": "assert early.rival_subscribe() == 0",
    "loaded later": "assert ctypes.CDLL('librival-late.so').rival_subscribe() == 0",
    "by dlsym": "assert cupti().cuptiSubscribe(*arguments) == 0",
    "version 2": "assert cupti().cuptiSubscribe_v2(*arguments, None) == 0",
    "its clock first": "assert cupti().cuptiActivityRegisterTimestampCallback(arguments[1]) == 0",
    "no subscription": "pass",
}


@pytest.mark.parametrize("subscribe", RIVALS.values(), ids=RIVALS)
def test_the_programs_own_profiler_wins(profile, program, python, machine, subscribe):
    script = program(f"""
        import ctypes, fake_cuda
        early = ctypes.CDLL("librival.so")
        cupti = lambda: ctypes.CDLL("libcupti.so.13")
        arguments = ctypes.byref(ctypes.c_void_p()), early.rival_count_kernels, None
        fake_cuda.start()
        fake_cuda.launch(2)  # @before
        {subscribe}
        assert early.rival_record() == 0
        fake_cuda.launch(1, records=3)  # @after
        print(early.rival_count_kernels())
    """)
    result = profile(python, script, env=machine("cupti"))
    assert result.run.stdout == "3\n"
    assert gpu_seconds(result, script, "before", "after") == [2, 0]
    assert "the program's own profiler has taken CUPTI over" in notices(result)


def test_cupti_is_given_up_when_watching_stops(profile, program, python, machine):
    script = program("""
        import ctypes, time, fake_cuda
        cupti = ctypes.CDLL("libcupti.so.13")
        subscribe = cupti.cuptiSubscribe  # Looked up too early for the agent to see it called.
        fake_cuda.start()
        while subscribe(ctypes.byref(ctypes.c_void_p()), subscribe, None):
            time.sleep(0.02)
        print("free")
    """)
    assert profile("--duration", "1", python, script, env=machine("cupti")).run.stdout == "free\n"


def test_cupti_is_found_among_the_programs_packages(
    profile, program, python, machine, standins, packages
):
    shutil.copytree(standins / "cupti", packages / "nvidia/cu13/lib")
    shutil.copy(standins / "driver/libcuda.so.1", packages / "extension.so")
    script = program(f"    import ctypes; ctypes.CDLL('{packages}/extension.so')" + ONE_LAUNCH)
    assert gpu_seconds(profile(python, script, env=machine()), script, "launch") == [2]


@pytest.mark.parametrize(
    ("runtime", "variables", "chosen"),
    [(None, {}, 13), ("libcudart.so.12", {}, 12), (None, {"STANDIN_OLD_DRIVER": 1}, 12)],
)
def test_of_two_cuptis_the_one_that_fits_is_taken(
    profile, program, python, machine, standins, packages, runtime, variables, chosen
):
    shutil.copytree(standins / "cupti", packages / "nvidia/cu13/lib")
    shutil.copytree(standins / "cupti-12", packages / "nvidia/cuda_cupti/lib")
    shutil.copy(standins / "hollow/libc10.so", packages / "extension.so")
    script = program(
        f"    import ctypes; ctypes.CDLL('{packages}/extension.so'); ctypes.CDLL({runtime!r})"
        + ONE_LAUNCH
        + "    print(*{row.split('/')[-1] for row in open('/proc/self/maps') if 'libcupti' in row})"
    )
    result = profile(python, script, env=machine(**variables))
    assert result.run.stdout.split() == [f"libcupti.so.{chosen}"]
    assert gpu_seconds(result, script, "launch") == [2]


@pytest.mark.parametrize(
    ("libraries", "variables", "reason"),
    [
        ((), {}, "libcupti is missing"),
        (["cupti"], {"STANDIN_CUPTI": "taken"}, "another profiler or a debugger has CUPTI"),
        (["cupti"], {"STANDIN_CUPTI": "refuses"}, "CUPTI could not be started"),
        (["cupti"], {"STANDIN_OLD_DRIVER": 1}, "check that its version suits the driver"),
        (["cupti"], {"CUDA_INJECTION64_PATH": "/none/tool.so"}, "names another tool"),
    ],
)
def test_without_tracing_there_is_a_reason_and_no_figure(
    profile, program, python, machine, libraries, variables, reason
):
    result = profile(python, program(ONE_LAUNCH), env=machine(*libraries, **variables))
    assert reason in notices(result)
    assert not any("gpu_s" in row for row in result.lines)


def test_nvidias_own_cupti_loads_and_can_be_redirected(profile, program, python, machine):
    library = Path(sysconfig.get_path("purelib"), "nvidia/cu13/lib/libcupti.so.13")
    script = program(f"""
        import ctypes, os
        cupti = ctypes.CDLL("{library}")
        before = cupti["cuptiActivityEnable"]
        assert ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection() == 1
        after = cupti["cuptiActivityEnable"]
        assert bytes(before) != bytes(after) and before(-1) == after(-1) != 0
    """)
    result = profile(python, script, env={"PYTOP_EXPECT_GPU": 1})
    assert "CUPTI could not be started" in notices(result)


@pytest.mark.parametrize("option", ["--no-gpu", "--cpu-only"])
def test_it_can_all_be_turned_off(profile, program, python, machine, option):
    script = program("""
        import os, time, fake_cuda
        fake_cuda.start()
        fake_cuda.launch(2)
        time.sleep(1.2)
        print("CUDA_INJECTION64_PATH" in os.environ, "libcupti" in open("/proc/self/maps").read())
    """)
    result = profile(option, python, script, env=machine("cupti", "nvml", STANDIN_NVML="forbidden"))
    assert result.run.stdout == "False False\n"
    assert not any("gpu_s" in row for row in result.lines)


def test_a_program_that_never_starts_cuda_gets_nothing_loaded(profile, program, python, machine):
    script = program("""
        import os, time, fake_cuda
        time.sleep(1.2)
        print(len(os.listdir("/proc/self/task")), "libcupti" in open("/proc/self/maps").read())
    """)
    result = profile(python, script, env=machine("cupti", "nvml", STANDIN_NVML="forbidden"))
    assert result.run.stdout == "2 False\n"
    assert notices(result) == ""
    assert not any("gpu_s" in row for row in result.lines)
