"""What the caller has said about saving their own classes."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
STORED = "__firkin_registration__"
"""Where a class that travels as code has its registration, since the loader cannot repeat that."""


class Registration(NamedTuple):
    save: Callable[[Any], object] | None
    restore: Callable[[Any], object] | None
    transient: frozenset[str]


_registrations: dict[type, Registration] = {}


def register(
    cls: type[T],
    *,
    save: Callable[[T], object] | None = None,
    restore: Callable[[Any], T] | None = None,
    transient: Iterable[str] = (),
) -> type[T]:
    """Say how instances of `cls` are saved. Returns `cls`; a second call replaces the first.

    Registering grants no trust: `load` still needs the class in `trust`.

    Args:
        cls: The class.
        save: Returns what is to be stored for an instance of exactly this class.
        restore: Makes the instance again from that. For a library's class, or one that is
            imported, the loading process must register it too.
        transient: Attributes to leave out, also of subclasses. They come back as None, unless the
            class has an attribute of that name, such as a `cached_property`. A class can list
            them itself, as `__firkin_transient__`.
    """
    if not isinstance(cls, type):
        raise TypeError(f"register takes a class, not {cls!r}")
    if any(function is not None and not callable(function) for function in (save, restore)):
        raise TypeError("save and restore must be functions")
    if save is not None and restore is None:
        raise ValueError("save needs restore as well, or the model could not be loaded")
    names = _attribute_names(transient)
    if save is not None and names:
        raise ValueError("save decides what is stored, so leave transient attributes out there")
    _registrations[cls] = Registration(save, restore, names)
    return cls


def registration_of(cls: type) -> Registration | None:
    stored = vars(cls).get(STORED)
    if cls in _registrations or stored is None:
        return _registrations.get(cls)
    save, restore, transient = stored
    return Registration(save, restore, frozenset(transient))


def transient_names(cls: type) -> frozenset[str]:
    names: frozenset[str] = frozenset()
    for base in cls.__mro__:
        if "__firkin_transient__" in base.__dict__:
            names |= _attribute_names(base.__dict__["__firkin_transient__"])
        if registration := registration_of(base):
            names |= registration.transient
    return names


def _attribute_names(names: Iterable[str]) -> frozenset[str]:
    found = frozenset([names] if isinstance(names, str) else names)
    if not all(isinstance(name, str) for name in found):
        raise TypeError("transient takes the names of attributes")
    return found
