"""What the tests of Keras share. They run once for each backend, which KERAS_BACKEND names."""

import os
import sys

import keras
import numpy as np

import firkin
from firkin import adapters
from firkin._recipe import How, Recipe
from support import forged

BACKEND = keras.config.backend()
if BACKEND == "jax":  # Compiling is most of what these tests cost, and the models are tiny.
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
    sys.modules["jax"].config.update("jax_disable_most_optimizations", True)
EAGER = BACKEND != "jax"
X = np.linspace(-1, 1, 24, dtype="float32").reshape(8, 3)
Y = X[:, :1] * 2


def trusted_copy_of(obj):
    data = firkin.dumps(obj)
    return firkin.loads(data, trust=firkin.audit(data).needs)


def small_model(*layers, optimizer="adam", loss="mse", **options):
    """Compiled in the way that costs the backend least."""
    model = keras.Sequential([keras.Input((3,)), *layers, keras.layers.Dense(1)])
    model.compile(optimizer, loss, **{"run_eagerly": EAGER, **options})
    return model


def adapt(layer, rows):
    """Discretization's own `adapt` imports TensorFlow."""
    if isinstance(layer, keras.layers.Normalization):
        layer.adapt(rows)
    else:
        layer.update_state(rows)
        layer.finalize_state()


def bits(structure):
    arrays = map(keras.ops.convert_to_numpy, keras.tree.flatten(structure))
    return [(a.dtype, a.shape, a.tolist() if a.dtype == object else a.tobytes()) for a in arrays]


def state_of(model):
    return bits([model.variables, model.optimizer.variables, model.metrics_variables])


def assert_trains_alike(model, loaded, x=X, y=Y, steps=2):
    assert state_of(loaded) == state_of(model)
    for _ in range(steps):
        assert bits(loaded.train_on_batch(x, y)) == bits(model.train_on_batch(x, y))
    assert state_of(loaded) == state_of(model)


BOOKKEEPING = ("_self_", "_track", "tracker", "_auto_config", "_inbound", "_outbound", "_loss")
BOOKKEEPING += ("_torch_", "backend", "_modules", "_lock")


def description(root):
    """All that the object holds, by the path to it, as something to compare."""
    found, seen, pending = {}, {}, [("", root)]
    while pending:
        path, obj = pending.pop()
        if isinstance(obj, keras.Variable):
            found[path] = obj.path, obj.dtype, obj.trainable, bits(obj)
        elif isinstance(obj, np.ndarray) or keras.ops.is_tensor(obj):
            found[path] = bits(obj)
        elif isinstance(obj, list | tuple | dict):
            items = obj.values() if isinstance(obj, dict) else obj
            pending += [(f"{path}[{index}]", item) for index, item in enumerate(items)]
        elif isinstance(obj, keras.DTypePolicy | keras.InputSpec):
            found[path] = repr(obj)
        elif not type(obj).__module__.startswith("keras."):
            found[path] = obj if isinstance(obj, int | float | str | None) else type(obj)
        else:
            found[path] = type(obj), seen.setdefault(id(obj), path)
            held = {**vars(obj), **vars(obj).get("_modules", {})} if seen[id(obj)] == path else {}
            names = (name for name in sorted(held) if not name.startswith(BOOKKEEPING))
            pending += [(f"{path}.{name}", held[name]) for name in names]
    return found


def altered(obj, *, attributes=(), extras=(), config=(), **fields):
    """Saves as the object does, with some of what is stored changed."""
    saved = adapters.for_saving(type(obj)).for_value(obj)
    state = saved.state(obj)
    fields = saved.fields(obj) | fields
    fields["config"] = fields.get("config", {}) | dict(config)
    state = (state[0] | dict(attributes), state[1] | dict(extras))
    return forged(Recipe(How.ADAPTED, saved.saved_name, saved.name, None, fields, state))
