"""The parts of classes and annotations that Python cannot pickle, or pickles only by name."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any

from firkin._errors import UnsavableError
from firkin._homes import is_installed
from firkin._names import Name, leads_to


def _property(value: Any) -> object:
    doc = None if value.__doc__ == getattr(value.fget, "__doc__", None) else value.__doc__
    return type(value), (value.fget, value.fset, value.fdel, doc), _own_state(value)


def _method_kind(value: Any) -> object:
    return type(value), (value.__func__,), _own_state(value)


def _own_state(value: object) -> object:
    own = getattr(value, "__dict__", {})
    return {name: each for name, each in own.items() if not name.startswith("__")} or None


def _cached_property(value: Any) -> object:
    return type(value), (value.func,), {"attrname": value.attrname}


def _partial_method(value: Any) -> object:
    maker: Callable[..., object] = type(value)
    return functools.partial(maker, **value.keywords), (value.func, *value.args)


def _by_library_name(save: Callable[[Any], object]) -> Callable[[Any], object]:
    def save_named(value: Any) -> object:
        name = Name(value.__module__, value.__name__)
        return name if is_installed(name.module) and leads_to(name, value) else save(value)

    return save_named


def _type_variable(value: Any) -> object:
    keywords = {
        name: given
        for name in ("bound", "covariant", "contravariant")
        if (given := getattr(value, f"__{name}__", None)) not in (None, False, types.NoneType)
    }
    arguments = (value.__name__, *getattr(value, "__constraints__", ()))
    maker: Callable[..., object] = type(value)
    return functools.partial(maker, **keywords), arguments


def _code_object(value: object) -> object:
    raise UnsavableError("compiled code alone cannot be saved; keep its source, or a function")


_SAVERS: dict[Any, Callable[[Any], object]] = {
    property: _property,
    staticmethod: _method_kind,
    classmethod: _method_kind,
    functools.cached_property: _cached_property,
    functools.partialmethod: _partial_method,
    functools.singledispatchmethod: lambda x: (type(x), (x.func,), {"dispatcher": x.dispatcher}),
    types.CodeType: _code_object,
    # These count by their identity. Python 3.15 saves them by name itself.
    **{
        type(getattr(dataclasses, name)): lambda _, name=name: Name("dataclasses", name)
        for name in ("KW_ONLY", "MISSING")
        if type(getattr(dataclasses, name)).__module__ == "dataclasses"
    },
    typing.ForwardRef: lambda value: (typing.ForwardRef, (value.__forward_arg__,)),
    typing.NewType: _by_library_name(lambda x: (typing.NewType, (x.__name__, x.__supertype__))),
    **{
        getattr(typing, name): _by_library_name(_type_variable)
        for name in ("TypeVar", "ParamSpec", "TypeVarTuple")
        if hasattr(typing, name)
    },
}


def saver_for(cls: type) -> Callable[[Any], object] | None:
    """Also for a subclass that is made in the same way as its base."""
    for base in cls.__mro__:
        if base in _SAVERS and cls.__init__ is base.__init__:  # type: ignore[misc]
            return _SAVERS[base]
    return None
