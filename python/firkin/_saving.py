"""Tells the native capture how to save what Python's pickling protocols do not cover."""

import copyreg
import enum
import functools
import sys
import types
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from firkin import _class_parts, _methods, _registry, adapters
from firkin._definition import Definition
from firkin._errors import UnsavableError
from firkin._homes import SCRIPTS
from firkin._names import Name, installed_name, is_installed_name, name_of
from firkin._notes import Note, Noted
from firkin._recipe import How, Recipe

if TYPE_CHECKING:
    from firkin._code.saver import CodeSaver

__all__ = ["Definition", "Name", "Noted", "Recipe", "UnsavableError", "Weakly", "is_installed_name"]

Exclude: TypeAlias = str | type | Iterable[str | type]

REGISTERED = "registered"
_PROTOCOL = 4


class Weakly(NamedTuple):
    """Is asked how to save the object once it is known which of the targets are saved too."""

    targets: list[object]
    save: Callable[[list[object]], object]


# Returns one of the tuples above, what `__reduce_ex__` would, or None to leave it to that method.
Saver = Callable[[Any], object]

_NATIVE = (types.MethodDescriptorType, types.WrapperDescriptorType)
_METHODS = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)
# The walk keeps no identity for these, so it cannot pick them out.
_SCALARS = (types.NoneType, bool, int, float, str, bytes, bytearray)


class MayHoldSecrets:
    """Is sent to a worker with its credentials, but is never written to a file with them."""

    def _has_secrets(self) -> bool:
        raise NotImplementedError


class Saving:
    """The choices for one save."""

    def __init__(self, exclude: Exclude = ()) -> None:
        given = [exclude] if isinstance(exclude, str | type) else list(exclude)
        for item in given:
            if not isinstance(item, str | type) or item in (*_SCALARS, ""):
                raise TypeError(
                    'exclude takes paths, such as "callbacks[*].batches", and classes other than '
                    f"numbers and text, not {item!r}"
                )
        self.excluded_paths = [item for item in given if isinstance(item, str)]
        self._excluded_types = tuple(item for item in given if isinstance(item, type))
        self.intercepts = bool(self._excluded_types)

    @property
    def holds_borrowed_code(self) -> bool:
        """Whether code from someone else's file was met, which must not be signed unasked."""
        return "code" in vars(self) and self.code.borrowed

    @functools.cached_property
    def code(self) -> "CodeSaver":
        from firkin._code.saver import CodeSaver

        return CodeSaver()

    def interceptor_for(self, cls: type) -> Saver | None:
        """Asked first if `intercepts` is set. It gives a Name, True to leave out, or None."""
        return (lambda _: True) if issubclass(cls, self._excluded_types) else None

    def saver_for(self, cls: type) -> Saver | None:
        """How to save instances of `cls`, or None if their own `__reduce_ex__` is right."""
        if issubclass(cls, type):
            return self.save_definition
        if cls is types.FunctionType:
            return self.save_function
        if issubclass(cls, _NATIVE):
            return name_of
        if issubclass(cls, _METHODS):
            return self.save_method
        if issubclass(cls, types.ModuleType | types.CellType) or _is_stand_in(cls):
            return self.code.save
        if issubclass(cls, MayHoldSecrets):
            return self.guard_secrets
        registration = _registry.registration_of(cls)
        if registration is not None and (save := registration.save) is not None:
            return lambda obj: Recipe(How.ADAPTED, cls, REGISTERED, keywords={"state": save(obj)})
        saver = _standard_saver(cls)
        if transient := _registry.transient_names(cls):
            return functools.partial(_save_without, transient, saver)
        return saver

    def save_function(self, function: types.FunctionType) -> object:
        adapter = adapters.for_function(function)
        if adapter is None or (is_installed_name(function) and not adapter.global_name(function)):
            return self.save_definition(function)
        return _save_adapted(adapter, function)

    def save_definition(self, obj: Any) -> object:
        return installed_name(obj) or self.code.save(obj)

    def by_name_alone(self, obj: object, obstacle: str) -> object:
        return self.code.by_name_alone(obj, obstacle)

    def save_singleton(self, obj: Any, name: str) -> object:
        """For an object whose `__reduce__` gives the name of a global."""
        if type(obj).__module__ not in SCRIPTS:
            return name_of(obj, name)
        return copyreg.__newobj__, (type(obj),), getattr(obj, "__dict__", None) or None  # type: ignore[attr-defined]

    def guard_secrets(self, obj: MayHoldSecrets) -> None:
        if obj._has_secrets():
            raise UnsavableError(
                "its URL or storage_options may hold credentials, which are never saved. Give them "
                "through the environment or fsspec's configuration."
            )

    def save_method(self, method: Any) -> Name | Recipe:
        return _methods.save(method)


def _is_stand_in(cls: type) -> bool:
    return cls.__module__ == "firkin._code.modules"


def _standard_saver(cls: Any) -> Saver | None:
    adapter = adapters.for_saving(cls)
    if isinstance(adapter, adapters.Reducer):
        return adapter.reduce
    if isinstance(adapter, adapters.WeakAdapter):
        return lambda obj: Weakly(adapter.targets(obj), functools.partial(_save_weak, adapter, obj))
    if adapter is not None:
        return functools.partial(_save_adapted, adapter)
    if (saver := _class_parts.saver_for(cls)) is not None:
        return saver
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


def _save_adapted(adapter: adapters.Adapter[Any], obj: object) -> object:
    if (name := adapter.global_name(obj)) is not None:
        return name
    chosen = adapter.for_value(obj)
    if chosen is None or (fields := chosen.fields(obj)) is None:
        return None
    return _adapted(chosen, obj, adapters.Kept(fields, chosen.state(obj), chosen.note(obj)))


def _save_weak(adapter: adapters.WeakAdapter[Any], obj: object, kept: list[object]) -> object:
    return _adapted(adapter, obj, adapter.keeping(obj, kept))


def _adapted(adapter: adapters.Adapter[Any], obj: object, parts: adapters.Kept) -> object:
    callee = adapter.saved_name or adapter.saved_as or type(obj)
    recipe = Recipe(How.ADAPTED, callee, adapter.name, None, parts.fields, parts.state)
    return recipe if parts.note is None else Noted(recipe, (parts.note,))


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
    saved, notes = saved if isinstance(saved, Noted) else (saved, ())
    if isinstance(saved, Recipe):
        state = saved.state
        saved = saved._replace(state=_without(transient, type(obj), state))
    elif type(saved) is tuple and len(saved) >= 3:
        state = saved[2]
        saved = (*saved[:2], _without(transient, type(obj), state), *saved[3:])
    else:
        return Noted(saved, notes)
    dropped = (
        Note("dropped", "it is transient", cache=True, step=f".{name}", type=type(part[name]))
        for part in (state if isinstance(state, tuple) and len(state) == 2 else (state,))
        for name in sorted(transient)
        if isinstance(part, dict) and part.get(name) is not None
    )
    return Noted(saved, (*notes, *dropped))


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
