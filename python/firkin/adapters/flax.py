"""The few of flax's objects whose own pickling loses something."""

from typing import Any

from flax import ids
from flax.core import FrozenDict

from firkin._names import Name
from firkin.adapters import Adapter


class FrozenDictAdapter(Adapter[Any]):
    """Its own pickle sorts the keys, and takes apart every pytree that it holds."""

    name = "flax.frozen_dict"
    types = (FrozenDict,)
    saved_name = Name("flax.core", "FrozenDict")

    def fields(self, value: Any) -> dict[str, object]:
        return {"items": value._dict}

    def make(self, cls: Any, items: dict[Any, Any]) -> Any:
        # Otherwise it would copy a dict that is held many times, once for each.
        return cls(items, __unsafe_skip_copy__=True)


class IdAdapter(Adapter[Any]):
    """Is numbered anew, since linen shares the weights of modules with equal numbers."""

    name = "flax.id"
    types = (ids.FlaxId,)

    def fields(self, value: Any) -> dict[str, object]:
        return {}

    def make(self, cls: Any) -> Any:
        return ids.uuid()


ADAPTERS = (FrozenDictAdapter(), IdAdapter())
