"""The header, help and the drill-down, and the estimate, against a stand-in for NVML."""

import re

import pytest

pytestmark = pytest.mark.gpu

TRAINING = """
    import time
    from fake_cuda import *
    start()
    while True:
        launch(0.008, kernel=b"_ZN2at6native4gemmIfEEvPT_i")
        copy(0.001, 1 << 20, TO_DEVICE, b"cuMemcpyHtoDAsync_v2")
        time.sleep(0.01)
"""


@pytest.fixture
def watch(terminal, pytop, python, program, machine):
    def start(*libraries, size=(120, 45), **variables):
        environment = machine(*libraries, **variables)
        return terminal(pytop, python, program(TRAINING), env=environment, size=size)

    return start


def drill_into(window, text):
    window.wait_for(text)
    window.type(f"/{text}\r")
    window.wait_for(lambda screen: text in screen.selected())
    window.press("Enter")


def test_a_launching_line_is_hot_and_its_drill_down_names_the_kernel(watch):
    window = watch("cupti")
    window.wait_for(lambda screen: screen.is_hot("launch(0.008"))
    drill_into(window, "launch(0.008")
    window.wait_for("void at::native::gemm<float>(float*, int)")


def test_the_drill_down_has_the_transfer_rate(watch):
    window = watch("cupti")
    drill_into(window, "copy(0.001")
    window.wait_for("<copy to GPU>")
    window.wait_for(re.compile(r"transfers [1-9][\d.]* MB/s"))


@pytest.mark.parametrize("library", ["nvml", "old-nvml"])
def test_the_header_has_the_devices_in_use_and_the_programs_part(watch, library):
    window = watch("cupti", library)
    window.wait_for(re.compile(r"GPU +40% 12.* GB +whole device +91% +30.* of 80.* 1: Stand-in B"))
    screen = window.wait_for(re.compile(r"GPU +10% .* 92% .* 2: Stand-in C"))
    assert "Stand-in A" not in screen and "estimate" not in screen
    window.resize(80, 24)
    window.wait_for(re.compile(r"GPU +1: +40% +2: +10%"))
    window.press("?", "End")
    window.wait_for("2: Stand-in C. This program: 10% busy")


@pytest.mark.parametrize(
    ("fault", "row"),
    [
        ("host-pids", r"GPU +- whole device +90% .* 0: Stand-in A"),
        ("idle", r"GPU +0% 12.* whole device +91%"),
        ("mig", r"GPU +- - +whole device +- +30.* 1: Stand-in B"),
        ("lost", r"GPU +- 0: Stand-in A"),
    ],
)
def test_what_nvml_cannot_say_is_a_dash(watch, fault, row):
    watch("cupti", "nvml", STANDIN_NVML=fault).wait_for(re.compile(row))


def test_an_estimate_is_marked(watch):
    window = watch("nvml")
    window.wait_for("GPU% is an estimate")
    window.wait_for(re.compile(r"GPU ~ *[1-9]\d%"))


@pytest.mark.parametrize("fault", ["no-driver", "host-pids"])
def test_help_says_why_there_is_no_figure(watch, fault):
    window = watch("nvml", STANDIN_NVML=fault)
    window.wait_for("libcupti is missing")
    if fault == "host-pids":
        window.wait_for("whole device")
    window.press("?", "End")
    window.wait_for("not measured: Alerts says why")


def test_an_estimate_has_only_the_programs_use_and_lines_that_call_cuda(
    profile, program, python, machine
):
    script = program("""
        import time, fake_cuda
        from burn import burn
        fake_cuda.start()
        end = time.monotonic() + 6
        while time.monotonic() < end:
            fake_cuda.spin(0.02)  # @cuda
            burn(0.02)  # @cpu
    """)
    result = profile(python, script, env=machine("nvml"))
    # Half of each second, but for the one before the first poll and the one after the last.
    assert 1 < result.total("gpu_s", script, "cuda") <= 0.5 * result.json["elapsed_s"]
    assert result.total("gpu_s", script, "cpu") == 0
    assert result.json["gpu_estimated"]
    assert not any("gpu_copy_bytes" in row for row in result.lines)
