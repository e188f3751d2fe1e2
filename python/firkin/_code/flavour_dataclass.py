"""Dataclasses."""

import dataclasses
import inspect
import types
import typing
from typing import Any

from firkin._code import skeleton
from firkin._code.annotations import annotations_of
from firkin._code.flavour import Flavour, home_of
from firkin._definition import flat, paired

FIELDS = "__dataclass_fields__"
_OPTIONS = ("init", "repr", "eq", "order", "unsafe_hash", "frozen")
_FIELD_OPTIONS = ("default", "default_factory", "init", "repr", "hash", "compare", "kw_only")
_KINDS: dict[str, object] = {
    "_FIELD": object,
    "_FIELD_CLASSVAR": typing.ClassVar,
    "_FIELD_INITVAR": dataclasses.InitVar,
}


class Dataclass(Flavour):
    name = "dataclass"

    def matches(self, cls: type) -> bool:
        return FIELDS in vars(cls)

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        parameters = attributes.pop("__dataclass_params__")
        own = attributes.get("__annotations__", {})
        fields = attributes[FIELDS]
        attributes[FIELDS] = tuple(_describe(fields[name]) for name in own if name in fields)
        pickles_slots = home_of(attributes.get("__setstate__")) == "dataclasses"
        for name in [name for name, value in attributes.items() if _is_generated(value)]:
            del attributes[name]
        # From Python 3.15 the class holds a descriptor, which writes the text when it is read.
        if "__doc__" in attributes and str(cls.__doc__).startswith(f"{cls.__name__}("):
            del attributes["__doc__"]
        options = {name: bool(getattr(parameters, name)) for name in _OPTIONS}
        options["match_args"] = "__match_args__" in attributes
        return flat(options), pickles_slots

    def complete(self, cls: Any, details: Any) -> None:
        options, pickles_slots = details
        before = dict(vars(cls))
        described = before[FIELDS]
        skeleton.delete_attribute(cls, FIELDS)
        annotations = annotations_of(cls)
        # An annotation that is a string would be looked up in a module that may not be here.
        kinds = {name: _KINDS[kind] for name, kind, _ in described}
        skeleton.set_attribute(cls, "__annotations__", dict(kinds))
        for name, _, field in described:
            skeleton.set_attribute(cls, name, field_from(paired(field), before.get(name)))
        self.generate(cls, paired(options))

        skeleton.set_attribute(cls, "__annotations__", annotations)
        for name, _, field in described:
            made = vars(cls)[FIELDS][name]
            made.type = annotations[name]
            if "default" in paired(field):
                made.default, made.default_factory = paired(field)["default"], dataclasses.MISSING
            if name in before:
                skeleton.set_attribute(cls, name, before[name])
            else:
                skeleton.delete_attribute(cls, name)
        if "__init__" not in before and "__init__" in vars(cls):
            hints = cls.__init__.__annotations__
            hints.update({name: annotations[name] for name in kinds if name in hints})
        if not before.get("__doc__"):
            cls.__doc__ = cls.__name__ + str(inspect.signature(cls)).replace(" -> None", "")
        for hook in ("getstate", "setstate") if pickles_slots else ():
            skeleton.set_attribute(cls, f"__{hook}__", getattr(dataclasses, f"_dataclass_{hook}"))

    def generate(self, cls: Any, options: dict[str, Any]) -> None:
        """Is given the class as its decorator first saw it."""
        dataclasses.dataclass(cls, **options)


def _describe(field: Any) -> object:
    options = {name: getattr(field, name) for name in _FIELD_OPTIONS}
    if field.metadata:
        options["metadata"] = flat(field.metadata)
    given = {name: value for name, value in options.items() if value is not dataclasses.MISSING}
    return field.name, field._field_type.name, flat(given)


def field_from(options: dict[str, Any], attribute: object) -> object:
    pairs = options.pop("metadata", ())
    # With a slot in the default's place, __init__ has to assign the default itself.
    in_slot = isinstance(attribute, types.MemberDescriptorType)
    if in_slot and not options["init"] and "default" in options:
        default = options.pop("default")
        options["default_factory"] = lambda: default
    return dataclasses.field(**options, metadata=dict(zip(pairs[::2], pairs[1::2], strict=True)))


def _is_generated(value: object) -> bool:
    if not isinstance(value, types.FunctionType):
        return False
    code = getattr(inspect.unwrap(value), "__code__", None)
    if code is None or code.co_filename != "<string>":
        return home_of(value) == "dataclasses"
    # Code from `python -c` or exec has that file name too. Python 3.10 has no co_qualname.
    if hasattr(code, "co_qualname"):
        return bool(code.co_qualname.startswith("__create_fn__."))
    return bool(code.co_firstlineno == 2 and code.co_flags & inspect.CO_NESTED)
