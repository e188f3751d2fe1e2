"""Saves two compiled functions over one shared variable, and carries on training from the file."""

import tempfile
from pathlib import Path

import numpy as np
import pytensor
import pytensor.tensor as pt

import firkin

weights = pytensor.shared(np.zeros(3), "weights")
x = pt.dvector("x")
loss = ((weights - x) ** 2).sum()
descent = {weights: weights - 0.1 * pytensor.grad(loss, weights)}
model = {
    "train": pytensor.function([x], loss, updates=descent),
    "score": pytensor.function([x], loss),
}
model["train"]([1.0, 2.0, 3.0])

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "model.firkin")
    firkin.dump(model, path)
    # Loading compiles, so it needs trust. This file is our own, so we trust all of it.
    resumed = firkin.load(path, trust=firkin.audit(path).needs)

for name in ("train", "train", "score"):
    assert resumed[name]([1.0, 2.0, 3.0]) == model[name]([1.0, 2.0, 3.0])
print("training carried on with the same losses")
