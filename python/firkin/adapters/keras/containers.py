"""The containers with which Keras tracks what an object holds."""

from typing import Any

from keras.src.utils import tracking

from firkin.adapters import Reducer
from firkin.adapters.keras import backends


class TrackedReducer(Reducer):
    """Leaves out the tracker, which the container's owner sets again."""

    name = "keras.tracked"

    def accepts(self, cls: type) -> bool:
        return cls in backends.TRACKED

    def reduce(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, tracking.TrackedSet):
            return type(value), (set(value),)
        if isinstance(value, tracking.TrackedList):
            return type(value), (), None, iter(value)
        return type(value), (), None, None, iter(value.items())
