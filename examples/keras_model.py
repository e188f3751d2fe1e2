"""Saves a Keras model in the middle of training, and goes on from the file.

KERAS_BACKEND=torch python examples/keras_model.py
"""

import tempfile
from pathlib import Path

import keras
import numpy as np

import firkin


def main() -> None:
    x = np.random.default_rng(0).normal(size=(32, 3)).astype("float32")
    y = x.sum(axis=1)
    layers = [
        keras.layers.Dense(8, "tanh"),
        keras.layers.Dropout(0.2, seed=0),
        keras.layers.Dense(1),
    ]
    model = keras.Sequential([keras.Input((3,)), *layers])
    model.compile("adam", "mse")
    model.fit(x, y, verbose=0)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.firkin"
        firkin.dump(model, path, sample=x)
        print("predictions:", firkin.verify(path).status)
        loaded = firkin.load(path)  # Stock classes need no trust.

    for each in (model, loaded):
        each.fit(x, y, epochs=2, shuffle=False, verbose=0)
    print("resumed exactly:", all(map(np.array_equal, model.get_weights(), loaded.get_weights())))
    print("values:", *firkin.values(loaded))


if __name__ == "__main__":
    main()
