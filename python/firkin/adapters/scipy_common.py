"""What scipy's adapters share."""

import contextlib
from collections.abc import Iterator
from typing import Any

from firkin.adapters import Adapter, inherits_pickling


def is_from_scipy(cls: type) -> bool:
    return str(cls.__module__).startswith("scipy.")


class AttributeAdapter(Adapter[Any]):
    """Saves some attributes as fields, and leaves out those that `make` works out again.

    Any other attribute, such as a subclass's, is kept as state, which takes trust unless the
    catalog names it. Subclasses of `types` are accepted, and their `__init__` is never called.
    """

    saved = ""
    """The attributes that are fields, separated by spaces."""
    derived = ""
    """The attributes that `make` restores by other means, in any supported release."""

    def accepts(self, cls: type) -> bool:
        has_own_slots = any(
            vars(base).get("__slots__") and not is_from_scipy(base) for base in cls.__mro__
        )
        return not has_own_slots and any(inherits_pickling(cls, base) for base in self.types)

    def fields(self, value: Any) -> dict[str, object] | None:
        try:
            return {name: getattr(value, name) for name in self.saved.split()} | self.more(value)
        except AttributeError:
            return None  # A subclass that never ran scipy's `__init__`.

    def more(self, value: Any) -> dict[str, object]:
        """The fields that are not simply attributes."""
        return {}

    def state(self, value: Any) -> dict[str, object] | None:
        known = {*self.saved.split(), *self.derived.split()}
        attributes = getattr(value, "__dict__", {})
        return {name: item for name, item in attributes.items() if name not in known} or None

    def fill(self, value: Any, state: dict[str, object]) -> None:
        vars(value).update(state)


@contextlib.contextmanager
def skipping(value: object, method: str) -> Iterator[None]:
    """Makes one method of one new object do nothing, to run the rest of scipy's own set-up."""
    vars(value)[method] = lambda: None
    yield
    del vars(value)[method]
