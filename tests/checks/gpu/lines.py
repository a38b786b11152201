"""Two unequal launching lines, one that waits and one that uses the CPU, timed by CUDA events."""

import json
import time

import torch

STEPS = 40


def mark():
    event = torch.cuda.Event(enable_timing=True)
    event.record()
    return event


def seconds(pairs):
    return sum(start.elapsed_time(end) for start, end in pairs) / 1000


large = torch.rand(8192, 8192, device="cuda")
small = torch.rand(5120, 5120, device="cuda")
large_out, small_out = large @ large, small @ small
torch.cuda.synchronize()

marks = []
began = time.monotonic()
for _ in range(STEPS):
    # Keeps the device busy while the rest is queued, so that no event times an idle gap.
    torch.mm(small, small, out=small_out)
    first = mark()
    torch.mm(large, large, out=large_out)  # @large
    second = mark()
    torch.mm(small, small, out=small_out)  # @small
    marks.append((first, second, mark()))
    torch.cuda.synchronize()  # @wait
    total = sum(i * i for i in range(100_000))  # @cpu
elapsed = time.monotonic() - began

truth = {
    "large": seconds(step[:2] for step in marks),
    "small": seconds(step[1:] for step in marks),
    "wait": 0,
    "cpu": 0,
}
print(json.dumps({"elapsed_s": elapsed, "gpu_s": truth}))
