"""Too many launches to trace them all, with a graph and a pause that are timed."""

import json
import time

import torch

tiny = torch.ones(16, device="cuda")
matrix = torch.rand(4096, 4096, device="cuda")
out = matrix @ matrix
torch.cuda.synchronize()
for _ in range(300_000):
    tiny.add_(1)
# By now tracing goes on and off, which a capture must survive.
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    torch.mm(matrix, matrix, out=out)
    time.sleep(1.5)
before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
large = load = 0
began = time.monotonic()
while time.monotonic() < began + 30:
    for _ in range(1500):
        tiny.add_(1)
    # Keeps the device busy while the rest is queued, so that no event times an idle gap.
    torch.mm(matrix, matrix, out=out)
    before.record()
    graph.replay()  # @large
    after.record()
    after.synchronize()
    large += before.elapsed_time(after) / 1000
    load -= time.monotonic()
    time.sleep(0.004)  # @load
    load += time.monotonic()

elapsed = time.monotonic() - began
print(json.dumps({"elapsed_s": elapsed, "gpu_s": {"large": large}, "gpu_idle_s": {"load": load}}))
