"""Makes what only a pickle describes. firkin's own saves never use these adapters."""

import pickle
import sys
from typing import Any

from firkin._errors import IncompatibleError
from firkin.adapters import Adapter


class _ForLoading(Adapter[Any]):
    def fields(self, value: object) -> None:
        return None


class BuiltinSubclassAdapter(_ForLoading):
    """Protocols 0 and 1 make a subclass of `tuple`, `str` and the like past its own `__new__`."""

    name = "pickles.builtin_subclass"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, int | float | str | bytes | bytearray | tuple | set | frozenset)

    def make(self, cls: Any, value: Any) -> Any:
        base: Any = type(value)
        made = base.__new__(cls, value)
        if type(value) in (bytearray, set):
            base.__init__(made, value)
        return made

    def fill(self, value: Any, state: Any) -> None:
        if hasattr(value, "__setstate__"):
            value.__setstate__(state)
        else:
            vars(value).update(state)


class CythonAdapter(_ForLoading):
    """A compiled class's state is its fields in order, and a checksum says which fields."""

    name = "pickles.cython"

    def accepts(self, cls: type) -> bool:
        return True

    def make(self, cls: Any, checksum: int) -> Any:
        # The class chooses the helper that knows its checksum. The file does not.
        for base in cls.__mro__:
            helper = getattr(sys.modules[base.__module__], f"__pyx_unpickle_{base.__name__}", None)
            if helper is not None:
                return helper(cls, checksum, None)
        raise IncompatibleError(
            "Cython pickled it, and the installed class is not pickled that way. Load it with the "
            "version of the class that saved it."
        )

    def fill(self, value: Any, state: object) -> None:
        value.__setstate__(state)


class DiscardedCallsAdapter(_ForLoading):
    name = "pickles.discarded_calls"
    saved_as = pickle._Stop  # type: ignore[attr-defined]

    def make(self, cls: Any, value: object, discarded: object) -> object:
        return value


ADAPTERS = (BuiltinSubclassAdapter(), CythonAdapter(), DiscardedCallsAdapter())
