"""Trains a small transformer, and prints how long the steps took once it was warm."""

import json
import time

import torch

layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.rand(32, 128, 512, device="cuda")


def train(steps):
    began = time.monotonic()
    for _ in range(steps):
        optimizer.zero_grad()
        loss = model(batch).square().mean()  # @forward
        loss.backward()  # @backward
        optimizer.step()
    torch.cuda.synchronize()
    return time.monotonic() - began


train(20)
print(json.dumps({"elapsed_s": train(200)}))
