"""Optimizers."""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

import keras
from keras.src.backend import Variable

from firkin.adapters.keras import backends, parts
from firkin.adapters.keras.constructed import Constructed, Fields, without_memory

_EXEMPT = "_exclude_from_weight_decay"
_EXEMPT_NAMES = "_exclude_from_weight_decay_pattern"


class OptimizerAdapter(Constructed):
    """Keras knows a variable by its address, so what has such keys is saved as pairs instead."""

    name = "keras.optimizer"
    roots = (keras.Optimizer,)
    bookkeeping = Constructed.bookkeeping.union(
        [_EXEMPT, _EXEMPT_NAMES, f"{_EXEMPT}_cache", "_distribution_strategy"]
    )

    def ways(self, value: Any, base: Any) -> Iterator[Fields]:
        way: Fields = {"variables": tuple(value._trainable_variables)} if value.built else {}
        if keys := getattr(value, _EXEMPT, None):
            way["exempt"] = _variables_with(value, keys)
        if pattern := getattr(value, _EXEMPT_NAMES, None):
            way["exempt_names"] = pattern.pattern
        yield way

    def new(self, cls: Any, base: Any, config: Fields) -> Any:
        return keras.Optimizer.__new__(cls)

    def construct(
        self, made: Any, base: Any, config: Fields, swaps: parts.Swaps, **way: Any
    ) -> None:
        base.__init__(made, **config)
        if way.keys() & {"exempt", "exempt_names"}:
            names = [way["exempt_names"]] if "exempt_names" in way else None
            keras.Optimizer.exclude_from_weight_decay(made, way.get("exempt"), names)
        for variable in way.get("variables", ()):
            if variable in swaps:
                raise ValueError("it has one variable twice")
            swaps.add(variable, variable)

    def build(self, made: Any, base: Any, **way: Any) -> None:
        if "variables" in way:
            with contextlib.nullcontext() if way.get("in_memory") else without_memory():
                base.build(made, list(way["variables"]))
            made.built = True

    def twin(
        self, cls: Any, base: Any, config: Fields, way: Fields, held: Fields
    ) -> tuple[Any, Fields, parts.Swaps]:
        try:
            return super().twin(cls, base, config, way, held)
        except Exception:  # Some give a variable its value at once, which takes memory.
            return super().twin(cls, base, config, way | {"in_memory": True}, held)

    def set_aside(self, value: Any, attributes: Fields) -> Fields:
        known = {value._var_key(each): each for each in value._trainable_variables}
        keyed = {
            name: tuple((known[key], item) for key, item in attributes.pop(name).items())
            for name, table in list(attributes.items())
            if isinstance(table, dict) and table and known.keys() >= table.keys()
        }
        return {"by_variable": keyed} if keyed else {}

    def finish(self, value: Any, extras: Fields) -> None:
        for name, pairs in extras.get("by_variable", {}).items():
            if hasattr(type(value), name):
                raise ValueError(f"{name!a} would hide something of its class")
            table = {value._var_key(each): item for each, item in pairs}
            backends.write_attributes(value, {name: table})


def _variables_with(optimizer: Any, keys: Any) -> tuple[Any, ...]:
    """Until it is built, an optimizer has nothing but the keys of the variables that it exempts."""
    candidates = optimizer._trainable_variables
    if not optimizer.built:
        alive = (each for each in gc.get_objects() if issubclass(type(each), Variable))
        candidates = [each for each in alive if getattr(each, "_value", None) is not None]
        candidates.sort(key=lambda each: each.path)
    return tuple(each for each in candidates if optimizer._var_key(each) in keys)
