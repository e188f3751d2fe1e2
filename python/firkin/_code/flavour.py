"""A flavour of class is one whose methods a library generates, as `dataclass` does.

Such methods have no source, or belong to one release of the library. So a flavour stores what they
were generated from, and has the installed library generate them again.
"""

import types
from abc import ABC, abstractmethod
from typing import Any, NamedTuple


class Shape(NamedTuple):
    metaclass: Any
    name: str
    bases: tuple[type, ...]
    body: dict[str, Any]


class Flavour(ABC):
    name: str
    """Stored in files, as the key of the details in a class's recipe."""
    supersedes: tuple[str, ...] = ()
    """Flavours later in the list, whose work this one does too."""

    @abstractmethod
    def matches(self, cls: type) -> bool: ...

    @abstractmethod
    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        """Take what is generated out of `attributes`, and return the details."""

    def make(self, shape: Shape, details: Any) -> type | None:
        """The empty class, if it has to be made in a special way."""
        return None

    def set(self, cls: Any, name: str, value: Any) -> bool:
        """Take an entry that `reduce` added to the attributes, if this is one."""
        return False

    def complete(self, cls: Any, details: Any) -> None:  # noqa: B027 - optional
        """Called once the class has its methods."""

    def finish(self, cls: Any) -> None:  # noqa: B027 - optional
        """Called at the end of the load, when it also has all the data that refers back to it."""


def home_of(attribute: object) -> str | None:
    """The module in whose source a method is written."""
    function = getattr(attribute, "__func__", attribute)
    if not isinstance(function, types.FunctionType):
        return None
    return str(function.__globals__.get("__name__"))
