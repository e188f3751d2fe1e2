"""The variables of TensorFlow, TensorFlow Probability, GPflow and Keras 2."""

import contextlib
import functools
import inspect
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.eager.polymorphic_function.polymorphic_function import Function
from tensorflow.python.framework.ops import EagerTensor
from tensorflow.python.ops import stateful_random_ops
from tensorflow.python.trackable.base import Trackable

from firkin._frameworks import Array, Framework, Variable
from firkin._values.contents import attribute_step, contents_of, item_step
from firkin.adapters._runtime import assigned_by
from firkin.adapters.tensorflow.functions import method_target
from firkin.adapters.tensorflow.tensors import array_of, eagerly, tensor_from
from firkin.adapters.tensorflow.tracking import WRAPPERS, is_keras_3, own_attributes, wrapped_by

Parts = Iterable[tuple[str, object]]

_LIBRARIES = ("tensorflow", "tensorflow_probability", "gpflow", "tf_keras")
_TRANSFORMED = "tensorflow_probability.python.util.deferred_tensor", "TransformedVariable"
_PARAMETER = "gpflow.base", "Parameter"
_LAYER = "tf_keras.src.engine.base_layer", "Layer"
_OPTIMIZER = "tf_keras.src.optimizers.optimizer", "Optimizer"
_LEGACY_OPTIMIZER = "tf_keras.src.optimizers.legacy.optimizer_v2", "OptimizerV2"
_POSTERIOR = "gpflow.posteriors", "AbstractPosterior"
_DISTRIBUTION = "tensorflow_probability.python.distributions.distribution", "Distribution"
_GP_MODEL = "gpflow.models.model", "GPModel"
_OWN_SEED = 0x6669726B


def _is(obj: object, name: tuple[str, str]) -> bool:
    """Does not import the library: if it is not loaded, nothing is an instance of its classes."""
    return isinstance(obj, getattr(sys.modules.get(name[0]), name[1], ()))


def _is_stock(cls: type) -> bool:
    return str(cls.__module__).partition(".")[0] in _LIBRARIES


class _Tensor(Variable):
    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def read(self) -> Array:
        return array_of(self._tensor)

    def check(self, array: Array) -> None:
        if array.dtype.hasobject and not set(map(type, array.flat)) <= {bytes, str}:
            raise ValueError("it holds strings, and the value has other objects")

    def write(self, array: Array) -> object:
        return tensor_from(array, self._tensor.dtype)


class _Variable(_Tensor):
    def write(self, array: Array) -> None:
        with eagerly():
            self._tensor.assign(super().write(array))


class TensorFlow(Framework):
    def variable(self, obj: Any) -> Variable | None:
        if isinstance(obj, tf.random.Generator):
            return _Variable(obj.state)
        if isinstance(obj, tf.Variable):
            return _Variable(obj)
        is_value = isinstance(obj, EagerTensor) and obj.dtype not in (tf.resource, tf.variant)
        return _Tensor(obj) if is_value else None

    def parts(self, obj: Any) -> Parts | None:
        if is_keras_3(type(obj)):
            return None
        if type(obj) in WRAPPERS:
            return contents_of(wrapped_by(obj), learned=False).parts.items()
        if isinstance(obj, Function):
            target = method_target(obj)
            if target is not None:
                return [(".__self__", target.target)]
            return [(".python_function", obj.python_function)]
        if isinstance(obj, tf.SparseTensor | tf.IndexedSlices | tf.RaggedTensor):
            return None
        if _is(obj, _LAYER):
            return _numbered(".variables", obj.variables)
        if _is(obj, _LEGACY_OPTIMIZER):
            return [
                *_numbered(".weights", obj.weights),
                *_leading_to_variables("._hyper", obj._hyper),
            ]
        if isinstance(obj, Trackable) and not isinstance(obj, tf.data.Dataset | tf.data.Iterator):
            return [*_named_parts(obj), *_attribute_parts(obj)]
        return _attribute_parts(obj) if not _is_stock(type(obj)) else ()

    def replaced(self, obj: Any, changes: Mapping[str, object]) -> object:
        if type(obj) in WRAPPERS and isinstance(obj, tuple):
            items: Any = contents_of(wrapped_by(obj), learned=False).rebuild(changes)
            return type(obj)(items)
        return None

    def adopt(self, obj: Any, values: Mapping[str, Array]) -> Callable[[], None] | None:
        if (_is(obj, _OPTIMIZER) and not vars(obj).get("_built")) or (
            _is(obj, _LEGACY_OPTIMIZER) and not obj.weights
        ):
            raise ValueError(
                "it has no slots yet, and does not know which variables they are for. First call "
                "its build(variables), or let it take a step"
            )
        return None

    def constant(self, obj: Any) -> object:
        if not (isinstance(obj, tf.Variable) or _is(obj, _TRANSFORMED)):
            return None
        with eagerly():
            # A copy, as a tape that is recording would otherwise lead from it to the variable.
            return tensor_from(array_of(tf.convert_to_tensor(obj)), obj.dtype)

    def methods(self, model: Any) -> tuple[str, ...] | None:
        if _is(model, _GP_MODEL):
            return "predict_f", "predict_y"
        if _is(model, _POSTERIOR):
            return ("predict_f",)
        if isinstance(model, tf.Module | Function) and callable(model):
            return ("__call__",)
        return None

    def call(self, model: Any, method: str, rows: Any) -> Any:
        function = getattr(model, method)
        if isinstance(rows, dict):
            inputs: Any = {name: _input(model, each) for name, each in rows.items()}
        elif isinstance(rows, tuple | list) and all(isinstance(each, np.ndarray) for each in rows):
            inputs = type(rows)(_input(model, each) for each in rows)
        else:
            inputs = _input(model, rows)
        if _is(model, _LAYER):
            outputs = function(inputs)
        elif isinstance(inputs, dict) and _takes(function, **inputs):
            outputs = function(**inputs)
        elif isinstance(inputs, tuple | list) and _takes(function, *inputs):
            outputs = function(*inputs)
        else:
            outputs = function(inputs)
        return [_output(each) for each in tf.nest.flatten(outputs) if each is not None]

    @contextlib.contextmanager
    def steady(self) -> Iterator[None]:
        """A random operation keeps its place in its stream by its seeds, so others are used."""
        state = context.context()
        seeds = state._seed, getattr(state, "_rng", None)
        generator = stateful_random_ops.global_generator
        state._seed, state._rng = _OWN_SEED, random.Random()
        stateful_random_ops.global_generator = None
        try:
            with eagerly():
                yield
        finally:
            state._seed, state._rng = seeds
            stateful_random_ops.global_generator = generator


def _input(model: Any, rows: Any) -> Any:
    """Floats take the precision of the model's variables, as TensorFlow converts none itself."""
    array = np.asarray(rows)
    if isinstance(model, Function) and model.input_signature:
        return array
    if array.dtype.kind == "f" and isinstance(model, tf.Module):
        dtypes = {each.dtype for each in model.variables if each.dtype.is_floating}
        if len(dtypes) == 1:
            array = array.astype(dtypes.pop().as_numpy_dtype)
    return tf.constant(array)


def _takes(function: Any, /, *args: Any, **keywords: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **keywords)
    except (TypeError, ValueError):
        return False
    return True


def _output(value: Any) -> Array:
    if isinstance(value, tf.RaggedTensor | tf.SparseTensor):
        value = value.flat_values if isinstance(value, tf.RaggedTensor) else value.values
    elif _is(value, _DISTRIBUTION):
        value = value.mean()
    return np.array(tf.convert_to_tensor(value))


def _numbered(step: str, items: Iterable[object]) -> Parts:
    return [(f"{step}[{index}]", item) for index, item in enumerate(items)]


def _named_parts(obj: Any) -> Iterator[tuple[str, object]]:
    """Public names for what is also among the private attributes. The first path is used."""
    if _is(obj, _PARAMETER):
        names: Iterable[str] = ("unconstrained_variable", "transform")
    elif _is(obj, _TRANSFORMED):
        names = ("pretransformed_input", "bijector")
    elif _is(obj, _OPTIMIZER):
        names = (
            ("iterations", "learning_rate") if "_learning_rate" in vars(obj) else ("iterations",)
        )
    else:
        names = ()
    for name in names:
        yield f".{name}", getattr(obj, name)
    if _is_stock(type(obj)) and vars(obj).get("_parameters") is not None:
        for name, given in obj.parameters.items():
            yield from _leading_to_variables(f".{name}", given)


def _attribute_parts(obj: Any) -> Iterator[tuple[str, object]]:
    """The tensors that a library's code gave it are data or settings, and not learned."""
    stock = _stock_attributes(type(obj))  # type: ignore[arg-type]
    for name, item in own_attributes(obj, ("_parameters", "_saver", "_kwargs")).items():
        if name in stock and not (name == "cache" and _is(obj, _POSTERIOR)):
            yield from _leading_to_variables(attribute_step(name), item)
        else:
            yield attribute_step(name), item


@functools.lru_cache(maxsize=512)
def _stock_attributes(cls: type) -> frozenset[str]:
    return frozenset(name for base in filter(_is_stock, cls.__mro__) for name in assigned_by(base))


def _leading_to_variables(step: str, item: Any) -> Iterator[tuple[str, object]]:
    if isinstance(item, list | tuple):
        for index, each in enumerate(item):
            yield from _leading_to_variables(f"{step}[{index}]", each)
    elif isinstance(item, dict):
        for key, each in item.items():
            yield from _leading_to_variables(step + item_step(key), each)
    elif not isinstance(item, tf.Tensor | np.ndarray | np.generic):
        yield step, item


FRAMEWORK = TensorFlow()
