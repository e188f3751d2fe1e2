"""Enumerations. Members are made from their values and attributes, not from their arguments."""

import enum
import types
from typing import Any

from firkin._code import skeleton
from firkin._code.flavour import Flavour, Shape, home_of

_ATTRIBUTES = "__firkin_member_attributes__"
# A class may choose one of enum's own versions of these.
_SPELLINGS = ("__str__", "__repr__", "__format__")
_BOOKKEEPING = {"_value_", "_name_", "__objclass__", "_sort_order_", "_inverted_"}


class Enumeration(Flavour):
    name = "enum"

    def matches(self, cls: type) -> bool:
        return isinstance(cls, enum.EnumMeta)

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        members = dict(cls.__members__)
        for name, value in list(attributes.items()):
            if name in members or _is_generated(name, value):
                del attributes[name]
        extras = {
            name: own
            for name, member in members.items()
            if (own := {k: v for k, v in vars(member).items() if k not in _BOOKKEEPING})
        }
        if extras:
            attributes[_ATTRIBUTES] = extras
        boundary = getattr(getattr(cls, "_boundary_", None), "name", None)
        listed = ((name, each._value_, _arguments_of(each)) for name, each in members.items())
        return tuple(listed), boundary

    def make(self, shape: Shape, details: Any) -> type:
        members, boundary = details
        remaining = iter(members)

        def new(cls: Any, *_: object) -> object:
            _name, value, arguments = next(remaining)
            member = cls._member_type_.__new__(cls, *arguments)
            member._value_ = value
            return member

        library = skeleton.library_metaclass(shape.metaclass)
        body = library.__prepare__(shape.name, shape.bases)
        stand_ins = {"__new__": new, "__init__": lambda *_: None} if members else {}
        numbered = {member[0]: number for number, member in enumerate(members)}
        for name, value in {**shape.body, **stand_ins, **numbered}.items():
            body[name] = value
        keywords = {}
        if boundary is not None and hasattr(enum, "FlagBoundary"):
            keywords["boundary"] = enum.FlagBoundary[boundary]
        cls: type = library.__new__(shape.metaclass, shape.name, shape.bases, body, **keywords)
        for name in ("__new_member__", "__init__") if members else ():
            skeleton.delete_attribute(cls, name)
        return cls

    def set(self, cls: Any, name: str, value: Any) -> bool:
        if name == _ATTRIBUTES:
            for member, attributes in value.items():
                vars(cls[member]).update(attributes)
        return name == _ATTRIBUTES


def _is_generated(name: str, value: object) -> bool:
    if name in ("__new__", "_new_member_") or (name == "__doc__" and value == "An enumeration."):
        return True
    home = home_of(value)
    if name.startswith("_") and name.endswith("_") and not name.startswith("__"):
        return home in (None, "enum")
    native = isinstance(value, types.BuiltinFunctionType | types.MethodDescriptorType)
    return name.startswith("__") and name not in _SPELLINGS and (home == "enum" or native)


def _arguments_of(member: Any) -> tuple[object, ...]:
    """For the data type that the enumeration mixes in, such as int."""
    data_type = member._member_type_
    if hasattr(data_type, "__getnewargs__"):
        return tuple(data_type.__getnewargs__(member))
    if data_type.__new__ is object.__new__:
        return ()
    return tuple(data_type.__reduce__(member)[1])
