"""Operators, distributions, bijectors and kernels are made again from their `parameters`.

The user's own subclasses are not: their constructors may make variables, or draw random numbers.
They keep their attributes, as any module does.
"""

import contextlib
import functools
import inspect
from collections.abc import Container
from typing import Any

import numpy as np
import tensorflow as tf

from firkin._names import is_installed_name
from firkin.adapters import Adapter
from firkin.adapters._runtime import assigned_by
from firkin.adapters.tensorflow.tensors import array_of, eagerly
from firkin.adapters.tensorflow.tracking import Annotated, own_attributes

_PLAIN_DEFAULTS = (type(None), bool, int, float, str, tuple, tf.DType)


class ParametersAdapter(Annotated):
    """Args:
    homes: The package of each base's stock subclasses.
    otherwise: Saves an object that its parameters would not give back.
    unless: Modules to pass over.
    """

    def __init__(
        self,
        name: str,
        homes: dict[type, str],
        otherwise: Adapter[Any],
        unless: Container[str] = (),
    ) -> None:
        self.name = name
        self._homes = homes
        self._otherwise = otherwise
        self._unless = unless

    def accepts(self, cls: type) -> bool:
        module = str(cls.__module__)
        return (
            any(issubclass(cls, base) and module.startswith(at) for base, at in self._homes.items())
            and module.rpartition(".")[2] not in self._unless
            and is_installed_name(cls)
        )

    def given_to(self, value: Any) -> dict[str, Any]:
        return dict(value.parameters)

    def for_value(self, value: Any) -> Adapter[Any]:
        try:
            _signature(value.__class__).bind(value, **self.given_to(value))
        except TypeError:
            return self._otherwise
        return self._otherwise if self._is_stale(value) else self

    def _is_stale(self, value: Any) -> bool:
        """A few constructors read a variable or a list once, and it may have changed since."""
        given = list(self.given_to(value).values())
        if not any(map(_can_change, given)) or any(map(_is_own_code, given)):
            return False
        try:
            return _differ(value, self.make(type(value), self._parameters(value)))
        except (TypeError, ValueError, tf.errors.OpError):
            return True

    def derived(self, cls: type) -> frozenset[str]:
        return assigned_by(cls).union(["_parameters", "_parameters_sanitized"])

    def fields(self, value: Any) -> dict[str, object]:
        return {"parameters": self._parameters(value)}

    def _parameters(self, value: Any) -> dict[str, Any]:
        declared = _signature(value.__class__).parameters
        return {
            name: _in_use(value, name, given)
            for name, given in self.given_to(value).items()
            # A default such as a private function or a sentinel is the installed library's.
            if isinstance(given, _PLAIN_DEFAULTS)
            or name not in declared
            or given is not declared[name].default
        }

    def make(self, cls: Any, /, parameters: dict[str, Any]) -> Any:
        with eagerly():
            return cls(**parameters)


@functools.lru_cache(maxsize=512)
def _signature(cls: Any) -> inspect.Signature:
    return inspect.signature(cls.__init__)


def _in_use(value: object, name: str, given: object) -> object:
    """`parameters` has the caller's own array or list, which may have changed since it was read."""
    if not isinstance(given, np.ndarray | list):
        return given
    with eagerly():
        held = getattr(value, name, None)
        if held is None:
            held = vars(value).get(f"_{name}")
        if not isinstance(held, tf.Tensor):
            return given
        with contextlib.suppress(TypeError, ValueError):
            now, then = np.asarray(given, held.dtype.as_numpy_dtype), array_of(held)
            if now.shape == then.shape and now.tobytes() == then.tobytes():
                return given
    return held


def _can_change(given: Any) -> bool:
    if isinstance(given, tuple):
        return any(map(_can_change, given))
    is_deferred = isinstance(given, tf.Module) and tf.is_tensor(given)
    return is_deferred or isinstance(given, list | dict | np.ndarray | tf.Variable)


def _is_own_code(given: Any) -> bool:
    """A constructor may call it, which a save must not."""
    if isinstance(given, list | tuple | dict):
        return any(map(_is_own_code, given.values() if isinstance(given, dict) else given))
    return callable(given) and not is_installed_name(
        type(given) if isinstance(given, tf.Module) else given
    )


def _differ(old: Any, new: Any, depth: int = 8) -> bool:
    """Whether a value that both have is not the same. Caches fill later, so may be in only one."""
    if old is new or not depth:
        return False
    if all(isinstance(each, tf.Tensor | np.ndarray) for each in (old, new)):
        old, new = (array_of(it) if isinstance(it, tf.Tensor) else it for it in (old, new))
        return old.shape != new.shape or (
            not old.dtype.hasobject and old.tobytes() != new.tobytes()
        )
    if all(isinstance(each, list | tuple) for each in (old, new)):
        return len(old) != len(new) or any(
            map(functools.partial(_differ, depth=depth - 1), old, new)
        )
    if all(isinstance(each, dict) for each in (old, new)):
        return any(_differ(old[key], new[key], depth - 1) for key in old.keys() & new.keys())
    if all(isinstance(each, tf.Module) for each in (old, new)):
        had, has = (own_attributes(each, ("_parameters",)) for each in (old, new))
        return type(old) is not type(new) or _differ(had, has, depth)
    return False
