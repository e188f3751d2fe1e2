"""Classes to which flax adds methods, and which it enters in its registries."""

from typing import Any

from firkin._code import skeleton
from firkin._code.flavour import Flavour, Shape, home_of
from firkin._code.flavour_dataclass import Dataclass
from firkin._code.flavour_libraries import derives_from
from firkin._definition import flat

_LINEN = "flax.linen.module"
_LINEN_FIELDS = ("parent", "name")
_LINEN_ATTRIBUTES = ("_compact_name_scope_methods", "_state", "scope", "_parent_ref")


class FlaxStruct(Dataclass):
    """`flax.struct.dataclass`, which subclasses of `PyTreeNode` get too."""

    name = "flax_struct"
    supersedes = ("dataclass", "pytree")

    def matches(self, cls: type) -> bool:
        return "_flax_dataclass" in vars(cls)

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        del attributes["_flax_dataclass"]
        if home_of(attributes.get("replace")) == "flax.struct":
            del attributes["replace"]
        return super().reduce(cls, attributes)

    def make(self, shape: Shape, details: Any) -> type:
        # The hook would register it now, with none of its fields.
        return skeleton.make(*shape, run_hooks=False)

    def generate(self, cls: Any, options: dict[str, Any]) -> None:
        from flax import struct

        struct.dataclass(cls, **options)


class LinenModule(Dataclass):
    """Its base makes it a dataclass with two more fields, and wraps its methods and properties."""

    name = "flax_linen"
    supersedes = ("dataclass",)

    def matches(self, cls: type) -> bool:
        return (
            super().matches(cls)
            and "_parent_ref" in vars(cls)
            and derives_from(cls, "flax.linen")
            and skeleton.can_run_library_hooks(cls)
        )

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        for name in (*_LINEN_FIELDS, *_LINEN_ATTRIBUTES):
            attributes.pop(name, None)
        own = attributes.get("__annotations__", {})
        attributes["__annotations__"] = {k: v for k, v in own.items() if k not in _LINEN_FIELDS}
        for name, value in attributes.items():
            if home_of(value) == _LINEN and hasattr(value, "__wrapped__"):
                attributes[name] = value.__wrapped__
            elif type(value).__module__ == _LINEN and "wrapped" in vars(value):
                attributes[name] = value.wrapped
        super().reduce(cls, attributes)
        return flat({"kw_only": cls.__dataclass_fields__["name"].kw_only is True}), False

    def make(self, shape: Shape, details: Any) -> type:
        return skeleton.make(*shape, run_hooks=False)

    def generate(self, cls: Any, options: dict[str, Any]) -> None:
        skeleton.run_library_hooks(cls, **options)


class NnxObject(Flavour):
    """Its base registers its methods, as a graph node's and, unless it opted out, a pytree's."""

    name = "flax_nnx"

    def matches(self, cls: type) -> bool:
        return "_pytree__is_pytree" in vars(cls) and skeleton.can_run_library_hooks(cls)

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        return bool(attributes.pop("_pytree__is_pytree"))

    def make(self, shape: Shape, details: Any) -> type:
        return skeleton.make(*shape, run_hooks=False)

    def complete(self, cls: Any, details: Any) -> None:
        skeleton.run_library_hooks(cls, pytree=details)
