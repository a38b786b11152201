"""The hooks for device memory, against the libraries of PyTorch's own CUDA build."""

import sys

import pytest
from harness import MB

pytestmark = pytest.mark.software

# With no GPU the allocator cannot run, so this makes its calls through its own jump slots.
PROGRAM = """
    import ctypes, os, re, subprocess, torch
    from torch.profiler import ProfilerActivity, profile

    library = os.path.join(torch.__path__[0], "lib/libc10_cuda.so")
    base = int(next(row for row in open("/proc/self/maps") if library in row).split("-")[0], 16)
    relocations = subprocess.check_output(["readelf", "-rW", library], text=True)

    def through_slot(name, words, *arguments):
        offset = int(re.search(rf"(?m)^(\\w+) .*JUMP_SLOT.*{name}", relocations)[1], 16)
        function = ctypes.c_void_p.from_address(base + offset).value
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * words, ctypes.c_int16)
        prototype(function)(*arguments)  # @block

    CUDA = 1
    ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
    through_slot("reportMemoryUsage", 4, 1 << 40, 30 << 20, 30 << 20, 50 << 20, CUDA)
    through_slot("reportOutOfMemory", 3, 1 << 30, 30 << 20, 50 << 20, CUDA)
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        kept = torch.empty(1 << 20, dtype=torch.uint8)
    print(max(event.cpu_memory_usage for event in profiler.events()))
"""


def test_the_hooks_bind_and_pytorchs_own_profiler_is_still_told(profile, program):
    script = program(PROGRAM)
    result = profile(sys.executable, script, env={"PYTOP_EXPECT_GPU": 1})
    assert result.total("gpu_live_bytes", script, "block") == 30 * MB
    assert result.total("gpu_live_bytes") == result.total("gpu_at_oom_bytes") == 30 * MB
    assert result.json["totals"]["gpu_spare_bytes"] == 20 * MB
    assert int(result.run.stdout) == MB
