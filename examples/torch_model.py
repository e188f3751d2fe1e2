"""Stops a PyTorch run in the middle, resumes it from a file, and freezes the result."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

import firkin

torch.manual_seed(0)
X = torch.randn(64, 4)
y = X[:, :1] * X[:, 1:2]


def build() -> Any:
    first = nn.utils.parametrizations.weight_norm(nn.Linear(4, 16))  # torch.save refuses this.
    return nn.Sequential(first, nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 1))


def train(net: Any, optimizer: Any, scheduler: Any) -> None:
    for _ in range(10):
        optimizer.zero_grad()
        nn.functional.mse_loss(net(X), y).backward()
        optimizer.step()
        scheduler.step()


net = build()
optimizer = torch.optim.AdamW(net.parameters())
run = net, optimizer, torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.05, total_steps=30)
train(*run)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "run.firkin"
    firkin.dump(run, path, sample=X)
    print("needs trust:", firkin.audit(path).needs)
    print("outputs:", firkin.verify(path).status)
    resumed = firkin.load(path)

train(*run)
train(*resumed)
expected, actual = firkin.values(run), firkin.values(resumed)
print("resumed exactly:", all(np.array_equal(actual[path], expected[path]) for path in expected))

served = firkin.freeze(firkin.assign(build(), firkin.values(net)))
print("served alike:", torch.allclose(served(X), net.eval()(X)))
