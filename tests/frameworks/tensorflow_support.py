"""What the tests of TensorFlow, TensorFlow Probability and GPflow share."""

import os
import pathlib
import random

import numpy as np
import tensorflow as tf

import firkin
from support import assert_same

ROOT = pathlib.Path(__file__).parents[2]
X = np.linspace(-1, 1, 12).reshape(6, 2) ** 3
Y = np.sin(3 * X[:, :1])


def plain(result):
    """Tensors as arrays, in plain containers."""
    if isinstance(result, dict):
        return {key: plain(item) for key, item in result.items()}
    if isinstance(result, list | tuple):
        return [plain(item) for item in result]
    return np.array(tf.convert_to_tensor(result)) if tf.is_tensor(result) else result


def assert_equal(actual, expected):
    assert_same(plain(actual), plain(expected))


def reloaded(obj, trusted=False):
    """Loads with no trust unless asked, and must then save to the same bytes."""
    data = firkin.dumps(obj)
    loaded = firkin.loads(data, trust=firkin.audit(data).needs if trusted else ())
    assert type(loaded) is type(obj)
    assert trusted or firkin.dumps(loaded) == data
    return loaded


def some_of(names, count):
    """A seeded sample, or all with FIRKIN_FULL=1."""
    names = sorted(names)
    return names if os.environ.get("FIRKIN_FULL") else sorted(random.Random(0).sample(names, count))


def exported(module, base):
    return {
        name: it
        for name in dir(module)
        if isinstance(it := getattr(module, name), type) and issubclass(it, base)
        if not name.startswith("_")
    }


def nudge(variables, by=0.125):
    for variable in variables:
        if variable.dtype.is_floating:
            variable.assign_add(tf.ones_like(variable) * by)


def listed_in_docs(name):
    return f"`{name}`" in (ROOT / "docs/tensorflow.md").read_text()
