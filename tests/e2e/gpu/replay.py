"""Plays tests/checks/gpu/timeline.csv.gz, a real training run, on the stand-in driver.

For profiled programs to import. Their arguments are the file, and how many times as long as they
did the last twenty steps are to take. What came before those gives only its memory.
"""

import csv
import ctypes
import gc
import gzip
import sys
import time
from collections import defaultdict

import fake_cuda
from torch.autograd import graph

WARM_UP_STEPS = 4
KINDS = {"kernel": fake_cuda.KERNEL, "copy": fake_cuda.MEMCPY, "fill": fake_cuda.MEMSET}


def read(path):
    """The parts of the run as (line, start, rows), and the work by its call."""
    with gzip.open(path, "rt") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: int(row["start_ns"]))
    parts, work = [("setup", 0, [])], defaultdict(list)
    for row in rows:
        if row["kind"] == "line":
            parts.append((row["detail"], int(row["start_ns"]), []))
        elif row["kind"] in KINDS:
            work[row["id"]].append(row)
        elif row["kind"] != "runtime":
            parts[-1][2].append(row)
    return parts, work


def clock(ns):
    return began + (int(ns) - first_ns) * stretch


def wait_until(ns):
    time.sleep(max(clock(ns) - time.monotonic_ns() - 200_000, 0) / 1e9)


def launch(row):
    for done in work[row["id"]]:
        fake_cuda.launch(
            (int(done["end_ns"]) - int(done["start_ns"])) * stretch / 1e9,
            driver_call=row["detail"].encode(),
            kind=KINDS[done["kind"]],
            direction=int(done["detail"]) if done["kind"] == "copy" else 0,
            start_ns=clock(done["start_ns"]),
            until_ns=clock(row["end_ns"]) if "DtoH" in row["detail"] else 0,
        )


def play_rows(rows):
    global has_new_pool
    for row in rows:
        if row["kind"] == "block":
            address, size = int(row["id"]), int(row["bytes"])
            # The timeline does not say where a pool is, but its first block does.
            if has_new_pool and size > 0:
                fake_cuda.call("cuMemAlloc_v2", [address], size)
                has_new_pool = False
            allocator.block(address, size)
        elif row["detail"] == "cuMemAlloc_v2":
            has_new_pool = True
        elif began and row["detail"] == "cuStreamSynchronize":
            fake_cuda.synchronize(until_ns=clock(row["end_ns"]))
        elif began and row["id"] in work:
            if clock(row["start_ns"]) > time.monotonic_ns() + 500_000:
                wait_until(row["start_ns"])
            launch(row)


def play(part):
    """Stays on the caller's line for as long as the host did."""
    global began
    line, start_ns, rows = parts[part]
    if start_ns == first_ns:
        began = time.monotonic_ns()
    if line == "backward":
        graph.run(ctypes.CFUNCTYPE(None)(lambda: play_rows(rows)))
    else:
        play_rows(rows)
    if began:
        wait_until(parts[part + 1][1])


parts, work = read(sys.argv[1])
lines = [line for line, _, _ in parts[:-1]]
stretch = int(sys.argv[2])
first_ns = [start_ns for line, start_ns, _ in parts if line == "load"][WARM_UP_STEPS]
began, has_new_pool = 0, False
allocator = fake_cuda.Allocator()
gc.freeze()
fake_cuda.start()
