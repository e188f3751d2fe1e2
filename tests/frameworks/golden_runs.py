"""A training run of each framework, saved halfway, with the answers that it gave then and later.

python tests/frameworks/golden_runs.py NAME     writes tests/golden/runs/NAME.firkin, if it is new
"""

import sys
from pathlib import Path

import numpy as np

import firkin

FOLDER = Path(__file__).parents[1] / "golden" / "runs"
X = np.sin(np.arange(48, dtype="f4") ** 2).reshape(12, 4)
Y = X[:, :1] * X[:, 1:2] + X[:, 2:3]


class Torch:
    def start(self):
        import torch
        from torch import nn

        # A bias's gradient would be mere rounding here, which Adam magnifies and CPUs differ in.
        first = nn.Linear(4, 6, bias=False)
        model = nn.Sequential(first, nn.BatchNorm1d(6), nn.GELU(), nn.Linear(6, 1))
        optimizer = torch.optim.AdamW(model.parameters(), 0.05)
        return model, optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)

    def step(self, run):
        import torch

        model, optimizer, schedule = run
        optimizer.zero_grad()
        (model.train()(torch.tensor(X)) - torch.tensor(Y)).square().mean().backward()
        optimizer.step()
        schedule.step()
        return run

    def answer(self, run):
        import torch

        return run[0].eval()(torch.tensor(X)).detach().numpy()


class Keras:
    def start(self):
        import keras

        layers = keras.layers.Dense(6, "tanh"), keras.layers.BatchNormalization()
        model = keras.Sequential([keras.Input([4]), *layers, keras.layers.Dense(1)])
        model.compile(keras.optimizers.SGD(0.05, momentum=0.9), "mse")
        return model

    def step(self, model):
        model.train_on_batch(X, Y)
        return model

    def answer(self, model):
        return model.predict(X, verbose=0)


class Jax:
    def start(self):
        import jax
        import optax
        from flax import nnx

        weights = jax.numpy.ones((6, 1))
        layer = nnx.Linear(4, 6, rngs=nnx.Rngs(0))
        return layer, weights, optax.adam(0.05).init(weights), jax.random.key(1)

    def step(self, run):
        import jax
        import optax

        layer, weights, state, key = run
        key, drawn = jax.random.split(key)
        noisy = Y + jax.random.normal(drawn, Y.shape)
        slope = jax.grad(lambda w: ((layer(X) @ w - noisy) ** 2).mean())(weights)
        change, state = optax.adam(0.05).update(slope, state)
        return layer, weights + change, state, key

    def answer(self, run):
        return np.asarray(run[0](X) @ run[1])


class Gpflow:
    def start(self):
        import gpflow
        import tensorflow as tf
        import tf_keras

        kernel = gpflow.kernels.Matern32() + gpflow.kernels.Linear()
        model = gpflow.models.GPR((X.astype(float), Y.astype(float)), kernel)
        return model, tf_keras.optimizers.Adam(0.3), tf.random.Generator.from_seed(1)

    def step(self, run):
        model, optimizer, random = run
        optimizer.minimize(model.training_loss, model.trainable_variables)
        model.likelihood.variance.assign(0.5 + random.uniform([], dtype="float64"))
        return run

    def answer(self, run):
        return run[0].predict_f(X.astype(float) / 2)[0].numpy()


RUNS = {"torch": Torch(), "keras": Keras(), "jax": Jax(), "gpflow": Gpflow()}


def assert_goes_on(name):
    saved, kind = firkin.load(FOLDER / f"{name}.firkin"), RUNS[name]
    run, (then, later) = saved["run"], saved["answers"]
    assert np.abs(then - later).max() > 0.01
    np.testing.assert_allclose(kind.answer(run), then, atol=1e-5)
    np.testing.assert_allclose(kind.answer(kind.step(run)), later, atol=1e-4)


def _write(name):
    kind, path = RUNS[name], FOLDER / f"{name}.firkin"
    if path.exists():
        return
    run = kind.step(kind.step(kind.start()))
    halfway = firkin.clone(run)
    answers = kind.answer(run), kind.answer(kind.step(run))
    FOLDER.mkdir(exist_ok=True)
    firkin.dump({"run": halfway, "answers": answers}, path, sample=False, sign=False)


if __name__ == "__main__":
    _write(sys.argv[1])
