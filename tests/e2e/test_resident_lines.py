"""Resident memory goes to the line that touched it. The truth is the kernel's count."""

import json

import pytest
from harness import MB
from harness.outside import needs_ptrace

# To the agent, a mapping with MAP_NORESERVE is a private allocator's.
PRELUDE = """
        import json, mmap, os, sys, time
        def rss():
            return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE
        def arena(size):
            return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000)
        def touch(memory, start=0, end=None):
            for at in range(start, end or len(memory), 1 << 20):
                memory[at : at + (1 << 20) : mmap.PAGESIZE] = b"x" * ((1 << 20) // mmap.PAGESIZE)
        def spin(turns=1_000_000):
            for i in range(turns): i * i  # @innocent
        def file(size):
            opened = open("data", "w+b")
            opened.truncate(size)
            return opened
        SIZE = 200 << 20
"""
WAYS = {
    "private allocator": ("x = arena(SIZE)", "touch(x)"),
    "late touch": ("x = mmap.mmap(-1, SIZE, flags=mmap.MAP_PRIVATE)", "touch(x)"),
    "shared memory": ("x = mmap.mmap(-1, SIZE)", "touch(x)"),
    "mapped file": ("f = file(SIZE); x = mmap.mmap(f.fileno(), 0)", "touch(x)"),
    "read into": ("f = file(SIZE)", "x = f.read()"),
    "untouched": ("pass", "x = bytes(SIZE * 5)"),
    "untouched in the heap": ("bytes(30 << 20)", "x = [bytes(100_000) for _ in range(4000)]"),
    "written in the heap": ("bytes(30 << 20)", "x = [b'x' * (60_000 + i) for i in range(4000)]"),
    "small objects": ("pass", "x = [bytes(200) for _ in range(800_000)]"),
    "growing buffer": ("x = bytearray()", "for _ in range(200_000): x += b'x' * 1000"),
}


def near(truth):
    return pytest.approx(truth, rel=0.15, abs=8 * MB)


@pytest.mark.parametrize("way", WAYS)
def test_growth_is_on_the_line_that_touched_the_pages(program, profile, python, way):
    prepare, grow = WAYS[way]
    path = program(f"""{PRELUDE}
        {prepare}  # @prepare
        spin()
        before = rss()
        {grow}  # @grow
        grown = rss() - before
        spin()
        print(json.dumps([grown, open("/proc/self/status").read().split("VmHWM:")[1].split()[0]]))
    """)
    result = profile(python, path)
    grown, highest_kb = json.loads(result.run.stdout)
    assert result.total("resident_bytes", path) == near(grown)
    for tag in ("prepare", "innocent"):
        assert result.total("resident_bytes", path, tag) == near(0)
    assert result.json["totals"]["rss_peak_bytes"] == near(int(highest_kb) * 1024)


def test_what_the_last_line_allocated_outlasts_teardown(program, profile, python):
    path = program('x = b"x" * (100 << 20)  # @last')
    assert profile(python, path).total("resident_bytes", path, "last") == near(100 * MB)


def test_small_steps_pass_over_an_innocent_neighbour(program, profile, python):
    path = program(f"""{PRELUDE}
        x = arena(2 * SIZE)
        for step in range(400):
            touch(x, step << 20, (step + 1) << 20)
            spin(50_000)
    """)
    result = profile(python, path)
    assert result.total("resident_bytes", path) == near(400 * MB)
    assert result.total("resident_bytes", path, "innocent") == near(0)


def test_pages_that_go_back_leave_only_their_own_line(program, profile, python):
    path = program(f"""{PRELUDE}
        x = arena(2 * SIZE)
        x[:SIZE:mmap.PAGESIZE] = bytes(SIZE // mmap.PAGESIZE)  # @kept
        spin()
        x[SIZE::mmap.PAGESIZE] = bytes(SIZE // mmap.PAGESIZE)  # @dropped
        spin()
        x.madvise(mmap.MADV_DONTNEED, SIZE, SIZE)
        spin(5_000_000)
    """)
    result = profile(python, path)
    held = [result.total("resident_bytes", path, tag) for tag in ("kept", "dropped")]
    assert held == [near(200 * MB), near(0)]
    assert result.total("at_peak_bytes", path, "dropped") == near(200 * MB)


@pytest.mark.parametrize(("size", "owner"), [("SIZE - 4096", "first"), ("SIZE * 20", "resize")])
def test_a_resized_mapping_leaves_no_pages_for_a_later_line(program, profile, python, size, owner):
    path = program(f"""{PRELUDE}
        own, x = mmap.mmap(-1, 4096), arena(SIZE)
        x[::mmap.PAGESIZE] = bytes(SIZE // mmap.PAGESIZE)  # @first
        spin(3_000_000)
        x.resize({size})  # @resize
        spin(3_000_000)
        y = arena(SIZE)
        y[::mmap.PAGESIZE] = bytes(SIZE // mmap.PAGESIZE)  # @later
        spin(3_000_000)
    """)
    result = profile(python, path)
    held = [result.total("resident_bytes", path, tag) for tag in (owner, "later")]
    assert held == [near(200 * MB), near(200 * MB)]


def test_addresses_that_were_once_a_heap_are_charged_like_any_others(program, profile, python):
    path = program(f"""{PRELUDE}
        import threading
        def fill_heaps():
            bytes(30 << 20)  # After this, glibc takes the smaller ones from the thread's heaps.
            blocks = [bytes(20 << 20) for _ in range(30)]
            spin()
        thread = threading.Thread(target=fill_heaps)
        thread.start()
        thread.join()
        x = arena(2 * SIZE)
        x[::mmap.PAGESIZE] = bytes(2 * SIZE // mmap.PAGESIZE)  # @grow
        spin(3_000_000)
    """)
    assert profile(python, path).total("resident_bytes", path, "grow") == near(400 * MB)


def test_freed_bytes_go_to_the_line_that_uses_them_next(program, profile, python):
    path = program("""
        first = [b"x" * (1000 + i % 2) for i in range(200_000)]  # @first
        pins = first[::1000]
        del first
        second = [b"x" * (1000 + i % 2) for i in range(200_000)]  # @second
    """)
    result = profile(python, path)
    held = [result.total("resident_bytes", path, tag) for tag in ("first", "second")]
    assert held == [near(0), near(200 * MB)]


def test_a_forked_child_is_charged_only_the_pages_that_it_copies(program, profile, python):
    path = program(f"""{PRELUDE}
        x = arena(2 * SIZE)
        x[::mmap.PAGESIZE] = bytes(2 * SIZE // mmap.PAGESIZE)  # @parent
        spin()
        if not os.fork():
            spin()
            x[:SIZE:mmap.PAGESIZE] = bytes(SIZE // mmap.PAGESIZE)  # @child
            spin(5_000_000)
            os._exit(0)
        os.wait()
    """)
    result = profile(python, path)
    held = [result.total("at_peak_bytes", path, tag) for tag in ("parent", "child", "innocent")]
    assert held == [near(400 * MB), near(200 * MB), near(0)]
    assert result.json["totals"]["rss_peak_bytes"] == near(620 * MB)


@needs_ptrace
def test_from_outside_only_growth_since_the_attach_is_on_lines(program, python, spawn, watch):
    path = program(f"""{PRELUDE}
        old, x = b"x" * SIZE, arena(2 * SIZE)
        print(flush=True)
        input()
        spin()
        x[::mmap.PAGESIZE] = bytes(2 * SIZE // mmap.PAGESIZE)  # @grow
        spin()
    """)
    process = spawn(python, path)
    watcher = watch(process.pid)
    process.stdin.write("\n")
    result = watcher.end()
    assert result.total("resident_bytes", path, "grow") == near(400 * MB)
    assert result.total("resident_bytes") == near(400 * MB)
