"""PyTorch's operators, backward pass and OpenMP pool go to their lines, and tensors are counted."""

import time

import torch
from _truth import MB, claim, report, rounds, timed

torch.manual_seed(1)
torch.set_num_threads(1)
weights = torch.rand(768, 768, requires_grad=True)
batch = torch.rand(2048, 768)

held = torch.ones(96 * MB, dtype=torch.uint8)  # @held
claim("held", live_bytes=96 * MB, python_alloc_bytes=0)

for _ in rounds(3):
    with timed("forward", "cpu_s"):
        loss = (batch @ weights).tanh().sum()  # @forward
    with timed("backward", "cpu_s"):
        loss.backward()  # @backward
claim("forward", python_s=0)

torch.set_num_threads(2)
with torch.no_grad(), timed("pool", "cpu_s", time.process_time):
    for _ in rounds(2):
        batch @ weights  # @pool
report()
