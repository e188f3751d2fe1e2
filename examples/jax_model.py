"""Stops training a flax model, and carries on from the file exactly as if it had not stopped."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import optax
from flax import nnx

import firkin

X = np.random.default_rng(0).normal(size=(16, 3)).astype("float32")


@nnx.jit  # type: ignore[untyped-decorator]
def step(model: Any, optimizer: Any) -> Any:
    loss, grads = nnx.value_and_grad(lambda net: ((net(X) - X) ** 2).mean())(model)
    optimizer.update(model, grads)
    return loss


rngs = nnx.Rngs(0)
model = nnx.Sequential(nnx.Linear(3, 3, rngs=rngs), nnx.Dropout(0.5, rngs=rngs), nnx.relu)
optimizer = nnx.Optimizer(model, optax.adam(0.01), wrt=nnx.Param)
step(model, optimizer)

with tempfile.TemporaryDirectory() as folder:
    # Stock layers need no trust.
    path = Path(folder, "model.firkin")
    firkin.dump(model, path, sample=X)
    assert firkin.verify(path).status == "identical"

    # An optimizer holds functions, which are code. This file is our own, so we trust all of it.
    firkin.dump((model, optimizer), path)
    resumed = firkin.load(path, trust=firkin.audit(path).needs)

for _ in range(3):
    assert step(*resumed) == step(model, optimizer)
print("training carried on with the same losses")
