"""Tells the native capture how to save what Python's pickling protocols do not cover."""

import copyreg
import enum
import functools
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from firkin import _registry, adapters
from firkin._errors import UnsavableError
from firkin._names import Name, declared_name, name_of

__all__ = ["Name", "Recipe", "UnsavableError", "name_of", "saver_for"]

REGISTERED = "registered"
_PROTOCOL = 4


class How(enum.IntEnum):
    """As in include/firkin/nodes.h."""

    CALL = 1
    VIEW = 2
    METHOD = 3
    ADAPTED = 4


class Recipe(NamedTuple):
    how: How
    callee: object
    via: str | None = None
    args: tuple[object, ...] | None = None
    keywords: dict[str, object] | None = None
    state: object = None


# Returns a Name, a Recipe, what `__reduce_ex__` would, or None to leave it to that method.
Saver = Callable[[Any], object]

_NAMED = (type, types.FunctionType, types.MethodDescriptorType, types.WrapperDescriptorType)
_METHODS = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)


def saver_for(cls: type) -> Saver | None:
    """How to save instances of `cls`, or None if their own `__reduce_ex__` is right."""
    if issubclass(cls, _NAMED):
        return name_of
    registration = _registry.registration_of(cls)
    if registration is not None and (save := registration.save) is not None:
        return lambda obj: Recipe(How.ADAPTED, cls, REGISTERED, keywords={"state": save(obj)})
    saver = _standard_saver(cls)
    if transient := _registry.transient_names(cls):
        return functools.partial(_save_without, transient, saver)
    return saver


def _standard_saver(cls: Any) -> Saver | None:
    if issubclass(cls, _METHODS):
        return _save_method
    adapter = adapters.for_saving(cls)
    if isinstance(adapter, adapters.Reducer):
        return adapter.reduce
    if adapter is not None:
        return functools.partial(_save_adapted, adapter)
    numpy = sys.modules.get("numpy")
    if numpy is not None and cls is numpy.ufunc:
        return name_of
    if (reducer := copyreg.dispatch_table.get(cls)) is not None:
        return reducer
    if issubclass(cls, enum.Enum) and cls.__reduce_ex__.__module__ == "enum":
        # Releases of Python differ, and some go through getattr, which nobody should have to trust.
        return lambda member: Recipe(How.CALL, cls, args=(member._value_,))
    if numpy is not None and issubclass(cls, numpy.ndarray):
        return _save_array_subclass if adapters.inherits_pickling(cls, numpy.ndarray) else None
    return None


def _save_adapted(adapter: adapters.Adapter[Any], obj: object) -> Recipe | None:
    fields = adapter.fields(obj)
    if fields is None:
        return None
    return Recipe(
        How.ADAPTED, adapter.saved_as or type(obj), adapter.name, None, fields, adapter.state(obj)
    )


def _save_method(method: Any) -> Name | Recipe:
    owner = method.__self__
    if owner is None or isinstance(owner, types.ModuleType | type):
        return name_of(method)
    function = getattr(method, "__func__", None)
    holder = name_of(type(owner))
    attribute = method.__name__ if function is None else _attribute_holding(type(owner), function)
    if attribute is None:
        described = declared_name(function)
        raise UnsavableError(
            f"it binds {described.dotted() if described else 'a function'}, which is not a method "
            f"of {holder.dotted()}; use functools.partial instead"
        )
    name = Name(holder.module, f"{holder.qualname}.{attribute}")
    return Recipe(How.METHOD, name, args=(owner,))


def _attribute_holding(cls: type, function: object) -> str | None:
    """A private or decorated method is not kept under its own `__name__`."""
    own_name = getattr(function, "__name__", "")
    for name in (own_name, *(name for base in cls.__mro__ for name in base.__dict__)):
        if getattr(cls, name, None) is function:
            return name
    return None


def _save_array_subclass(array: Any) -> object:
    numpy = sys.modules["numpy"]
    plain = numpy.ndarray.view(array, numpy.ndarray)
    # A copy of a mapped array has no file behind it.
    if type(array) is numpy.memmap:
        return Recipe(How.VIEW, numpy.ndarray, args=(plain,))
    state = dict(getattr(array, "__dict__", {})) or None
    return Recipe(How.VIEW, type(array), args=(plain,), state=state)


def _save_without(transient: frozenset[str], saver: Saver | None, obj: Any) -> object:
    saved = (saver and saver(obj)) or obj.__reduce_ex__(_PROTOCOL)
    if isinstance(saved, Recipe):
        return saved._replace(state=_without(transient, type(obj), saved.state))
    if not isinstance(saved, tuple) or len(saved) < 3:
        return saved
    return (*saved[:2], _without(transient, type(obj), saved[2]), *saved[3:])


def _without(transient: frozenset[str], cls: type, state: object) -> object:
    if isinstance(state, tuple) and len(state) == 2:
        return tuple(_without(transient, cls, part) for part in state)
    if not isinstance(state, dict):
        return state

    def has_default(name: str) -> bool:
        return hasattr(cls, name) and not isinstance(getattr(cls, name), types.MemberDescriptorType)

    return {
        name: None if name in transient else value
        for name, value in state.items()
        if not (name in transient and has_default(name))
    }
