"""What the adapters of pandas, pyarrow and the time zone libraries share."""

import contextlib
from typing import Any

import numpy as np

from firkin.adapters import Adapter


class ConstructorAdapter(Adapter[Any]):
    """For a value that has an attribute for each keyword of its constructor."""

    def __init__(self, name: str, keywords: str, *types: type) -> None:
        self.name = name
        self.types = types
        self._keywords = keywords.split()

    def fields(self, value: Any) -> dict[str, object]:
        return {keyword: getattr(value, keyword) for keyword in self._keywords}

    def make(self, cls: Any, **fields: Any) -> Any:
        return cls(**fields)


def stored(array: Any) -> Any:
    """An array to save, which does not show how its owner came by it.

    pandas shares memory between objects only until one is written to, by bookkeeping that a file
    does not keep, so each must load with its own. The "private_arrays" check sees to that for
    numbers, which are then still stored once.
    """
    array = np.asarray(array)
    if array.dtype.hasobject:
        return array.copy(order="K")
    view = array.view()
    view.setflags(write=False)  # A read-only array cannot be saved as a writable one instead.
    return view


def owned(array: Any) -> Any:
    """A loaded array, made writable. One of objects is never copied: a cycle may yet fill it."""
    if array.dtype.hasobject:
        return array
    if not (array.flags.forc and array.flags.aligned):
        return array.copy(order="K")
    with contextlib.suppress(ValueError):  # The caller asked for the file to be mapped.
        array.setflags(write=True)
    return array


def to_lengths(offsets: Any) -> Any:
    """Lengths are smaller than offsets, and cannot run backwards."""
    lengths = np.diff(offsets)
    return lengths.astype(np.min_scalar_type(lengths.max(initial=0)))


def to_offsets(lengths: Any) -> Any:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def arrow_slice(array: Any, buffer: int, dtype: Any, start: int, stop: int) -> Any:
    """Items of one of an Arrow array's buffers, with no copy."""
    if start == stop:
        return np.zeros(0, dtype)
    return np.frombuffer(array.buffers()[buffer], dtype, stop)[start:]


def arrow_offsets(array: Any, dtype: Any) -> Any:
    if len(array) == 0:
        return np.zeros(1, dtype)
    return arrow_slice(array, 1, dtype, array.offset, array.offset + len(array) + 1)


def arrow_bytes(array: Any, offset_dtype: Any) -> tuple[Any, Any]:
    """The bytes that an Arrow array of strings covers, and the length of each string."""
    offsets = arrow_offsets(array, offset_dtype)
    return stored(arrow_slice(array, 2, np.uint8, offsets[0], offsets[-1])), to_lengths(offsets)
