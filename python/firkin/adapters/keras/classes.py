"""What the installed release's classes are called, take and set."""

import dis
import functools
import inspect
from typing import Any

import keras
from keras.src import api_export
from keras.src.models.functional import Functional

from firkin._names import Name


def is_stock(obj: object) -> bool:
    """For a class or a function."""
    return str(getattr(obj, "__module__", "")).startswith("keras.")


@functools.lru_cache(maxsize=1024)
def stock_bases(cls: type) -> tuple[type, ...]:
    """Nearest first, and without those of one backend, such as the Adam that torch is given."""
    return tuple(
        base
        for base in cls.__mro__
        if is_stock(base) and (base is keras.Optimizer or ".backend." not in base.__module__)
    )


def public_name(cls: type) -> Name:
    """Modules move between releases, but the names in the API stay."""
    if ".backend.torch.optimizers." in cls.__module__:
        cls = getattr(keras.optimizers, cls.__name__)
    exported = api_export.get_name_from_symbol(keras.Model if cls is Functional else cls)
    if exported is None or "._" in exported:
        return Name(cls.__module__, cls.__qualname__)
    module, _, name = exported.rpartition(".")
    return Name(module, name)


@functools.lru_cache(maxsize=1024)
def own_parameters(cls: Any) -> dict[str, Any]:
    """The named parameters of the constructor, with their defaults."""
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    named = (it for it in parameters if it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY))
    return {it.name: it.default for it in named}


@functools.lru_cache(maxsize=1024)
def parameters(cls: type) -> dict[str, Any]:
    """Also those of the constructors to which it passes its `**kwargs`."""
    found: dict[str, Any] = {}
    for base in cls.__mro__:
        if base in stock_bases(cls) and (constructor := vars(base).get("__init__")):
            found = own_parameters(base) | found
            if inspect.getfullargspec(inspect.unwrap(constructor)).varkw is None:
                break
    return found


def is_of_keras(cls: type, attribute: str) -> bool:
    """Whether Keras's own code for this class sets the attribute."""
    return any(_sets(base, attribute) for base in cls.__mro__ if is_stock(base))


def is_of_the_user(cls: type, attribute: str) -> bool:
    return any(_sets(base, attribute) for base in cls.__mro__ if _is_users(base))


def _is_users(cls: type) -> bool:
    return cls.__module__.partition(".")[0] not in ("keras", "torch", "tensorflow", "builtins")


@functools.lru_cache(maxsize=8192)
def _sets(cls: type, attribute: str) -> bool:
    return any(
        step.opname == "STORE_ATTR" and step.argval == attribute
        for code in _code_of(cls)
        if attribute in code.co_names
        for step in dis.get_instructions(code)
    )


@functools.lru_cache(maxsize=1024)
def _code_of(cls: type) -> list[Any]:
    members = (it.fset if isinstance(it, property) else it for it in vars(cls).values())
    methods = (inspect.unwrap(it) for it in members if inspect.isfunction(it))
    return [it.__code__ for it in methods if inspect.isfunction(it)]
