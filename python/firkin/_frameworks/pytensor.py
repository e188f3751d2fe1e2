"""PyTensor's shared variables, wherever a function or an expression holds them."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pytensor.compile.executor import Function
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import basic
from pytensor.graph.traversal import graph_inputs
from pytensor.link.basic import Container
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.random.utils import RandomStream
from pytensor.tensor.type import TensorType

from firkin._frameworks import Array, Framework, Variable
from firkin.adapters.pytensor import new_constant
from firkin.adapters.pytensor_functions import compile_into, describe


class _Stored(Variable):
    def __init__(self, container: Any) -> None:
        self._container = container

    def read(self) -> Array:
        return np.asarray(self._container.value)

    def check(self, array: Array) -> None:
        if self._container.readonly:
            raise ValueError("it is read-only")

    def write(self, array: Array) -> None:
        # The old array may be borrowed from the caller, so it is left as it is.
        self._container.value = np.array(array)


def _container_of(obj: Any) -> Any:
    if isinstance(obj, SharedVariable):
        return obj.container
    return obj if isinstance(obj, Container) else None


def _constant_of(container: Any) -> Any:
    """None for a random generator, which is not learned and must go on drawing."""
    if container is None or isinstance(container.type, RandomType):
        return None
    value = copy.deepcopy(container.value)
    if type(container.type) is TensorType:
        value = np.array(value)
        value.flags.writeable = False
    return new_constant(container.type.constant_type, container.type, container.name, value)


class PyTensor(Framework):
    def variable(self, obj: Any) -> Variable | None:
        container = _container_of(obj)
        is_dense = container is not None and type(container.type) is TensorType
        return _Stored(container) if is_dense else None

    def parts(self, obj: Any) -> Iterable[tuple[str, object]] | None:
        if (container := _container_of(obj)) is not None:
            return [(".storage", container.storage)]
        if isinstance(obj, Function):
            held = (
                it.variable if it.shared else it.value
                for it in obj.maker.inputs
                if getattr(it, "value", None) is not None
            )
        elif isinstance(obj, basic.Variable):
            held = (it for it in graph_inputs([obj]) if isinstance(it, SharedVariable))
        elif isinstance(obj, RandomStream):
            held = (generator for generator, _ in obj.state_updates)
        else:
            return () if type(obj).__module__.startswith("pytensor.") else None
        return [(f".shared[{position}]", each) for position, each in enumerate(held)]

    def constant(self, obj: Any) -> object:
        constant = _constant_of(obj.container) if isinstance(obj, SharedVariable) else None
        if constant is not None:
            constant.name = obj.name
        return constant

    def freeze(self, obj: Any) -> None:
        """An input may also keep its value in a container that no shared variable has."""
        if not isinstance(obj, Function):
            return
        parts = describe(obj)
        constants = [_constant_of(_container_of(entry["value"])) for entry in parts["inputs"]]
        for entry, constant in zip(parts["inputs"], constants, strict=True):
            entry["value"] = entry["value"] if constant is None else constant
        if any(each is not None for each in constants):
            compile_into(obj, parts)

    def methods(self, model: Any) -> tuple[str, ...] | None:
        return ("__call__",) if isinstance(model, Function) else None

    def call(self, model: Any, method: str, rows: Any) -> Any:
        model.trust_input = False
        rows = copy.deepcopy(rows)
        if isinstance(rows, Mapping):
            return model(**rows)
        several = sum(container.required for container in model.input_storage) > 1
        return model(*rows) if several or type(rows) is tuple else model(rows)


FRAMEWORK = PyTensor()
