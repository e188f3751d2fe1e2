"""The optimizers of Keras 2, which GPflow and TensorFlow Probability still train with."""

import gc
import uuid
from typing import Any

import tensorflow as tf
import tf_keras
from tensorflow.python.trackable.data_structures import wrap_or_unwrap

from firkin._notes import Note
from firkin.adapters import Kept, WeakAdapter, inherits_pickling
from firkin.adapters.tensorflow.tensors import VARIABLE_TYPES
from firkin.adapters.tensorflow.tracking import attributes_to_save, pending_restore, set_tracked
from firkin.adapters.tf_keras_layers import LayerAdapter, NodeAdapter, OperationAdapter

_LEGACY = tf_keras.optimizers.legacy.Optimizer
# These name variables by ids that last for one process. They are stored with the variables instead.
_KEYED_DICTS = ("_index_dict", "_slots")
_KEYED_LIST = "_exclude_from_weight_decay"
_CLIPPING = ("clipnorm", "global_clipnorm", "clipvalue")
_STRATEGY = "_distribution_strategy"

_UNTIED = Note(
    "dropped",
    "it trains variables that are not saved with it, so it cannot go on with those after a load",
    "Save the optimizer and the model in one object, such as a dict.",
)


def _key_of(variable: Any) -> str:
    """Slots whose variable was not saved get a key that no variable has."""
    return getattr(variable, "_unique_id", None) or uuid.uuid4().hex


class OptimizerAdapter(WeakAdapter[Any]):
    name = "tf_keras.optimizer"

    def accepts(self, cls: type) -> bool:
        return any(
            inherits_pickling(cls, base) for base in (tf_keras.optimizers.Optimizer, _LEGACY)
        )

    def targets(self, value: Any) -> list[object]:
        """An optimizer holds no reference to its variables, so they have to be searched for."""
        keys = {key for name in (*_KEYED_DICTS, _KEYED_LIST) for key in vars(value).get(name, ())}
        # An instance refers to its class.
        found = gc.get_referrers(*VARIABLE_TYPES) if keys else []
        return [it for it in found if type(it) in VARIABLE_TYPES and _key_of(it) in keys]

    def keeping(self, value: Any, kept: list[object]) -> Kept:
        variables = {_key_of(variable): variable for variable in kept}
        found = attributes_to_save(value)
        is_tied = all(key in variables for name in _KEYED_DICTS for key in found.get(name, ()))
        for name in found.keys() & _KEYED_DICTS:
            found[name] = tuple((variables.get(key), item) for key, item in found[name].items())
        if _KEYED_LIST in found:
            found[_KEYED_LIST] = tuple(map(variables.get, found[_KEYED_LIST]))
        if (
            found.get(_STRATEGY) is tf.distribute.get_strategy()
            and not tf.distribute.has_strategy()
        ):
            del found[_STRATEGY]
        if isinstance(value, _LEGACY):
            for name in _CLIPPING:
                found.pop(f"_{name}_fn", None)
            found["_deferred_slot_restorations"] = {}
        return Kept({}, (None, found), pending_restore(value) if is_tied else _UNTIED)

    def make(self, cls: Any, /) -> Any:
        return object.__new__(cls)

    def fill(self, value: Any, state: Any) -> None:
        found = dict(state[1])
        wrap = (lambda plain: plain) if isinstance(value, _LEGACY) else wrap_or_unwrap
        for name in found.keys() & _KEYED_DICTS:
            found[name] = wrap({_key_of(variable): item for variable, item in found[name]})
        if _KEYED_LIST in found:
            found[_KEYED_LIST] = wrap(list(map(_key_of, found[_KEYED_LIST])))
        found.setdefault(_STRATEGY, tf.distribute.get_strategy())
        set_tracked(value, found)
        if isinstance(value, _LEGACY):
            for name in _CLIPPING:  # Each property's setter makes the function that clips.
                setattr(value, name, found.get(f"_{name}"))


ADAPTERS = (
    OptimizerAdapter(),
    OperationAdapter(),
    LayerAdapter(),
    NodeAdapter(),
)
