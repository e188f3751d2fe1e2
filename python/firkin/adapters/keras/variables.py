"""Variables."""

from typing import Any

import keras
import numpy as np
from keras.src.backend import Variable

from firkin._errors import UnsavableError
from firkin._names import Name
from firkin._notes import Note
from firkin.adapters import Kept, WeakAdapter
from firkin.adapters.keras import backends, classes
from firkin.adapters.keras.tensors import BACKEND, from_numpy, to_numpy

SEED_STATE = "seed_generator_state"
_SETTINGS = {"autocast": True, "aggregation": "none", "synchronization": "auto"}
_SET_LATER = ("regularizer", "constraint", "overwrite_with_gradient")


def take_back(model: Any) -> None:
    """During `fit` JAX holds the values, and the variables have none."""
    if sync := getattr(model, "state_sync", None) or getattr(model, "jax_state_sync", None):
        sync()


def tensor_of(variable: Any) -> Any:
    """What the variable holds, whatever scope is open."""
    if variable._value is None:
        raise UnsavableError(
            f"the variable {variable.path!a} has no value now. During fit() JAX holds the values: "
            "call model.state_sync() first, or use a callback's self.model"
        )
    return variable._value


class VariableAdapter(WeakAdapter[Any]):
    """The value is an array, unless the backend's own variable is saved too and must stay shared.

    That is so with a torch optimizer over `model.parameters()`, or in a `TorchModuleWrapper`.
    """

    name = "keras.variable"
    saved_name = Name("keras", "Variable")

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, Variable) and classes.is_stock(cls)

    def targets(self, value: Any) -> list[object]:
        is_mutable = BACKEND in ("torch", "tensorflow") and value._value is not None
        return [value._value] if is_mutable else []

    def keeping(self, value: Any, kept: list[object]) -> Kept:
        if getattr(keras.config, "is_nnx_enabled", bool)():
            raise UnsavableError("Keras's NNX mode is not supported. Save firkin.values(model)")
        tensor = tensor_of(value)
        own = backends.read_attributes(value)
        fields = {"name": value.name, "path": value.path, "dtype": value._dtype}
        fields |= {
            "trainable": bool(value.trainable),
            "value": tensor if kept else to_numpy(tensor),
        }
        fields |= {
            name: own[f"_{name}"]
            for name, usual in _SETTINGS.items()
            if own.get(f"_{name}", usual) != usual
        }
        # TensorFlow settles this for good when the variable is made, frozen or not.
        is_float = keras.backend.is_float_dtype(value._dtype)
        fields["watched"] = bool(tensor.trainable if BACKEND == "tensorflow" else is_float)
        note = None
        if own.get("_layout") is not None:
            note = Note("recreated", "it comes back laid out by the distribution that is set then")
        users = {name: it for name, it in own.items() if not classes.is_of_keras(type(value), name)}
        later = {name: it for name in _SET_LATER if (it := getattr(value, name, None))}
        return Kept(fields, (users, later) if users or later else None, note)

    def make(self, cls: Any, /, *, path: str, value: Any, watched: bool, **settings: Any) -> Any:
        trainable = settings.pop("trainable")
        if isinstance(value, np.ndarray):
            if settings["name"] == SEED_STATE:  # Each backend has its own dtype.
                value = value.astype(_seed_dtype())
                settings["dtype"] = value.dtype.name
            saved, value = value.dtype, from_numpy(value)
            if BACKEND == "jax" and value.dtype != saved:
                settings["dtype"] = value.dtype.name
        at_first = watched if BACKEND == "tensorflow" else trainable
        if BACKEND == "torch" and type(value).__name__ == "Parameter":
            at_first = value.requires_grad
        known = classes.own_parameters(Variable)
        settings = {name: given for name, given in settings.items() if name in known}
        made = Variable(value, shape=tuple(value.shape), trainable=at_first, **settings)
        # Not through the properties, which would change the backend's variable.
        for name, given in (("path", path), ("trainable", trainable)):
            vars(made)[f"_{name}" if f"_{name}" in vars(made) else name] = given
        return made

    def fill(self, value: Any, state: Any) -> None:
        users, later = state
        backends.write_attributes(value, users)
        for name in later.keys() & _SET_LATER:
            setattr(value, name, later[name])


def _seed_dtype() -> str:
    random = keras.src.backend.random
    chooser = getattr(random, "seed_dtype", getattr(keras.src.backend, "random_seed_dtype", None))
    return str(chooser()) if chooser else "uint32"
