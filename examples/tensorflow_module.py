"""Saves a module of your own, with its traced function, optimizer and random state."""

from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras

import firkin


class Line(tf.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.slope = tf.Variable(0.0)
        self.random = tf.random.Generator.from_seed(0)
        self.optimizer = tf_keras.optimizers.SGD(0.1, momentum=0.9)

    @tf.function  # type: ignore[untyped-decorator]
    def step(self) -> Any:
        x = self.random.normal([16])
        self.optimizer.minimize(lambda: tf.reduce_mean((self.slope * x - 3 * x) ** 2), [self.slope])


line = Line()
line.step()
data = firkin.dumps(line)

# Where the class is not defined, trust the digest of its stored source, which `audit` gives.
resumed = firkin.loads(data, trust=[Line])
line.step()
resumed.step()
print("resumed exactly:", np.array_equal(resumed.slope, line.slope))
print("values:", *firkin.values(line))
