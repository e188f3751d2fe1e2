"""Makes an empty class without running the user's metaclass or `__init_subclass__`.

What those did when the class was defined is among its stored attributes. To run them again would
need keywords that nothing records, and would add to the registry of a class that already exists.
"""

import abc
import contextlib
import sys
from typing import Any

from firkin._names import is_installed_name

_HOOK = "__init_subclass__"


class _Made(BaseException):
    pass


class _Interrupter:
    """`type` calls `__set_name__` when the class is whole, and just before `__init_subclass__`."""

    cls: type | None = None

    def __set_name__(self, owner: type, name: str) -> None:
        self.cls = owner
        raise _Made


def library_metaclass(metaclass: type) -> Any:
    return next(each for each in metaclass.__mro__ if is_installed_name(each))


def make(
    metaclass: type, name: str, bases: tuple[type, ...], body: dict[str, object], run_hooks: bool
) -> type:
    """With `run_hooks`, libraries get to see the new class, since some register it somewhere."""
    library = library_metaclass(metaclass)
    if run_hooks and all(
        map(is_installed_name, _hooked(b for base in bases for b in base.__mro__))
    ):
        # A hook may need keywords, or a body.
        with contextlib.suppress(TypeError):
            cls: type = library.__new__(metaclass, name, bases, dict(body))
            library.__init__(cls, name, bases, body)
            return cls
    interrupter = _Interrupter()
    try:
        library.__new__(metaclass, name, bases, {**body, "__firkin_interrupter__": interrupter})
    except (_Made, RuntimeError):  # Before Python 3.12, type wraps it in the latter.
        if interrupter.cls is None:
            raise
    assert interrupter.cls is not None
    library.__delattr__(interrupter.cls, "__firkin_interrupter__")
    if issubclass(metaclass, abc.ABCMeta):
        sys.modules["_abc"]._abc_init(interrupter.cls)
    if run_hooks and can_run_library_hooks(interrupter.cls):
        with contextlib.suppress(TypeError):
            run_library_hooks(interrupter.cls)
    return interrupter.cls


def can_run_library_hooks(cls: type) -> bool:
    """False if one of them would go on, through `super`, to a hook of the user's."""
    installed = [is_installed_name(base) for base in _hooked(cls.__mro__[1:-1])]
    return installed == sorted(installed)


def run_library_hooks(cls: type, **keywords: object) -> None:
    first = next(filter(is_installed_name, _hooked(cls.__mro__[1:])))
    vars(first)[_HOOK].__get__(None, cls)(**keywords)


def set_attribute(cls: type, name: str, value: object) -> None:
    library_metaclass(type(cls)).__setattr__(cls, name, value)


def delete_attribute(cls: type, name: str) -> None:
    if name in vars(cls):
        library_metaclass(type(cls)).__delattr__(cls, name)


def _hooked(classes: Any) -> list[type]:
    return [cls for cls in classes if _HOOK in vars(cls)]
