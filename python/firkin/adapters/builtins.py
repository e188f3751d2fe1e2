"""Exceptions, the live views of a dict, and addresses."""

import builtins
import contextlib
import gc
import types
from collections import OrderedDict
from typing import Any

from firkin.adapters import Adapter, inherits_pickling

_GROUP: Any = getattr(builtins, "BaseExceptionGroup", ())
# The object that lacked the attribute is no part of the error's meaning, and is often unsavable.
_NOT_KEPT = {"obj", "message", "exceptions"}


def _builtin_base(cls: type) -> Any:
    return next(base for base in cls.__mro__ if base.__module__ == "builtins")


def _members(cls: type) -> dict[str, Any]:
    """The fields that an exception keeps outside its `__dict__`, such as `errno`."""
    return {
        name: member
        for base in cls.__mro__
        for name, member in base.__dict__.items()
        if isinstance(member, types.MemberDescriptorType)
        and not name.startswith("__")
        and not (base.__module__ == "builtins" and name in _NOT_KEPT)
    }


class ExceptionAdapter(Adapter[BaseException]):
    """Never calls `__init__`, whose parameters need not be the `args` that pickle passes to it."""

    name = "builtins.exception"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, BaseException) and inherits_pickling(cls, _builtin_base(cls))

    def fields(self, value: Any) -> dict[str, object]:
        return {"group": (value.message, value.exceptions) if isinstance(value, _GROUP) else ()}

    def make(self, cls: Any, group: tuple[object, ...]) -> BaseException:
        base = cls
        while isinstance(base.__new__, types.FunctionType):
            base = base.__base__
        error: BaseException = base.__new__(cls, *group)
        return error

    def state(self, value: BaseException) -> dict[str, object]:
        members = {}
        for name, member in _members(type(value)).items():
            with contextlib.suppress(AttributeError):
                # To OSError, a filename of None is not the same as none.
                found = member.__get__(value)
                if found is not None or member.__objclass__.__module__ != "builtins":
                    members[name] = found
        attributes = dict(value.__dict__)
        return {
            "args": value.args,
            "members": members,
            "notes": attributes.pop("__notes__", None),
            "attributes": attributes,
            "cause": value.__cause__,
            "context": value.__context__,
            "suppress_context": value.__suppress_context__,
        }

    def fill(self, value: BaseException, state: dict[str, Any]) -> None:
        members = _members(type(value))
        for name, item in state["members"].items():
            # Another release of Python may keep a field in the instance's dict.
            if name in members:
                members[name].__set__(value, item)
            else:
                value.__dict__[name] = item
        value.__dict__.update(state["attributes"])
        if state["notes"] is not None:
            value.__dict__["__notes__"] = state["notes"]
        BaseException.__setattr__(value, "args", state["args"])
        for name in ("cause", "context", "suppress_context"):
            BaseException.__setattr__(value, f"__{name}__", state[name])


class DictViewAdapter(Adapter[Any]):
    """Keeps the view tied to its dict, which pickle cannot save at all."""

    name = "builtins.dict_view"
    _makers: dict[type, Any] = {  # noqa: RUF012 - never changed
        types.MappingProxyType: types.MappingProxyType,
        **{
            type(getattr(base(), method)()): getattr(base, method)
            for base in (dict, OrderedDict)
            for method in ("keys", "values", "items")
        },
    }

    def accepts(self, cls: type) -> bool:
        return cls in self._makers

    def fields(self, value: Any) -> dict[str, object]:
        # A view's own `mapping` is only a proxy, which would lose the dict's identity.
        (mapping,) = gc.get_referents(value)
        return {"mapping": mapping}

    def make(self, cls: Any, mapping: object) -> Any:
        return self._makers[cls](mapping)


class AddressOf(int):
    """Is saved in place of `id(target)`, and loads as the id of the target's copy."""

    target: object

    def __new__(cls, target: object) -> "AddressOf":
        address = super().__new__(cls, id(target))
        address.target = target
        return address


class AddressAdapter(Adapter[Any]):
    name = "builtins.address"
    types = (AddressOf,)
    saved_as = int

    def fields(self, value: AddressOf) -> dict[str, object]:
        return {"target": value.target}

    def make(self, cls: Any, target: object) -> int:
        return id(target)


ADAPTERS = (ExceptionAdapter(), DictViewAdapter(), AddressAdapter())
