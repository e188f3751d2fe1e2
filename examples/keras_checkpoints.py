"""A Keras run that can be killed at any moment, and ends with the same weights when run again.

python examples/keras_checkpoints.py FOLDER
"""

import sys
from typing import Any

import keras
import numpy as np

import firkin


def main(folder: str) -> Any:
    keras.utils.set_random_seed(0)
    X = np.random.default_rng(0).normal(size=(320, 16)).astype("float32")
    y = np.sin(X[:, :4].sum(1))
    model = keras.Sequential(
        [
            keras.Input((16,)),
            keras.layers.Dense(32, activation="relu"),
            keras.layers.Dropout(0.2),
            keras.layers.Dense(1),
        ]
    )
    model.compile(keras.optimizers.Adam(0.02), "mse")

    checkpoint = firkin.keras.Checkpoint(
        f"{folder}/{{epoch:02d}}-{{val_loss:.3f}}.firkin", keep_last=2, keep_best=1, resume=True
    )
    model.fit(X, y, epochs=6, validation_split=0.2, callbacks=[checkpoint], verbose=2)
    return model


if __name__ == "__main__":
    main(sys.argv[1])
