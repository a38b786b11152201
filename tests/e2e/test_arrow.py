"""Arrow's buffers are counted once, on the line that asked for them, from whichever pool."""

import sys
import sysconfig
from pathlib import Path

import pytest
from harness import about_megabytes

pytestmark = pytest.mark.software

POOLS = pytest.mark.parametrize("pool", ["mimalloc", "jemalloc", "system"])


@POOLS
def test_buffers_are_followed_until_they_are_freed(profile, program, pool):
    script = program("""
        import os, pyarrow as pa

        pa.repeat(1.0, 9)
        kept = pa.allocate_buffer(40 << 20)  # @kept
        dropped = pa.allocate_buffer(40 << 20)  # @dropped
        del dropped
        small = [pa.allocate_buffer(8192) for _ in range(5120)]  # @small
        grown = pa.allocate_buffer(0, resizable=True)
        for megabytes in (10, 0, 10, 20, 30):
            grown.resize(megabytes << 20, shrink_to_fit=True)  # @grown
        try:
            kept_too = pa.allocate_buffer(20 << 20, resizable=True)  # @refused
            kept_too.resize(1 << 60)
        except MemoryError:
            print(pa.default_memory_pool().backend_name, flush=True)
        if os.fork() == 0:
            del kept
            forked = pa.allocate_buffer(30 << 20)  # @forked
            os._exit(0)
        assert os.wait()[1] == 0
    """)
    result = profile(sys.executable, script, env={"ARROW_DEFAULT_MEMORY_POOL": pool})
    assert result.run.stdout == f"{pool}\n"
    held = {"kept": 40, "dropped": 0, "small": 40, "grown": 30, "refused": 20}
    for tag, megabytes in held.items():
        assert result.total("live_bytes", script, tag) == about_megabytes(megabytes), tag
    assert result.total("peak_bytes", script, "dropped") == about_megabytes(40)
    assert result.total("alloc_bytes", script, "forked") == about_megabytes(30)
    # The system pool resizes by making a new block.
    volume = 70 if pool == "system" else 40
    assert result.total("alloc_bytes", script, "grown") == about_megabytes(volume)


@POOLS
def test_what_arrows_threads_read_is_on_the_line_that_waited(profile, program, tmp_path, pool):
    (tmp_path / "table.csv").write_text("a,b,c,d\n" + "1,2,3,4\n" * 3_000_000)
    script = program("""
        import pyarrow as pa, pyarrow.csv

        def highest():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10

        before = highest()
        table = pyarrow.csv.read_csv("table.csv")  # @read
        print(pa.total_allocated_bytes(), table.nbytes, highest() - before)
    """)
    result = profile(sys.executable, script, env={"ARROW_DEFAULT_MEMORY_POOL": pool})
    allocated, filled, grown = map(int, result.run.stdout.split())
    assert result.total("live_bytes", script, "read") == pytest.approx(allocated, rel=0.15)
    # Between the two lie the pages of scratch buffers, which the allocator may keep.
    assert 0.85 * filled <= result.total("resident_bytes", script, "read") <= 1.15 * grown


def test_two_copies_of_libarrow_keep_their_own_blocks(profile, program, run, tmp_path):
    import pyarrow

    library = next(Path(pyarrow.get_library_dirs()[0]).glob("libarrow.so.*"))
    renamed = library.name.replace("arrow", "other")
    (tmp_path / renamed).write_bytes(
        library.read_bytes().replace(library.name.encode(), renamed.encode())
    )
    source = program(
        """
        #include <Python.h>
        #include <arrow/memory_pool.h>

        static uint8_t *blocks[2];

        extern "C" long take(int n, long size)
        {
            auto pool = arrow::default_memory_pool();
            return pool->Allocate(size, &blocks[n]).ok() ? pool->bytes_allocated() : -1;
        }

        extern "C" void give_back(int n, long size)
        {
            arrow::default_memory_pool()->Free(blocks[n], size);
        }

        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "other"};
        PyMODINIT_FUNC PyInit_other() { return PyModuleDef_Init(&module); }
        """,
        "other.cpp",
    )
    includes = [f"-I{pyarrow.get_include()}", f"-I{sysconfig.get_path('include')}"]
    linking = [renamed, f"-Wl,-rpath,{tmp_path}", "-o", "other.so"]
    built = run("c++", "-std=c++20", "-shared", "-fPIC", *includes, source, *linking)
    assert built.returncode == 0, built.stderr
    script = program("""
        import ctypes, pyarrow as pa

        calls = ctypes.CDLL("./other.so")
        size = ctypes.c_long(30 << 20)
        calls.take(0, size)  # @unhooked
        import other
        first = pa.allocate_buffer(20 << 20)  # @first
        calls.give_back(0, size)
        calls.take(0, size)  # @dropped
        calls.give_back(0, size)
        second = calls.take(1, size)  # @second
        print(pa.total_allocated_bytes() >> 20, second >> 20)
    """)
    result = profile(sys.executable, script)
    assert result.run.stdout == "20 30\n"
    for tag, megabytes in {"unhooked": 0, "first": 20, "dropped": 0, "second": 30}.items():
        assert result.total("live_bytes", script, tag) == about_megabytes(megabytes), tag
