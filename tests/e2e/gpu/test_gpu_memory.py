"""Device memory by line, from stand-ins for the driver and for PyTorch's allocator."""

import pytest
from harness import MB

pytestmark = pytest.mark.gpu


def megabytes(result, script, *tags, field="gpu_live_bytes"):
    return [result.total(field, script, tag) / MB for tag in tags]


@pytest.fixture
def run(profile, program, python, machine):
    def start(text, libraries=("cupti", "torch")):
        script = program("        from fake_cuda import *" + text)
        return profile(python, script, env=machine(*libraries)), script

    return start


def test_each_of_the_drivers_calls_counts_on_its_line(run):
    result, script = run("""
        start()
        allocate(1 * MB)  # @plain
        allocate(2 * MB, "cuMemAllocManaged")  # @managed
        allocate(3 * MB, "cuMemAllocAsync_ptsz")  # @ordered
        call("cuMemAllocPitch_v2", [next(addresses)], [4096], 4000, 1024)  # @rows
        allocate(5 * MB, "cuMemAllocHost_v2")  # @host
        call("cuMemCreate", [77], 6 * MB, [0, 2])  # @host
        call("cuMemCreate", [78], 7 * MB, [0, 1])  # @created
        free(allocate(8 * MB))  # @freed
        call("cuMemFreeAsync", allocate(9 * MB))  # @freed
        allocate(10 * MB, result=1)  # @refused
        free(12345)
        call("cuMemMapArrayAsync")
    """)
    tags = ("plain", "managed", "ordered", "rows", "host", "created", "freed", "refused")
    assert megabytes(result, script, *tags) == [1, 2, 3, 4, 0, 7, 0, 0]
    assert megabytes(result, script, "freed", field="gpu_peak_bytes") == [8 + 9]


def test_mapped_memory_lasts_until_it_is_both_released_and_unmapped(run):
    result, script = run("""
        start()
        call("cuMemCreate", [1], 2 * MB, [0, 1])  # @released
        call("cuMemCreate", [2], 2 * MB, [0, 1])  # @unmapped
        for handle in (3, 4): call("cuMemCreate", [handle], 2 * MB, [0, 1])  # @gone
        for handle in (1, 2, 3, 4): call("cuMemMap", handle * 2 * MB, 2 * MB, 0, handle)
        for handle in (1, 3, 4):
            call("cuMemRelease", handle)
        call("cuMemUnmap", 4 * MB, 6 * MB)
    """)
    assert megabytes(result, script, "released", "unmapped", "gone") == [2, 2, 0]


def test_a_pool_counts_by_its_blocks_and_the_rest_is_spare(run):
    result, script = run("""
        import time
        torch = Allocator()
        start()
        pool = torch.grow(100 * MB); torch.block(pool, 10 * MB)  # @first
        torch.block(pool + 10 * MB, 20 * MB)  # @second
        torch.block(pool + 30 * MB, 40 * MB)  # @passing
        torch.block(pool + 30 * MB, -40 * MB)
        allocate(7 * MB)  # @other
        late = torch.grow(50 * MB)  # @slow
        time.sleep(0.6)
        torch.block(late, 5 * MB)  # @late
        emptied = torch.tensor(64 * MB)
        torch.block(emptied, -64 * MB)
        torch.block(1 << 20, 3 * MB, device_type=0)  # @cpu
        free(emptied)
        print(torch.reported())
    """)
    tags = ("first", "second", "passing", "other", "slow", "late", "cpu")
    assert megabytes(result, script, *tags) == [10, 20, 0, 7, 0, 5, 0]
    assert megabytes(result, script, "first", "passing", field="gpu_peak_bytes") == [10, 40]
    assert result.json["totals"]["gpu_spare_bytes"] == (150 - 35) * MB
    assert result.run.stdout == f"[{38 * MB}, 0]\n"


def test_expandable_segments_are_a_pool_too(run):
    result, script = run("""
        torch = Allocator()
        start()
        base = next(addresses)
        for page in range(5): call("cuMemCreate", [page + 1], 20 * MB, [0, 1])
        for page in range(5): call("cuMemMap", base + page * 20 * MB, 20 * MB, 0, page + 1)
        torch.reserved = 100 * MB
        torch.block(base, 90 * MB)  # @block
    """)
    assert result.total("gpu_live_bytes") == result.total("gpu_live_bytes", script, "block")
    assert result.json["totals"]["gpu_peak_bytes"] == 90 * MB
    assert result.json["totals"]["gpu_spare_bytes"] == 10 * MB


def test_many_small_blocks_are_exact_in_any_order(run):
    result, script = run("""
        import random
        torch = Allocator()
        start()
        pool = torch.grow(1 << 30)
        blocks = [pool + 512 * n for n in range(60_000)]
        for block in blocks[::2]: torch.block(block, 512)  # @even
        for block in blocks[1::2]: torch.block(block, 512)  # @odd
        gone = blocks[1::2] + blocks[::4]
        random.Random(1).shuffle(gone)
        for block in gone: torch.block(block, -512)
    """)
    assert result.total("gpu_live_bytes", script, "even") == 15_000 * 512
    assert result.total("gpu_live_bytes", script, "odd") == 0
    assert result.total("gpu_peak_bytes", script, "odd") == 30_000 * 512


OUT_OF_MEMORY = """
        torch = Allocator()
        start()
        def step():
            weights = torch.tensor(300 * MB)  # @weights
            activations = torch.tensor(500 * MB)  # @activations
            allocate(900 * MB, result=OUT_OF_MEMORY)
            torch.fail(900 * MB)  # @asks
            torch.block(activations, -500 * MB)
            torch.block(weights, -300 * MB)
        step()
        torch.tensor(2000 * MB)  # @later
        print(torch.reported()[1])
"""


def test_the_lines_that_held_memory_when_it_ran_out_are_kept(run):
    result, script = run(OUT_OF_MEMORY)
    tags = ("weights", "activations", "later")
    assert megabytes(result, script, *tags, field="gpu_at_oom_bytes") == [300, 500, 0]
    assert megabytes(result, script, *tags, field="gpu_at_peak_bytes") == [0, 0, 2000]
    assert [event["kind"] for event in result.json["events"]].count("gpu_oom") == 1
    assert result.run.stdout == "1\n"


def test_the_driver_tells_of_running_out_where_there_is_no_pytorch(run):
    result, script = run(
        """
        start()
        held = allocate(300 * MB)  # @holds
        allocate(900 * MB, result=OUT_OF_MEMORY)
        free(held)
        """,
        ["cupti"],
    )
    assert megabytes(result, script, "holds", field="gpu_at_oom_bytes") == [300]


def test_the_drivers_peak_and_failures_count_beside_a_pytorch_that_uses_no_pool(run):
    """As with its cudaMallocAsync backend."""
    result, script = run("""
        Allocator()
        start()
        held = [allocate(100 * MB, "cuMemAllocAsync_ptsz") for _ in range(10)]  # @brief
        for address in held: call("cuMemFreeAsync", address)
        allocate(900 * MB, result=OUT_OF_MEMORY)
    """)
    assert megabytes(result, script, "brief", field="gpu_peak_bytes") == [1000]
    assert "gpu_oom" in [event["kind"] for event in result.json["events"]]


def test_an_address_that_is_given_out_again_is_held_once(run):
    result, script = run("""
        start()
        call("cuMemAlloc_v2", [1 << 40], 100 * MB)  # @before
        call("cuDevicePrimaryCtxReset_v2", 0)
        call("cuMemAlloc_v2", [1 << 40], 30 * MB)  # @after
    """)
    assert megabytes(result, script, "before", "after") == [0, 30]


def test_pytorch_is_followed_when_it_is_imported_after_cuda_has_started(run):
    result, script = run("""
        start()
        torch = Allocator()
        import _lsprof, _lzma, _uuid  # An extension, as torch._C is.
        torch.block(torch.grow(100 * MB), 10 * MB)  # @block
    """)
    assert megabytes(result, script, "block") == [10]


def test_a_pytorch_that_tells_nothing_falls_back_to_the_driver_and_says_so(run):
    result, script = run(
        """
        import ctypes
        ctypes.CDLL("libc10.so")
        start()
        allocate(100 * MB)  # @pool
        """,
        ["cupti"],
    )
    assert megabytes(result, script, "pool") == [100]
    assert "lines that made its pool grow" in result.json["notices"][0]["text"]


def test_blocks_need_no_cupti(run):
    text = """
        torch = Allocator()
        start()
        torch.tensor(10 * MB)  # @block
    """
    result, script = run(text, ["torch"])
    assert megabytes(result, script, "block") == [10]
    assert not any("gpu_idle_s" in row for row in result.lines)


def test_a_forked_worker_holds_and_frees_none_of_its_parents(run):
    result, script = run("""
        import os
        torch = Allocator()
        start()
        block = torch.tensor(10 * MB)  # @parent
        if not os.fork():
            torch.block(block, -10 * MB)
            os._exit(torch.reported()[0] != 0)
        assert os.wait()[1] == 0
    """)
    assert result.total("gpu_live_bytes") == result.total("gpu_live_bytes", script, "parent")
    assert megabytes(result, script, "parent") == [10]
