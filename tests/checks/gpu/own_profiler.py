"""Starts torch.profiler after CUDA, and prints how many GPU events it got."""

import json

import torch

matrix = torch.rand(1024, 1024, device="cuda")
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
    (matrix @ matrix).sum().item()
on_gpu = [e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA]
print(json.dumps({"events": len(on_gpu)}))
