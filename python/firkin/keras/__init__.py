"""Checkpoints for Keras's `fit`. Importing this imports Keras.

model.fit(X, y, epochs=50, callbacks=[firkin.keras.Checkpoint("run/{epoch:02d}.firkin")])
"""

from firkin.keras._callback import Checkpoint

__all__ = ["Checkpoint"]
