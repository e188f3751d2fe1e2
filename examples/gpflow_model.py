"""Stops a sparse Gaussian process in the middle of its training, resumes it, and freezes it."""

import tempfile
from pathlib import Path
from typing import Any

import gpflow
import numpy as np
import tensorflow_probability as tfp
import tf_keras

import firkin

X = np.linspace(0, 3, 40)[:, None]
Y = np.sin(2 * X)


def train(model: Any, optimizer: Any) -> None:
    for _ in range(3):
        optimizer.minimize(lambda: model.training_loss((X, Y)), model.trainable_variables)


model = gpflow.models.SVGP(gpflow.kernels.Matern52(), gpflow.likelihoods.Gaussian(), X[::8])
model.kernel.lengthscales.prior = tfp.distributions.Gamma(np.float64(2), np.float64(3))
run = model, tf_keras.optimizers.Adam(0.05)
train(*run)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "run.firkin"
    firkin.dump(run, path, sample=X)
    print("needs trust:", firkin.audit(path).needs)
    print("predictions:", firkin.verify(path).status)
    resumed = firkin.load(path)

train(*run)
train(*resumed)
expected, actual = firkin.values(run), firkin.values(resumed)
print("resumed exactly:", all(np.array_equal(actual[path], expected[path]) for path in expected))

frozen = firkin.freeze(model)
print("variables when frozen:", len(frozen.variables))
print("frozen alike:", np.array_equal(frozen.predict_y(X), model.predict_y(X)))
