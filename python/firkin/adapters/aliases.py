"""Objects that are saved as the way to another: a wrapper, and a lock's or stream's method."""

import _thread
import collections.abc
from typing import Any

from firkin._names import Name
from firkin.adapters import RUNTIME_METHODS, Adapter
from firkin.adapters.streams import standard_name


class WrappedAdapter(Adapter[Any]):
    """What `firkin.parallel.wrap` returned is saved as what it was given."""

    def __init__(self, name: str, saved_as: Any, *classes: str) -> None:
        self.name, self.saved_as, self._classes = name, saved_as, classes

    def accepts(self, cls: type) -> bool:
        return cls.__module__ == "firkin.parallel._wrapping" and cls.__name__ in self._classes

    def fields(self, value: Any) -> dict[str, object]:
        return {"content": value._firkin_object}

    def make(self, cls: Any, content: object) -> object:
        return content


class MethodAdapter(Adapter[Any]):
    """Is found by its name, as a lock's class has none and a standard stream's may be any."""

    name = "aliases.method"
    saved_name = Name("types", "BuiltinMethodType")

    def for_value(self, value: Any) -> Adapter[Any] | None:
        owner = value.__self__
        return self if type(owner) is _thread.LockType or standard_name(owner) else None

    def fields(self, value: Any) -> dict[str, object]:
        return {"owner": value.__self__, "name": value.__name__}

    def make(self, cls: Any, owner: object, name: str) -> object:
        if name not in RUNTIME_METHODS:
            raise ValueError(f"{name!a} is not a method of a lock or a stream")
        return getattr(owner, name)


METHOD = MethodAdapter()

ADAPTERS = (
    WrappedAdapter("aliases.function", collections.abc.Callable, "WrappedFunction"),
    WrappedAdapter("aliases.object", collections.abc.Container, "Wrapped", "WrappedCallable"),
    METHOD,
)
