"""The layers of Keras 2, which TensorFlow Probability's flows and GPflow's deep kernels hold.

They keep their attributes, so they need trust. A model's own pickling would write an archive.
"""

import threading
import weakref
from collections import Counter
from typing import Any

import tensorflow as tf
import tf_keras
from tensorflow.python.util.object_identity import ObjectIdentityDictionary
from tensorflow.python.util.tf_export import get_symbol_from_name
from tf_keras.src.engine.node import Node
from tf_keras.src.layers.core.tf_op_layer import SlicingOpLambda, TFOpLambda

from firkin.adapters import Adapter, inherits_pickling
from firkin.adapters.tensorflow.tracking import ModuleAdapter

_PICKLED = (tf_keras.layers.Layer, tf_keras.metrics.Metric)
_REMADE = ("_thread_local", "_metrics_lock", "_checkpoint")
_WRAPPED_BY_NEW = ("update_state", "result")
_TRACED = ("train_function", "train_tf_function", "test_function", "predict_function")
_CACHES = ("_output_mask_cache", "_output_tensor_cache", "_output_shape_cache")
# These go by the addresses of objects, and are stored with the objects instead.
_REFERENCES, _USES = "_obj_reference_counts_dict", "_tensor_usage_count"
_NODE_IDS = ("_keras_inputs_ids_and_indices", "flat_input_ids", "flat_output_ids")


def _id_of(tensor: object) -> str:
    return str(id(tensor))


class LayerAdapter(ModuleAdapter):
    name = "tf_keras.layer"

    def accepts(self, cls: type) -> bool:
        is_archived = cls.__reduce__ is tf_keras.Model.__reduce__
        return is_archived or any(inherits_pickling(cls, base) for base in _PICKLED)

    def make(self, cls: Any, /) -> Any:
        is_metric = issubclass(cls, tf_keras.metrics.Metric)
        return tf_keras.metrics.Metric.__new__(cls) if is_metric else object.__new__(cls)

    def attributes(self, value: Any) -> dict[str, Any]:
        remade = _REMADE + (_WRAPPED_BY_NEW if isinstance(value, tf_keras.metrics.Metric) else ())
        found = {name: it for name, it in super().attributes(value).items() if name not in remade}
        found |= {name: None for name in _TRACED if name in found}
        found |= {name: {} for name in _CACHES if name in found}
        if _REFERENCES in found:
            found[_REFERENCES] = tuple(found[_REFERENCES].items())
        if _USES in found:
            nodes = [node for level in value._nodes_by_depth.values() for node in level]
            held = [value.inputs, value.outputs, [(it.keras_inputs, it.outputs) for it in nodes]]
            tensors = {_id_of(tensor): tensor for tensor in tf.nest.flatten(held)}
            found[_USES] = tuple((tensors[key], count) for key, count in found[_USES].items())
        return found

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        if _REFERENCES in attributes:
            counts = ObjectIdentityDictionary()
            counts.update(attributes[_REFERENCES])
            attributes[_REFERENCES] = counts
        if _USES in attributes:
            attributes[_USES] = Counter({_id_of(it): count for it, count in attributes[_USES]})
        super().restore(value, attributes)
        vars(value).update(_thread_local=threading.local(), _metrics_lock=threading.Lock())
        if isinstance(value, tf_keras.Model):
            value._maybe_initialize_trackable()
            vars(value)["_checkpoint"] = tf.train.Checkpoint(root=weakref.ref(value))


class OperationAdapter(LayerAdapter):
    """What `x * 2` or `tf.exp(x)` adds to a functional model, by its function's API name."""

    name = "tf_keras.operation"

    def accepts(self, cls: type) -> bool:
        return cls in (TFOpLambda, SlicingOpLambda)

    def attributes(self, value: Any) -> dict[str, Any]:
        found = super().attributes(value)
        if value.symbol:
            del found["function"], found["call"], found[_REFERENCES]
        return found

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        if "function" not in attributes:
            function = get_symbol_from_name(attributes["symbol"])
            type(value).__init__(value, function, name=attributes["_name"])
        super().restore(value, attributes)


class NodeAdapter(Adapter[Any]):
    """One call of a layer in a functional model."""

    name = "tf_keras.node"
    types = (Node,)

    def fields(self, value: Any) -> dict[str, object]:
        return {}

    def make(self, cls: Any, /) -> Any:
        return object.__new__(cls)

    def state(self, value: Any) -> object:
        found = {name: item for name, item in vars(value).items() if name not in _NODE_IDS}
        places = [index for _, index in value._keras_inputs_ids_and_indices]
        inputs = tuple((value._flat_arguments[index], index) for index in places)
        return None, found | {"_inputs": inputs, "_outputs": tuple(tf.nest.flatten(value.outputs))}

    def fill(self, value: Any, state: Any) -> None:
        found = dict(state[1])
        inputs = [(_id_of(tensor), index) for tensor, index in found.pop("_inputs")]
        ids = inputs, [key for key, _ in inputs], list(map(_id_of, found.pop("_outputs")))
        vars(value).update(found, **dict(zip(_NODE_IDS, ids, strict=True)))
