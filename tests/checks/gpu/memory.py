"""Tensors that stay and pass, and a request that fails, by PyTorch's own counts."""

import contextlib
import json

import torch

weights = torch.empty(1 << 28, device="cuda")  # @weights
activations = torch.empty(1 << 29, device="cuda")  # @activations
at_failure = {"weights": weights.nbytes, "activations": activations.nbytes}
with contextlib.suppress(torch.OutOfMemoryError):
    torch.empty(1 << 40, device="cuda")
del activations
# They fit in the pool that the activations have left.
small = [torch.empty(1 << 20, device="cuda") for _ in range(200)]  # @small

held = {"weights": weights.nbytes, "small": 200 * small[0].nbytes, "activations": 0}
truth = {
    "gpu_live_bytes": {**held, "": torch.cuda.memory_allocated()},
    "gpu_peak_bytes": at_failure,
    "gpu_at_peak_bytes": {"": torch.cuda.max_memory_allocated()},
    "gpu_at_oom_bytes": at_failure,
}
print(json.dumps(truth))
