"""For profiled programs to import: work for the stand-in driver of tests/gpu/."""

import ctypes
import os
from pathlib import Path

MEMCPY, MEMSET, KERNEL, PEER_MEMCPY = 1, 2, 10, 22
TO_DEVICE, TO_HOST, ON_DEVICE = 1, 2, 8

driver = ctypes.CDLL("libcuda.so.1")
driver.driver_spin.argtypes = [ctypes.c_double]
spin = driver.driver_spin


class Job(ctypes.Structure):
    _fields_ = (
        *[(name, ctypes.c_char_p) for name in ("runtime_call", "driver_call", "kernel")],
        *[(name, ctypes.c_uint64) for name in ("time_ns", "bytes")],
        *[(name, ctypes.c_uint32) for name in ("kind", "direction", "records", "device")],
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
