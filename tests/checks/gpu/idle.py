"""A device that waits for two lines and not for a third, timed by the host's clock."""

import json
import time
from collections import Counter

import torch

matrix = torch.rand(8192, 8192, device="cuda")
out = matrix @ matrix
out[0, 0].item()
took = Counter()
began = last = time.monotonic()


def note(name):
    global last
    now = time.monotonic()
    took[name] += now - last
    last = now


for _ in range(100):
    time.sleep(0.015)  # @load
    note("load")
    torch.mm(matrix, matrix, out=out)
    time.sleep(0.002)  # @hidden
    note("hidden")
    out[0, 0].item()  # @item
    note("item")
    sum(range(300_000))  # @log
    note("log")

idle = {"load": took["load"], "log": took["log"], "hidden": 0, "item": 0}
waiting = {"item": took["item"], "log": 0}
print(json.dumps({"elapsed_s": last - began, "gpu_idle_s": idle, "gpu_wait_s": waiting}))
