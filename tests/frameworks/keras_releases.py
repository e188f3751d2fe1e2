"""Writes keras_files/VERSION-BACKEND.firkin with the Keras that is installed.

    pip install --no-deps --target /tmp/old keras==3.3.3
    KERAS_BACKEND=torch PYTHONPATH=/tmp/old python tests/frameworks/keras_releases.py

The files are kept as they were written, with the answers that their release gave.
"""

import sys
from pathlib import Path

import keras
import numpy as np
from keras import layers, ops

import firkin

FOLDER = Path(__file__).with_name("keras_files")
ROWS = np.linspace(-1, 1, 48, dtype="float32").reshape(4, 4, 3)
TARGETS = ROWS[:, 0, :1]


def build():
    keras.utils.set_random_seed(0)
    normal = layers.Normalization()
    normal.adapt(ROWS * 2 + 1)
    encoder = keras.Sequential([layers.Conv1D(2, 2, padding="same"), layers.BatchNormalization()])
    x = keras.Input((4, 3))
    hidden = encoder(normal(x)) + encoder(x[:, :, :3] * 2)
    hidden = layers.LayerNormalization()(layers.MultiHeadAttention(1, 2)(hidden, hidden) + hidden)
    hidden = layers.Bidirectional(layers.GRU(2))(layers.Dropout(0.0)(ops.tanh(hidden)))
    model = keras.Model(x, layers.Dense(1, "gelu", kernel_regularizer="l2")(hidden))
    model.compile(keras.optimizers.Adam(0.01), "mse", metrics=["mae"], run_eagerly=True)
    return model


if __name__ == "__main__":
    model = build()
    model.fit(ROWS, TARGETS, epochs=2, verbose=0)
    after = firkin.clone(model)
    after.train_on_batch(ROWS, TARGETS)
    folder = Path(sys.argv[1]) if sys.argv[1:] else FOLDER
    firkin.dump(
        {"model": model, "after_a_step": ops.convert_to_numpy(after(ROWS))},
        folder / f"{keras.__version__}-{keras.config.backend()}.firkin",
        sample=ROWS,
        sign=False,
    )
