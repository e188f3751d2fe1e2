"""Equinox's modules."""

import dataclasses
from typing import Any

from firkin._code import skeleton
from firkin._code.flavour import Shape
from firkin._code.flavour_dataclass import FIELDS, Dataclass, field_from
from firkin._code.flavour_libraries import derives_from
from firkin._definition import paired


class EquinoxModule(Dataclass):
    """Its metaclass makes it a dataclass and a pytree at once, so must be given the fields."""

    name = "equinox"
    supersedes = ("dataclass", "pytree")

    def matches(self, cls: type) -> bool:
        return super().matches(cls) and derives_from(cls, "equinox")

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        super().reduce(cls, attributes)
        attributes.pop("__match_args__", None)
        described = attributes.pop(FIELDS)
        in_instances = {field.name for field in dataclasses.fields(cls)}
        return tuple(it for it in described if it[0] in in_instances), "__init__" in attributes

    def make(self, shape: Shape, details: Any) -> type:
        described, has_init = details
        fields = {name: field_from(paired(options), None) for name, _, options in described}
        body = {**shape.body, **fields, "__annotations__": dict.fromkeys(fields, object)}
        if has_init:
            # Keeps one from being generated, until the stored one takes its place.
            body["__init__"] = lambda self: None
        return skeleton.make(*shape._replace(body=body), True)

    def complete(self, cls: Any, details: Any) -> None:
        pass
