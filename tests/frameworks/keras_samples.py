"""Models with the user's own code."""

import threading
from concurrent.futures import ThreadPoolExecutor

import keras
from keras import layers, ops
from keras_support import BACKEND, X, Y


class Gate(keras.Layer):
    """No config describes it, and it is registered nowhere."""

    def __init__(self, squash, **options):
        super().__init__(**options)
        self.squash = squash
        self.lock = threading.Lock()
        self.noise = keras.random.SeedGenerator()
        self.offset = ops.convert_to_tensor([0.5])

    def build(self, shape):
        self.logits = self.add_weight(shape=shape[-1:], initializer="random_normal")
        self.add_weight(shape=(), initializer="ones")

    def call(self, x, training=False):
        if training:
            x = x + keras.random.normal(ops.shape(x), seed=self.noise)
        return x * self.squash(self.logits) * self.weights[1] + self.offset


class Scaled(layers.Dense):
    def __init__(self, factor):
        super().__init__(2, activation=lambda x: x * factor)
        self.factor = factor

    def build(self, shape):
        super().build(shape)
        self.gain = self.add_weight(shape=(), initializer="ones")

    def call(self, x):
        return super().call(x) * self.gain


class Network(keras.Model):
    def __init__(self, width=4):
        super().__init__()
        self.blocks = [layers.Dense(width, "tanh"), layers.Dropout(0.5, seed=3), Gate(ops.sigmoid)]
        self.heads = {"mean": layers.Dense(1)}
        self.finish = layers.Lambda(self.doubled)
        self.notes = {"author": "Ada"}

    def doubled(self, x):
        return 2 * x

    def call(self, x):
        for block in self.blocks:
            x = block(x)
        return self.finish(self.heads["mean"](x))


class Wired(keras.Model):
    def __init__(self):
        x = keras.Input((3,))
        super().__init__(x, layers.Dense(1)(x))
        self.label = "wired"


class Cell(keras.Layer):
    state_size = 2

    def build(self, shape):
        self.kernel = self.add_weight(shape=(shape[-1], 2))

    def call(self, x, states):
        output = ops.tanh(ops.matmul(x, self.kernel) + states[0])
        return output, [output]


class Pinball(keras.Loss):
    def __init__(self, level):
        super().__init__()
        self.level = level

    def call(self, truth, guess):
        error = truth - guess
        return ops.mean(ops.maximum(self.level * error, (self.level - 1) * error), axis=-1)


class Largest(keras.Metric):
    def __init__(self):
        super().__init__(name="largest")
        self.value = self.add_variable((), "zeros")

    def update_state(self, truth, guess, sample_weight=None):
        self.value.assign(ops.maximum(self.value, ops.max(guess)))

    def result(self):
        return ops.copy(self.value.value)


class SignDescent(keras.Optimizer):
    def __init__(self):
        super().__init__(learning_rate=0.01)

    def build(self, variables):
        super().build(variables)
        self.sums = {self._var_key(it): self.add_variable_from_reference(it) for it in variables}

    def update_step(self, gradient, variable, learning_rate):
        total = self.sums[self._var_key(variable)]
        self.assign_add(total, gradient)
        self.assign_sub(variable, learning_rate * ops.sign(total))


class Batches(keras.utils.PyDataset):
    def __init__(self):
        super().__init__()
        self.pool = ThreadPoolExecutor(1)

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return self.pool.submit(lambda: (X[index::2], Y[index::2])).result()


def custom_model():
    model = keras.Sequential([keras.Input((3,)), Scaled(0.5), Network()])
    metrics = [Largest(), lambda truth, guess: ops.abs(truth - guess)]
    model.compile(SignDescent(), Pinball(0.9), metrics=metrics)
    return model


def stock_model():
    x = keras.Input((3,), name="x")
    hidden = layers.BatchNormalization()(layers.Dense(4, "gelu", kernel_regularizer="l2")(x))
    hidden = layers.GaussianNoise(0.1)(layers.Dropout(0.3, seed=1)(hidden))
    model = keras.Model(x, layers.Dense(1)(hidden * 2 + 1))
    rate = keras.optimizers.schedules.ExponentialDecay(0.05, 2, 0.5)
    # Under JAX, Keras itself cannot fit twice with a moving average.
    model.compile(keras.optimizers.AdamW(rate, use_ema=BACKEND != "jax"), "huber", metrics=["mae"])
    return model
