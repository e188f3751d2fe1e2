"""Tensors and variables, their dtypes and shapes, and what is made of a few tensors."""

import contextlib
from collections.abc import Container
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager.polymorphic_function.polymorphic_function import (
    UnliftedInitializerVariable,
)
from tensorflow.python.framework.ops import EagerTensor
from tensorflow.python.ops.resource_variable_ops import ResourceVariable, _UnreadVariable
from tensorflow.python.util.object_identity import Reference

from firkin._errors import CorruptFileError, UnsavableError
from firkin._names import Name
from firkin.adapters import Adapter, inherits_pickling
from firkin.adapters._runtime import assigned_by
from firkin.adapters.tensorflow.tracking import Annotated

# TensorFlow shares the memory of some small tensors, by a cache that the file must not depend on.
_COPIED_BELOW = 1024
VARIABLE_TYPES = (ResourceVariable, UnliftedInitializerVariable)


def eagerly() -> contextlib.AbstractContextManager[object]:
    """Steps out of a tf.function that is being traced."""
    return contextlib.nullcontext() if tf.executing_eagerly() else tf.init_scope()


def array_of(value: Any) -> "np.ndarray[Any, Any]":
    """The contents of a tensor or variable, not copied. A variable that changes moves."""
    with eagerly():
        if not tf.executing_eagerly():
            raise UnsavableError(
                "eager execution is off, so its value is in a session. Save the arrays that "
                "session.run gives for it"
            )
        tensor = value.read_value() if isinstance(value, tf.Variable) else value
        if tensor.dtype in (tf.resource, tf.variant):
            raise UnsavableError(
                f"a {tensor.dtype.name} tensor only points to something in this process. Leave out "
                "the object that holds it, and make that again after loading"
            )
        array = np.asarray(tensor._numpy(), object if tensor.dtype == tf.string else None)
    return array.copy() if array.nbytes < _COPIED_BELOW else array


def tensor_from(array: Any, dtype: Any) -> Any:
    dtype = tf.as_dtype(dtype)
    if dtype.is_quantized:
        expected = np.dtype(dtype.name.removeprefix("q"))
    else:
        expected = None if dtype in (tf.resource, tf.variant) else np.dtype(dtype.as_numpy_dtype)
    if expected is None or array.dtype != expected:
        raise CorruptFileError(
            f"a {dtype.name} tensor cannot hold {array.dtype}. Get a sound copy."
        )
    if array.dtype.hasobject and not set(map(type, array.flat)) <= {bytes, str}:
        raise CorruptFileError("a string tensor holds other objects. Get a sound copy.")
    with eagerly():
        return tf.constant(array.view(dtype.as_numpy_dtype) if dtype.is_quantized else array, dtype)


class TensorAdapter(Annotated):
    name = "tensorflow.tensor"
    types = (EagerTensor,)
    saved_name = Name("tensorflow", "Tensor")

    def derived(self, cls: type) -> Container[str]:
        return ("_handle_data",)

    def fields(self, value: Any) -> dict[str, object]:
        return {"value": array_of(value), "dtype": value.dtype.name}

    def make(self, cls: Any, /, value: Any, dtype: str) -> Any:
        return tensor_from(value, dtype)


class VariableAdapter(Annotated):
    name = "tensorflow.variable"
    saved_name = Name("tensorflow", "Variable")

    def accepts(self, cls: type) -> bool:
        return cls in (*VARIABLE_TYPES, _UnreadVariable)

    def for_value(self, value: Any) -> Adapter[Any]:
        return self if _ALIAS.original(value) is None else _ALIAS

    def derived(self, cls: type) -> Container[str]:
        noted = ("_keras_initialized", "_variable_read", "_cached_shape_as_list", "_xla_sharding")
        return assigned_by(cls).union(noted)

    def fields(self, value: Any) -> dict[str, object]:
        array = array_of(value)
        return {
            "value": array,
            "dtype": value.dtype.name,
            "name": value.name.removesuffix(":0"),
            "trainable": bool(value.trainable),
            "shape": None if value.shape == array.shape else value.shape,
            "synchronization": value.synchronization.name,
            "aggregation": value.aggregation.name,
        }

    def make(
        self, cls: Any, /, value: Any, dtype: str, name: str, trainable: bool, **options: Any
    ) -> Any:
        # tf.Variable would defer to a strategy, or to a tf.function that is being traced.
        return ResourceVariable(
            tensor_from(value, dtype),
            # The slash keeps a name scope that is open during the load out of the name.
            name=f"{name}/",
            trainable=trainable,
            shape=options["shape"],
            synchronization=tf.VariableSynchronization[options["synchronization"]],
            aggregation=tf.VariableAggregation[options["aggregation"]],
        )

    def late(self, value: Any) -> dict[str, object]:
        return {} if value.constraint is None else {"constraint": value.constraint}

    def set_late(self, value: Any, late: dict[str, Any]) -> None:
        value._constraint = late.get("constraint")


class AliasAdapter(Adapter[Any]):
    """What `assign` returns is a second object over the same variable."""

    name = "tensorflow.alias"
    saved_as = _UnreadVariable

    @staticmethod
    def original(value: Any) -> Any:
        if type(value) is not _UnreadVariable:
            return None
        parent = getattr(value.handle, "_parent_trackable", None)
        return parent and parent()

    def fields(self, value: Any) -> dict[str, object]:
        return {"variable": self.original(value)}

    def make(self, cls: Any, /, variable: Any) -> Any:
        return variable


class DTypeAdapter(Adapter[Any]):
    name = "tensorflow.dtype"
    types = (tf.DType,)
    saved_name = Name("tensorflow", "DType")

    def fields(self, value: Any) -> dict[str, object]:
        return {"name": value.name}

    def make(self, cls: Any, /, name: str) -> Any:
        return tf.as_dtype(name)


class ShapeAdapter(Adapter[Any]):
    name = "tensorflow.shape"
    types = (tf.TensorShape,)
    saved_name = Name("tensorflow", "TensorShape")

    def fields(self, value: Any) -> dict[str, object]:
        return {"dims": None if value.rank is None else tuple(value.as_list())}

    def make(self, cls: Any, /, dims: Any) -> Any:
        return cls(dims)


class SparseAdapter(Adapter[Any]):
    name = "tensorflow.sparse"
    types = (tf.SparseTensor,)
    saved_name = Name("tensorflow", "SparseTensor")

    def fields(self, value: Any) -> dict[str, object]:
        return {"indices": value.indices, "values": value.values, "dense_shape": value.dense_shape}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        with eagerly():
            return cls(**fields)


class SlicesAdapter(SparseAdapter):
    name = "tensorflow.slices"
    types = (tf.IndexedSlices,)
    saved_name = Name("tensorflow", "IndexedSlices")


class RaggedAdapter(Adapter[Any]):
    name = "tensorflow.ragged"
    types = (tf.RaggedTensor,)
    saved_name = Name("tensorflow", "RaggedTensor")

    def fields(self, value: Any) -> dict[str, object]:
        return {
            "values": value.values,
            "row_splits": value.row_splits,
            "row_length": value.uniform_row_length,
        }

    def make(self, cls: Any, /, values: Any, row_splits: Any, row_length: Any) -> Any:
        try:
            with eagerly():
                if row_length is None:
                    return cls.from_row_splits(values, row_splits, validate=True)
                rows = tf.constant(len(row_splits) - 1, row_splits.dtype)
                return cls.from_uniform_row_length(values, row_length, rows, validate=True)
        except (ValueError, tf.errors.InvalidArgumentError) as error:
            raise CorruptFileError("its rows do not fit its values. Get a sound copy.") from error


class GeneratorAdapter(Annotated):
    name = "tensorflow.generator"

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, tf.random.Generator)

    def derived(self, cls: type) -> Container[str]:
        return assigned_by(tf.random.Generator)

    def fields(self, value: Any) -> dict[str, object]:
        return {"state": value.state, "algorithm": int(value.algorithm)}

    def make(self, cls: Any, /, state: Any, algorithm: int) -> Any:
        made = object.__new__(cls)
        with eagerly():
            tf.random.Generator.__init__(made, state=state, alg=algorithm)
        return made


class ReferenceAdapter(Adapter[Any]):
    """`variable.ref()`, which is a key in a dict and so must be whole when it is made."""

    name = "tensorflow.reference"
    types = (Reference,)

    def fields(self, value: Any) -> dict[str, object]:
        return {"target": value.deref()}

    def make(self, cls: Any, /, target: object) -> Any:
        return cls(target)


_ALIAS = AliasAdapter()
ADAPTERS = (
    TensorAdapter(),
    VariableAdapter(),
    _ALIAS,
    DTypeAdapter(),
    ShapeAdapter(),
    SparseAdapter(),
    SlicesAdapter(),
    RaggedAdapter(),
    GeneratorAdapter(),
    ReferenceAdapter(),
)
