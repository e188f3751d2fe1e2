"""Saves bound methods, and binds them again."""

import itertools
import types
from typing import Any

from firkin._names import Name, installed_name, is_installed_name, name_of
from firkin._recipe import How, Recipe
from firkin.adapters import RUNTIME_METHODS


def save(method: Any) -> Name | Recipe:
    owner = method.__self__
    function = getattr(method, "__func__", None)
    if owner is None or isinstance(owner, types.ModuleType):
        return name_of(method)
    if getattr(method, "__name__", None) in RUNTIME_METHODS and (recipe := _by_its_name(method)):
        return recipe
    if isinstance(owner, type) and (name := installed_name(method)):
        return name
    cls = owner if isinstance(owner, type) else type(owner)
    holder, attribute = _holder_of(cls, function, method.__name__)
    if holder is None:
        return Recipe(How.METHOD, function, args=(owner,))
    if not is_installed_name(holder):
        return Recipe(How.METHOD, cls, attribute, args=(owner,))
    if isinstance(owner, type):
        return Recipe(How.METHOD, holder, attribute, args=(owner,))
    module, qualname = name_of(cls if is_installed_name(cls) else holder)
    return Recipe(How.METHOD, Name(module, f"{qualname}.{attribute}"), args=(owner,))


def _by_its_name(method: Any) -> Recipe | None:
    from firkin.adapters.aliases import METHOD

    if METHOD.for_value(method) is None:
        return None
    return Recipe(How.ADAPTED, METHOD.saved_name, METHOD.name, keywords=METHOD.fields(method))


def _holder_of(cls: type, function: object, own_name: str) -> tuple[type | None, str]:
    """The class and the attribute that give a method. A private one is not under its own name."""
    other_names = (name for base in cls.__mro__ for name in list(vars(base)))
    for name in itertools.chain([own_name], other_names):
        if (holder := _class_defining(cls, name)) is None:
            continue
        found = vars(holder)[name]
        if function is None or getattr(found, "__func__", found) is function:
            return holder, name
    return None, ""


def _class_defining(cls: type, name: str) -> type | None:
    return next((base for base in cls.__mro__ if name in vars(base)), None)


def bind(method: Any, owner: object, attribute: str | None) -> object:
    """With an `attribute`, `method` is the class that has it."""
    if attribute is not None:
        return _bind_attribute(method, owner, attribute)
    if isinstance(method, types.MethodDescriptorType | types.WrapperDescriptorType):
        return method.__get__(owner)
    return types.MethodType(method, owner)


def _bind_attribute(cls: type, owner: object, attribute: str) -> object:
    holder = _class_defining(cls, attribute)
    # Trust in the user's class does not reach what that inherits from a library.
    if holder is None or (holder is not cls and is_installed_name(holder)):
        raise AttributeError(f"{cls.__qualname__} has no method {attribute!a} of its own")
    found = vars(holder)[attribute]
    if isinstance(found, types.ClassMethodDescriptorType):
        return found.__get__(None, owner)  # type: ignore[arg-type]
    return bind(getattr(found, "__func__", found), owner, None)
