"""Runs one short workload for each line of input, and prints how long it took."""

import os
import sys
import time

import torch
import torchvision
from transformers import LlamaConfig, LlamaForCausalLM

with torch.device("cuda"):
    small = torch.ones(16)
    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
    encoder, sentences = torch.nn.TransformerEncoder(layer, 6), torch.rand(32, 128, 512)
    resnet, pictures = torchvision.models.resnet50(), torch.rand(128, 3, 224, 224)
    shape = LlamaConfig(
        hidden_size=1024, intermediate_size=2816, num_hidden_layers=12, num_attention_heads=16
    )
    llama, prompt = LlamaForCausalLM(shape).bfloat16().eval(), torch.randint(0, 32000, (1, 32))
optimizers = {model: torch.optim.AdamW(model.parameters()) for model in (encoder, resnet)}


def train(model, batch, steps):
    for _ in range(steps):
        optimizers[model].zero_grad()
        model(batch).square().mean().backward()
        optimizers[model].step()


def launch():
    for _ in range(10_000):
        small.add_(1)


WORK = {
    "launch": launch,
    "encoder": lambda: train(encoder, sentences, 6),
    "resnet": lambda: train(resnet, pictures, 2),
    "generate": lambda: llama.generate(prompt, min_new_tokens=8, max_new_tokens=8, pad_token_id=0),
}
for work in [*WORK.values()] * 2:
    work()
torch.cuda.synchronize()
os.sched_setaffinity(0, {2})  # Every contestant's main thread takes its turn on the same core.
print("TOOK 0", flush=True)
for name in sys.stdin:
    began = time.perf_counter()
    WORK[name.strip()]()
    torch.cuda.synchronize()
    print("TOOK", time.perf_counter() - began, flush=True)
