"""Large blocks that come and go too fast to record one by one, and blocks that grow by little."""

import mmap

import pytest
from harness import MB

LIBRARY = """
    import ctypes
    libc = ctypes.CDLL(None)
    libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    free = libc.free

    def inner(size): return libc.malloc(size)
    def middle(size): return inner(size)
    def allocate(size): return middle(size)
"""


@pytest.fixture
def churn(profile, program, python):
    def run(text):
        library = program(LIBRARY, "site-packages/blocks.py")
        script = program(text)
        return profile(python, script, env={"PYTHONPATH": library.parent}), script

    return run


def test_those_that_stay_are_exact_on_their_own_line_and_the_volume_is_near(churn):
    result, script = churn("""
        from blocks import allocate, free
        volume = kept = 0
        for step in range(200_001):
            size = (1 << 20) + step * 7919 % 2_000_000
            free(allocate(size))  # @passes
            block = allocate(size)  # @keeps
            volume += size
            if step % 1000: free(block)
            else: kept += size
        print(volume, kept)
    """)
    volume, kept = map(int, result.run.stdout.split())
    # Beside them, a sample of the small objects that the calls make.
    assert result.total("live_bytes", script, "keeps") == pytest.approx(kept, abs=2 * MB)
    assert result.total("live_bytes", script, "passes") < 2 * MB
    assert result.total("peak_bytes", script, "passes") == pytest.approx(3.1e6, abs=2.5 * MB)
    for tag in ("passes", "keeps"):
        assert result.total("alloc_bytes", script, tag) == pytest.approx(volume, rel=0.15)


def test_blocks_of_100_kb_are_exact_too(churn):
    result, script = churn("""
        from blocks import allocate, free
        for step in range(600_000):
            block = allocate(100_000)  # @keeps
            if step < 300_000 or step % 3000: free(block)
    """)
    assert result.total("live_bytes", script, "keeps") == pytest.approx(100 * 100_000, abs=1.1 * MB)
    assert result.total("alloc_bytes", script, "keeps") == pytest.approx(6e10, rel=0.05)


def test_those_that_stay_are_resident_only_if_they_are_touched(churn):
    result, script = churn("""
        from blocks import allocate, ctypes, free
        for step in range(1, 100_001):
            block = allocate(4 << 20)  # @untouched
            if step % 4000: free(block)
        for step in range(1, 100_001):
            block = allocate(4 << 20); step % 4000 or ctypes.memset(block, 1, 4 << 20)  # @touched
            if step % 4000: free(block)
    """)
    assert result.total("live_bytes", script, "untouched") == pytest.approx(100 * MB, abs=2 * MB)
    assert result.total("resident_bytes", script, "untouched") < 8 * MB
    assert result.total("resident_bytes", script, "touched") == pytest.approx(100 * MB, rel=0.15)


def test_a_quiet_line_that_shares_a_hot_site_is_exact(churn):
    result, script = churn("""
        from blocks import allocate, free
        for step in range(100_000):
            free(allocate(8 << 20))
            if step == 90_000:
                blocks = [allocate(8 << 20) for _ in range(10)]  # @quiet
                [free(block) for block in blocks]
    """)
    for field in ("alloc_bytes", "peak_bytes"):
        assert result.total(field, script, "quiet") == pytest.approx(80 * MB, abs=2 * MB)


def test_those_that_stay_keep_their_own_label(churn):
    result, _ = churn("""
        import unittest
        from blocks import allocate, free
        class Passes(unittest.TestCase):
            def test(self):
                for step in range(self.steps):
                    block = allocate(8 << 20)
                    if self.frees: free(block)
            steps, frees = 20_000, True
        class Keeps(Passes):
            steps, frees = 10, False
        unittest.TextTestRunner().run(unittest.TestSuite([Passes("test"), Keeps("test")]))
    """)
    held = {name: label["live_bytes"] for name, label in result.labels("test").items()}
    assert held["Keeps.test"] == pytest.approx(80 * MB, abs=2 * MB)


def test_short_tests_that_share_their_frames_keep_their_own_blocks(churn):
    result, _ = churn("""
        import unittest
        from blocks import allocate, free
        def test(self):
            for step in range(self.steps):
                block = allocate(8 << 20)
                if self.frees or step < self.steps - 1: free(block)
        Passes = type("Passes", (unittest.TestCase,), dict(test=test, steps=5000, frees=True))
        Keeps = type("Keeps", (Passes,), dict(steps=50, frees=False))
        suite = unittest.TestSuite(kind("test") for kind in [Passes, Keeps] * 20)
        unittest.TextTestRunner().run(suite)
    """)
    labels = result.labels("test")
    assert labels["Keeps.test"]["live_bytes"] == pytest.approx(160 * MB, abs=2 * MB)
    assert labels["Passes.test"]["live_bytes"] < 2 * MB
    assert labels["Passes.test"]["alloc_bytes"] == pytest.approx(800_000 * MB, rel=0.05)


@pytest.mark.parametrize("pairs", [1, 5])
def test_requests_that_take_turns_in_one_view_keep_their_own_blocks(churn, program, pairs):
    # Only the frames that name an endpoint.
    program(
        """
        class Starlette:
            async def __call__(self, scope): await scope["route"].handle(scope)
        """,
        "site-packages/starlette/applications.py",
    )
    program(
        """
        class Route:
            def __init__(self, path, app): self.path, self.app = path, app
            async def handle(self, scope): await self.app(scope)
        """,
        "site-packages/starlette/routing.py",
    )
    result, _ = churn(f"""
        import types
        from blocks import allocate, free
        from starlette.applications import Starlette
        from starlette.routing import Route
        @types.coroutine
        def give_way(): yield
        async def view(scope):
            for step in range(1, 10**9):
                block = allocate(2 << 20)
                if step % 500 or scope["route"].path == "/passes": free(block)
                await give_way()
        routes = [Route(path, view) for path in ["/keeps", "/passes"] * {pairs}]
        requests = [Starlette()(dict(route=route)) for route in routes]
        for _ in range(100_000 // {pairs}):
            for request in requests: request.send(None)
    """)
    labels = result.labels("endpoint")
    assert labels["/keeps"]["live_bytes"] == pytest.approx(400 * MB, abs=2 * MB)
    assert labels["/passes"]["live_bytes"] < 2 * MB
    assert labels["/passes"]["alloc_bytes"] == pytest.approx(200_000 * MB, rel=0.05)


@pytest.mark.parametrize("pause", ["pass", "sum(range(1000))"])
def test_a_short_test_after_a_long_one_has_its_own_volume(churn, pause):
    result, _ = churn(f"""
        import unittest
        from blocks import allocate, free
        def test(self):
            for _ in range(self.steps):
                free(allocate(2 << 20))
                {pause}
        for number, steps in enumerate([20_000] + [200] * 8):
            kind = type(f"T{{number}}", (unittest.TestCase,), dict(test=test, steps=steps))
            kind("test").run()
    """)
    volumes = [result.labels("test")[f"T{number}.test"]["alloc_bytes"] for number in range(1, 9)]
    assert volumes == pytest.approx([400 * MB] * 8, rel=0.15)


def test_so_many_that_stay_leave_room_for_other_lines(churn):
    result, script = churn("""
        from blocks import allocate
        for _ in range(200_000): allocate(70_000)  # @many
        kept = b"x" * 50_000_000  # @next
    """)
    assert result.total("live_bytes", script, "many") == pytest.approx(14e9, rel=0.05)
    assert result.total("live_bytes", script, "next") == pytest.approx(50e6, rel=0.15)


def test_one_that_cannot_be_resized_is_still_held(churn):
    result, script = churn("""
        from blocks import allocate, ctypes, free, libc
        libc.realloc.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
        for step in range(1, 100_001):
            block = allocate(8 << 20)  # @held
            if step % 10_000: free(block)
            else: libc.realloc(block, 1 << 62)
    """)
    assert result.total("live_bytes", script, "held") == pytest.approx(80 * MB, abs=2 * MB)


def test_threads_that_free_each_others_blocks_leave_none_behind(churn):
    result, script = churn("""
        import collections, threading
        from blocks import allocate, free
        queue = collections.deque(allocate(1) for _ in range(20))
        def work():
            for step in range(40_000):
                queue.append(allocate(8 << 20))  # @block
                free(queue.popleft())
        threads = [threading.Thread(target=work) for _ in range(3)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        for block in queue: free(block)
    """)
    assert result.total("live_bytes", script, "block") < 4 * MB
    assert result.total("peak_bytes", script, "block") == pytest.approx(22 * 8 * MB, rel=0.15)


def test_strings_that_grow_by_little_are_within_half_a_percent(churn):
    result, script = churn("""
        def build():
            first = second = ""
            for step in range(1_500_000):
                first += "abcdefgh"  # @first
                second += "abcdefghijklmnop"  # @second
            return first, second
        kept = build()
    """)
    for tag, size in (("first", 12e6), ("second", 24e6)):
        assert result.total("live_bytes", script, tag) == pytest.approx(size, rel=0.005)


@pytest.mark.parametrize("step", [8, 1000])
def test_the_volume_of_a_string_that_grows_and_moves_is_its_growth(churn, step):
    result, script = churn(f"""
        def build(piece):
            text = ""
            for _ in range(12_000_000 // len(piece)):
                text += piece  # @grows
            return text
        kept = build("x" * {step})
    """)
    assert result.total("alloc_bytes", script, "grows") == pytest.approx(12e6, rel=0.15)


def test_blocks_that_grow_by_little_keep_their_bytes_and_get_little_more_room(churn):
    result, _ = churn("""
        from blocks import allocate, ctypes, libc
        libc.realloc.restype = ctypes.c_void_p
        libc.realloc.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
        libc.malloc_usable_size.argtypes = [ctypes.c_void_p]
        blocks, spare = [allocate(8), allocate(8)], []
        for step in range(60_000):
            for which, block in enumerate(blocks):
                size = 8 * (step + 1)
                block = blocks[which] = libc.realloc(block, size)
                ctypes.c_int64.from_address(block + size - 8).value = step
                spare.append(libc.malloc_usable_size(block) - size)
        for block in blocks:
            assert (ctypes.c_int64 * 60_000).from_address(block)[:] == list(range(60_000))
        print(min(spare), max(spare))
    """)
    least, most = map(int, result.run.stdout.split())
    assert least >= 0
    assert most <= 480_000 / 256 + mmap.PAGESIZE
