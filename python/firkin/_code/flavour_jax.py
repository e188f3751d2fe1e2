"""Classes that JAX knows as pytree nodes. It keeps that in a registry, not in the class."""

import dataclasses
import gc
import inspect
import sys
import threading
import types
from collections.abc import Callable
from typing import Any

from firkin._code.flavour import Flavour, home_of
from firkin._errors import UnsavableError

_TREE_UTIL = "jax._src.tree_util"
_FUNCTIONS = "__firkin_pytree__"


class Pytree(Flavour):
    name = "pytree"

    def matches(self, cls: type) -> bool:
        entry = _entry_of(cls)
        # flax registers the subclasses of its own classes as they are made.
        return entry is not None and not str(home_of(entry.to_iter)).startswith("flax.")

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        flatten, unflatten = _entry_of(cls)
        if home_of(unflatten) == _TREE_UTIL:
            fields = inspect.getclosurevars(unflatten).nonlocals
            return (fields["data_fields"], fields["meta_fields"]) if fields else "static"
        if home_of(flatten) == _TREE_UTIL:
            with_keys = inspect.getclosurevars(flatten).nonlocals["flatten_with_keys"]
            flatten = None
        else:
            with_keys = _flatten_with_keys(cls)
        # These lead back to the class, so they cannot be in its recipe.
        attributes[_FUNCTIONS] = (flatten, unflatten, with_keys)
        return None

    def set(self, cls: Any, name: str, value: Any) -> bool:
        if name == _FUNCTIONS and _entry_of(cls) is None:
            from jax import tree_util

            flatten, unflatten, with_keys = value
            if with_keys is None:
                tree_util.register_pytree_node(cls, flatten, unflatten)
            else:
                tree_util.register_pytree_with_keys(cls, with_keys, unflatten, flatten)
        return name == _FUNCTIONS

    def complete(self, cls: Any, details: Any) -> None:
        if details is None or _entry_of(cls) is not None:
            return
        from jax import tree_util

        if details == "static":
            tree_util.register_static(cls)
            return
        data, meta = details
        fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        dropped = [field.name for field in fields if field.name not in (*data, *meta)]
        tree_util.register_dataclass(cls, data, meta, dropped)


def _entry_of(cls: type) -> Any:
    registry = getattr(sys.modules.get(_TREE_UTIL), "_registry", {})
    return registry.get(cls) if type(cls).__hash__ is not None else None


def _flatten_with_keys(cls: type) -> object:
    """The registry does not give this function out, so see which one it calls."""
    registry = sys.modules[_TREE_UTIL].default_registry
    native: Any = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    blank = native.__new__(cls)
    plain = _first_call(registry.flatten_one_level, blank)
    keyed = _first_call(registry.flatten_one_level_with_keys, blank)
    if keyed is None or (plain is not None and keyed.is_like(plain)):
        return None
    holders = (it for it in gc.get_referrers(keyed.code) if isinstance(it, types.FunctionType))
    for function in holders:
        if keyed.is_like(_first_call(function, blank)):
            return function
    raise UnsavableError(
        "JAX flattens it with keys by way of something that is not a plain function. Register it "
        "with a function of one argument, or with register_pytree_with_keys_class"
    )


class _Call(BaseException):
    """Stops a Python function before its first line."""

    def __init__(self, frame: types.FrameType) -> None:
        self.code, self._variables = frame.f_code, list(frame.f_locals.values())

    def is_like(self, other: "_Call | None") -> bool:
        return (
            other is not None
            and self.code is other.code
            and list(map(id, self._variables)) == list(map(id, other._variables))
        )


def _first_call(function: Callable[[Any], object], argument: object) -> _Call | None:
    found: list[_Call] = []

    def stop(frame: types.FrameType, event: str, _: object) -> None:
        if event == "call":
            raise _Call(frame)

    def watch() -> None:
        try:
            sys.setprofile(stop)
            function(argument)
        except _Call as call:
            found.append(call)
        except Exception:
            pass
        finally:
            sys.setprofile(None)

    # A thread of its own leaves the caller's profiler alone.
    thread = threading.Thread(target=watch)
    thread.start()
    thread.join()
    return found[0] if found else None
