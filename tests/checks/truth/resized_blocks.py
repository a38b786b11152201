"""A block that grows or shrinks in place or by moving is counted once, at its latest size."""

import ctypes
import mmap
import sys

from _truth import MB, claim, report

libc = ctypes.CDLL(None)
libc.realloc.restype = ctypes.c_void_p
libc.realloc.argtypes = [ctypes.c_void_p, ctypes.c_size_t]

block = None
for size in range(16 << 10, 96 * MB + 1, 16 << 10):
    block = libc.realloc(block, size)  # @grown
claim("grown", live_bytes=96 * MB, peak_bytes=96 * MB)

block = None
for size in (128 * MB, 32 * MB):
    block = libc.realloc(block, size)  # @shrunk
claim("shrunk", live_bytes=32 * MB, peak_bytes=128 * MB)

items = []
for _ in range(6_000_000):
    items.append(None)  # @list
claim("list", live_bytes=sys.getsizeof(items))

buffers = [bytearray() for _ in range(100_000)]
for piece in [b"x" * 200] * 4:
    for buffer in buffers:
        buffer += piece  # @outgrown
claim("outgrown", live_bytes=len(buffers) * buffers[0].__alloc__())

area = mmap.mmap(-1, 16 * MB, flags=mmap.MAP_PRIVATE)  # @mapping
area.resize(64 * MB)  # @mapping
claim("mapping", live_bytes=64 * MB)
report()
