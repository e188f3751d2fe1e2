"""Takes a class apart into what it holds now, and puts it together again.

Running its class statement again could not do that: the statement may read files, draw random
numbers or use variables that are gone, and the class may have been patched since.
"""

import abc
import sys
import types
from typing import Any

from firkin import _registry
from firkin._code import origins, skeleton
from firkin._code.annotations import LAZY_PARTS, annotations_of
from firkin._code.flavour import Flavour, Shape
from firkin._code.flavour_dataclass import Dataclass
from firkin._code.flavour_enum import Enumeration
from firkin._code.flavour_equinox import EquinoxModule
from firkin._code.flavour_flax import FlaxStruct, LinenModule, NnxObject
from firkin._code.flavour_jax import Pytree
from firkin._code.flavour_libraries import Estimator, PydanticModel, PyTensorObject
from firkin._code.flavour_tensorflow import Probabilistic
from firkin._code.flavour_torch import AutogradFunction, Optimizer
from firkin._code.flavour_typing import NamedTuple, Protocol, TypedDict
from firkin._code.origins import importable_name
from firkin._definition import Definition, Form, Stored
from firkin._errors import IncompatibleError, UnsavableError

_FLAVOURS: dict[str, Flavour] = {
    each.name: each
    for each in (
        Enumeration(),
        NamedTuple(),
        TypedDict(),
        Protocol(),
        EquinoxModule(),
        FlaxStruct(),
        LinenModule(),
        Dataclass(),
        NnxObject(),
        Pytree(),
        PyTensorObject(),
        Estimator(),
        Probabilistic(),
        PydanticModel(),
        Optimizer(),
        AutogradFunction(),
    )
}
# Python gives a class these, or they say where it was written.
_GIVEN = frozenset(
    [
        "__module__",
        "__dict__",
        "__weakref__",
        "__abstractmethods__",
        "_abc_impl",
        "__slotnames__",
        "__firstlineno__",
        "__static_attributes__",
    ]
)
_IN_THE_BODY = ("__slots__", "__orig_bases__")
_VIRTUAL = "__firkin_virtual_subclasses__"
_SCALARS = (types.NoneType, bool, int, float, str, bytes)
_NATIVE = (types.WrapperDescriptorType, types.MethodDescriptorType, types.GetSetDescriptorType)
_HEAP_TYPE = 1 << 9


def save(cls: type) -> Definition:
    attributes = {name: value for name, value in dict(vars(cls)).items() if name not in _GIVEN}
    _refuse_native(cls, attributes)
    if not attributes.keys().isdisjoint(LAZY_PARTS):
        attributes = {name: value for name, value in attributes.items() if name not in LAZY_PARTS}
        attributes["__annotations__"] = annotations_of(cls)
    recipe: dict[str, object] = {"__bases__": cls.__bases__, "__class__": type(cls)}
    if cls.__name__ != cls.__qualname__.rpartition(".")[2]:
        recipe["__name__"] = cls.__name__
    superseded: set[str] = set()
    for flavour in _FLAVOURS.values():
        if flavour.name not in superseded and flavour.matches(cls):
            recipe[flavour.name] = flavour.reduce(cls, attributes)
            superseded.update(flavour.supersedes)
    recipe |= {name: attributes.pop(name) for name in _IN_THE_BODY if name in attributes}
    attributes = {
        name: value
        for name, value in attributes.items()
        if not (isinstance(value, types.MemberDescriptorType) and value.__objclass__ is cls)
        # Asking a class for its annotations gives it an empty dict of them.
        and not (name in ("__doc__", "__annotations__") and not value)
    }
    recipe["order"] = tuple(name for name in attributes if not name.endswith("__"))

    if registration := _registry.registration_of(cls):
        functions = registration.save, registration.restore
        # Whoever imports the class may register it in their own way, which is no change to it.
        if importable_name(cls) is None or all(map(importable_name, functions)):
            attributes[_registry.STORED] = (*functions, tuple(sorted(registration.transient)))
    if isinstance(cls, abc.ABCMeta) and (virtual := _virtual_subclasses(cls)):
        attributes[_VIRTUAL] = virtual
    members = {name: value for name, value in attributes.items() if _is_member(name, value)}
    values = {name: value for name, value in attributes.items() if name not in members}
    origins.remember_class(cls)
    return Definition(
        Form.CLASS, origins.module_name(cls), cls.__qualname__, None, recipe, members, values
    )


class ClassMaker:
    def __init__(self, stored: Stored, recipe: dict[str, Any]) -> None:
        known = {*_FLAVOURS, *_IN_THE_BODY, "__bases__", "__class__", "__name__", "order"}
        if not known.issuperset(recipe):
            raise IncompatibleError("this firkin does not know its kind of class. Upgrade firkin.")
        self._flavours = [(_FLAVOURS[name], recipe[name]) for name in _FLAVOURS if name in recipe]
        body = {name: recipe[name] for name in _IN_THE_BODY if name in recipe}
        shape = Shape(
            recipe["__class__"],
            recipe.get("__name__", stored.name.rpartition(".")[2]),
            recipe["__bases__"],
            {"__module__": stored.module, "__qualname__": stored.name, **body},
        )
        made = (flavour.make(shape, details) for flavour, details in self._flavours)
        self.cls = next((cls for cls in made if cls is not None), None) or skeleton.make(
            *shape, True
        )
        self.cls.__qualname__ = stored.name
        # Code that goes through vars(cls) must meet the attributes in their order.
        for name in recipe["order"]:
            skeleton.delete_attribute(self.cls, name)
            skeleton.set_attribute(self.cls, name, None)

    def set(self, name: str, value: Any) -> None:
        if name == _VIRTUAL:
            for subclass in value:
                abc.ABCMeta.register(self.cls, subclass)  # type: ignore[arg-type]
        elif not any(flavour.set(self.cls, name, value) for flavour, _ in self._flavours):
            skeleton.set_attribute(self.cls, name, value)

    def complete(self) -> None:
        for flavour, details in self._flavours:
            flavour.complete(self.cls, details)
        abc.update_abstractmethods(self.cls)

    def finish(self) -> None:
        for flavour, _ in self._flavours:
            flavour.finish(self.cls)
        origins.remember_class(self.cls)


def _is_member(name: str, value: object) -> bool:
    """Whether it is part of the definition, rather than data that the class has gathered."""
    if type(value) is tuple:
        return name.startswith("__dataclass") or all(type(each) in _SCALARS for each in value)
    return type(value) in _SCALARS or hasattr(type(value), "__get__") or name == "__annotations__"


def _refuse_native(cls: type, attributes: dict[str, object]) -> None:
    native = (each for each in attributes.values() if isinstance(each, _NATIVE))
    if not cls.__flags__ & _HEAP_TYPE or any(each.__objclass__ is cls for each in native):
        raise UnsavableError(
            "it is a compiled class that cannot be imported under its own name, so nothing could "
            "find it again"
        )


def _virtual_subclasses(cls: type) -> list[type]:
    registered = (each() for each in sys.modules["_abc"]._get_dump(cls)[0])
    return sorted(filter(None, registered), key=lambda each: (each.__module__, each.__qualname__))
