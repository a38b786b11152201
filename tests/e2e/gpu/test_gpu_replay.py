"""24 steps of ResNet-18 that were recorded on an H200, through the stand-ins and the real agent."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu

HERE = Path(__file__).resolve().parent
STRETCH = 4
# From the recording itself, by PyTorch's reports and CUPTI's records.
BYTES = {
    "leak": 1_850_736_640,
    "backward": 82_085_376,
    "upload": 77_070_336,
    "setup": 44_782_080,
    "forward": 34_603_520,
}
IDLE_MS = {"load": 204, "log": 169, "backward": 62, "forward": 25, "upload": 6, "item": 4}
ALL_IDLE_MS, ELAPSED_MS = 470, 990
LINES = ("setup", "load", "upload", "forward", "backward", "step", "leak", "item", "log")


def test_bytes_and_idle_time_are_on_the_lines_that_had_them(
    profile, program, python, machine, packages
):
    shutil.copy(HERE / "replay.py", packages)
    program(
        """
        import fake_cuda

        def run(hook):
            fake_cuda.driver.driver_run_elsewhere(None, hook)
        """,
        "site-packages/torch/autograd/graph.py",
    )
    script = program(
        "import replay\nfor part, line in enumerate(replay.lines):\n"
        + "".join(f"    if line == '{line}': replay.play(part)  # @{line}\n" for line in LINES)
    )
    timeline = HERE.parent.parent / "checks/gpu/timeline.csv.gz"
    result = profile(python, script, timeline, str(STRETCH), env=machine("cupti", "torch"))

    for line in LINES:
        held = result.total("gpu_live_bytes", script, line)
        assert held == pytest.approx(BYTES.get(line, 0), rel=0.02), line
    idle_s = result.total("gpu_idle_s")
    for line in LINES:
        share = result.total("gpu_idle_s", script, line) / idle_s
        assert share == pytest.approx(IDLE_MS.get(line, 0) / ALL_IDLE_MS, abs=0.05), line
    share = idle_s / (idle_s + result.json["totals"]["gpu_busy_s"])
    assert share == pytest.approx(ALL_IDLE_MS / ELAPSED_MS, abs=0.05)
    assert result.share("gpu_wait_s", script, "item") > 0.9
    assert result.json["notices"] == []
