"""Named tuples, typed dicts and protocols."""

import collections
import typing
from typing import Any

from firkin._code import skeleton
from firkin._code.flavour import Flavour, Shape, home_of

_TYPING = ("typing", "typing_extensions")


class NamedTuple(Flavour):
    name = "namedtuple"

    def matches(self, cls: type) -> bool:
        return tuple in cls.__bases__ and home_of(vars(cls).get("_make")) == "collections"

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        for name, value in list(attributes.items()):
            home = home_of(value) or ""
            given = name in (*cls._fields, "_fields", "__slots__", "__orig_bases__")
            if given or home == "collections" or home.startswith("namedtuple_"):
                del attributes[name]
        return cls._fields, cls.__new__.__defaults__

    def make(self, shape: Shape, details: Any) -> type:
        fields, defaults = details
        factory: Any = collections.namedtuple
        module = shape.body["__module__"]
        cls: type = factory(shape.name, fields, rename=True, defaults=defaults, module=module)
        cls.__bases__ = shape.bases
        return cls


class TypedDict(Flavour):
    name = "typed_dict"

    def matches(self, cls: type) -> bool:
        return type(cls).__name__ == "_TypedDictMeta" and type(cls).__module__ in _TYPING

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        attributes.pop("__orig_bases__", None)
        # Python 3.15 gives these to every class, and earlier releases have no such value.
        if attributes.get("__extra_items__") is getattr(typing, "NoExtraItems", ...):
            del attributes["__extra_items__"]
            if attributes.get("__closed__") is None:
                attributes.pop("__closed__", None)
        return None

    def make(self, shape: Shape, details: Any) -> type:
        cls: type = shape.metaclass(shape.name, (), dict(shape.body))
        return cls


class Protocol(Flavour):
    """Also a class that derives from a protocol."""

    name = "protocol"

    def matches(self, cls: type) -> bool:
        return "_is_protocol" in vars(cls)

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        for name, value in list(attributes.items()):
            derived = name in ("__protocol_attrs__", "__non_callable_proto_members__")
            if derived or home_of(value) in _TYPING:
                del attributes[name]
        return None

    def complete(self, cls: Any, details: Any) -> None:
        # From Python 3.12 these list the protocol's members, and the class was empty at first.
        if cls._is_protocol:
            skeleton.library_metaclass(type(cls)).__init__(cls, cls.__name__, cls.__bases__, {})
            if vars(cls).get("_is_runtime_protocol"):
                typing.runtime_checkable(cls)
