"""For profiled programs to import: work for the stand-in driver of tests/gpu/."""

import ctypes
import itertools
import os
from pathlib import Path

MEMCPY, MEMSET, KERNEL, PEER_MEMCPY = 1, 2, 10, 22
TO_DEVICE, TO_HOST, ON_DEVICE = 1, 2, 8
UNTIL_DONE, OUT_OF_MEMORY = 1, 2
MB = 1 << 20

driver = ctypes.CDLL("libcuda.so.1")
driver.driver_spin.argtypes = [ctypes.c_double]
spin = driver.driver_spin
addresses = itertools.count(1 << 46, 1 << 36)


class Job(ctypes.Structure):
    _fields_ = (
        *[(name, ctypes.c_char_p) for name in ("runtime_call", "driver_call", "kernel")],
        ("arguments", ctypes.POINTER(ctypes.c_uint64)),
        *[(name, ctypes.c_uint64) for name in ("start_ns", "time_ns", "bytes", "until_ns")],
        *[(name, ctypes.c_uint32) for name in ("kind", "direction", "records", "device", "result")],
        ("is_late", ctypes.c_uint32),
    )


def start():
    if "STANDIN_PID" in os.environ:
        Path(os.environ["STANDIN_PID"]).write_text(str(os.getpid()))
    assert driver.cuInit(0) == 0


def job(seconds, **fields):
    """A kernel, unless `fields` say otherwise."""
    usual = {"driver_call": b"cuLaunchKernel", "kernel": b"work", "kind": KERNEL, "records": 1}
    return ctypes.byref(Job(time_ns=round(seconds * 1e9), **{**usual, **fields}))


def launch(seconds, **fields):
    driver.driver_run(job(seconds, **fields))


def copy(seconds, size, direction, call):
    launch(seconds, bytes=size, kind=MEMCPY, direction=direction, driver_call=call)


def synchronize(call=b"cuStreamSynchronize", until_ns=UNTIL_DONE):
    launch(0, driver_call=call, kind=0, until_ns=until_ns)


def call(name, *arguments, result=0):
    """An argument that is a list is passed as a pointer to those words."""
    kept = [(ctypes.c_uint64 * len(a))(*a) if isinstance(a, list) else a for a in arguments]
    words = [a if isinstance(a, int) else ctypes.addressof(a) for a in kept]
    words = (ctypes.c_uint64 * len(words))(*words)
    launch(0, driver_call=name.encode(), kind=0, arguments=words, result=result)


def allocate(size, name="cuMemAlloc_v2", **more):
    address = next(addresses)
    call(name, [address], size, **more)
    return address


def free(address):
    call("cuMemFree_v2", address)


class Allocator:
    """PyTorch's, without its cache: the caller says where the pools and the blocks are."""

    def __init__(self):
        self.library = ctypes.CDLL("libc10_cuda.so")
        self.library.allocator_block.argtypes = [ctypes.c_int64] * 3 + [ctypes.c_int]
        self.library.allocator_fail.argtypes = [ctypes.c_int64]
        self.fail = self.library.allocator_fail
        self.reserved = 0

    def grow(self, size):
        self.reserved += size
        return allocate(size)

    def block(self, address, size, device_type=1):
        self.library.allocator_block(address, size, self.reserved, device_type)

    def tensor(self, size):
        address = self.grow(size)
        self.block(address, size)
        return address

    def reported(self):
        """What PyTorch's own profiler has been told: bytes, and failures."""
        names = ("c10_reported_bytes", "c10_failures")
        return [ctypes.c_int64.in_dll(self.library, name).value for name in names]
