"""A Keras model's values are its variables, and what its preprocessing layers have adapted to."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras
import numpy as np
from keras.layers import TorchModuleWrapper
from keras.src.backend import Variable as KerasVariable

from firkin import adapters
from firkin._frameworks import Array, Framework, Variable, ask
from firkin._frameworks.keras_adapted import adapted_in
from firkin._values.contents import attribute_step
from firkin.adapters.keras import backends, classes, lookups, parts, tensors, variables
from firkin.adapters.keras.constructed import Constructed, undisturbed
from firkin.adapters.keras.layers import LayerAdapter

# A model that was just built has none of their state, so it could not be assigned.
_OF_TRAINING = (keras.Optimizer, keras.Metric, keras.Loss, keras.callbacks.Callback)


class _Weight(Variable):
    def __init__(self, variable: Any) -> None:
        self._variable = variable
        self._is_seed = variable.name == variables.SEED_STATE

    def read(self) -> Array:
        array = tensors.to_numpy(variables.tensor_of(self._variable))
        return array.astype(np.uint32) if self._is_seed else array  # Backends differ in this.

    def write(self, array: Array) -> None:
        array = array.astype(self._variable.dtype) if self._is_seed else array
        # `assign` would round to the dtype of any scope that is open.
        self._variable._direct_assign(tensors.from_numpy(array))


class _Statistic(_Weight):
    """A Normalization layer computes with tensors that it derives from its variables."""

    def __init__(self, variable: Any, layer: Any) -> None:
        super().__init__(variable)
        self._layer = layer

    def write(self, array: Array) -> None:
        super().write(array)
        self._layer.finalize_state()


def _public(obj: Any, name: str) -> str:
    """Keras moves attributes behind properties from one release to the next."""
    bare = name.lstrip("_")
    is_renamed = bare != name and classes.is_of_keras(type(obj), name) and bare not in vars(obj)
    return attribute_step(bare if is_renamed and bare != "layers" else name)


def _held_by(obj: Any) -> Iterator[tuple[str, object]]:
    cls = type(obj)
    adapter = adapters.for_saving(cls)
    is_bookkeeping = (
        adapter if isinstance(adapter, Constructed) else LayerAdapter()
    ).is_bookkeeping
    is_layer = isinstance(obj, keras.Layer)
    if is_layer and isinstance(obj, keras.Sequential | keras.Function):
        yield ".layers", tuple(obj.layers)
    for name, held in backends.read_attributes(obj).items():
        if is_bookkeeping(obj, name, held) or (is_layer and isinstance(held, _OF_TRAINING)):
            continue
        # Keras's own arrays are settings, or are derived from the variables.
        is_ours = classes.is_of_keras(cls, name) and not classes.is_of_the_user(cls, name)
        inside = backends.contents(held)
        if is_ours and not any(isinstance(it, parts.PARTS) or callable(it) for it in inside):
            continue
        is_statistic = isinstance(obj, keras.layers.Normalization) and isinstance(
            held, KerasVariable
        )
        yield _public(obj, name), _Statistic(held, obj) if is_statistic else held


class Keras(Framework):
    def variable(self, obj: Any) -> Variable | None:
        return _Weight(obj) if isinstance(obj, KerasVariable) else None

    def parts(self, obj: Any) -> list[tuple[str, object]] | None:
        if isinstance(obj, keras.KerasTensor | keras.callbacks.History):
            return []
        if not isinstance(obj, parts.PARTS):
            return None
        if isinstance(obj, keras.Model):
            variables.take_back(obj)
        found = list(_held_by(obj))
        named = {id(each) for _, held in found for each in backends.contents(held)}
        named |= {id(held._variable) for _, held in found if isinstance(held, _Statistic)}
        # What `add_weight` made need not be in any attribute.
        stores = parts.stores_of(obj).values()
        tracked = (each for store in stores for each in store if id(each) not in named)
        others = [each for each in tracked if not isinstance(each, _OF_TRAINING)]
        found += [(f"<tracked {position}>", each) for position, each in enumerate(others)]
        return found + [(step, it) for step, (it, learned) in adapted_in(obj).items() if learned]

    def adopt(self, obj: Any, values: Mapping[str, Array]) -> Callable[[], None] | None:
        if not isinstance(obj, keras.Layer):
            return None
        waiting = {step: it for step, (it, learned) in adapted_in(obj).items() if not learned}
        if not waiting:
            if not obj.built:
                raise ValueError("it is not built. Call it on a batch, or give it an Input, first")
            return None
        if waiting.keys() != values.keys():
            raise ValueError(f"it is not adapted, and takes exactly {' and '.join(waiting)}")
        for step, array in values.items():
            if step != ".vocabulary" and (array.ndim != 1 or array.dtype.kind != "f"):
                raise ValueError(f"its {step[1:]} are a list of floats")
            waiting[step].check(array)

        def create() -> None:
            for step, array in values.items():
                waiting[step].write(array)

        return create

    def freeze(self, obj: Any) -> None:
        if isinstance(obj, keras.Layer):
            vars(obj)["_trainable"] = False
            for variable in obj._trainable_variables:
                self.freeze(variable)
            vars(obj).pop("_compiled_trainable_state", None)
        elif isinstance(obj, KerasVariable):
            obj.trainable = False
            if tensors.BACKEND == "tensorflow":
                obj._value._trainable = False  # Or a tape would still watch it.

    def methods(self, model: Any) -> tuple[str, ...] | None:
        if not isinstance(model, keras.Layer):
            return None
        wrappers = (it for it in model._flatten_layers() if isinstance(it, TorchModuleWrapper))
        return ("__call__",) if all(_may_be_called(it.module) for it in wrappers) else ()

    def call(self, model: Any, method: str, rows: Any) -> Any:
        """Not `predict`, which a file could make compile, and whose rounding depends on that."""
        if not isinstance(rows, dict) and isinstance(model, keras.Function | keras.Sequential):
            rows = _as_inputs_of(model, rows)
        outputs = model(keras.tree.map_structure(_as_input, rows), training=False)
        return keras.tree.map_structure(_as_output, outputs)

    def steady(self) -> contextlib.AbstractContextManager[object]:
        return undisturbed()


def _may_be_called(module: object) -> bool:
    """A file may not choose the rows for some of torch's modules."""
    return bool(ask(module, lambda framework: framework.methods(module)))


def _as_inputs_of(model: Any, rows: Any) -> Any:
    """A list is the model's inputs if it holds arrays, and else is one input's rows."""
    if isinstance(rows, list | tuple) and not all(isinstance(it, np.ndarray) for it in rows):
        return np.array(rows)
    return list(rows) if isinstance(rows, tuple) else rows


def _as_input(rows: Any) -> Any:
    if not hasattr(rows, "__array__"):
        return rows
    array = np.asarray(rows)
    if array.dtype.kind in "OSU":
        return lookups.as_text_tensor(array)
    return keras.ops.convert_to_tensor(array)


def _as_output(tensor: Any) -> Any:
    if tensors.is_constant(tensor) or hasattr(tensor, "requires_grad"):
        return tensors.to_numpy(tensor)
    return tensor if tensor is None else keras.ops.convert_to_numpy(tensor)


FRAMEWORK = Keras()
