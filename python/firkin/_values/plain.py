"""numpy's arrays and Python's scalars as variables."""

from typing import Any

import numpy as np

from firkin._frameworks import Array, Variable
from firkin._values.contents import SCALARS


class Replaced(Variable):
    """Writing changes nothing but gives a new value, so it can be tried before anything is done."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def read(self) -> Array:
        if isinstance(self._value, bytes | bytearray) and not isinstance(self._value, np.generic):
            return np.frombuffer(self._value, np.uint8)
        return np.asarray(self._value)

    def write(self, array: Array) -> object:
        old = self._value
        if _is_same(self.read(), array):
            return None
        if isinstance(old, np.ndarray):
            new = np.empty_like(old, array.dtype)
            new[...] = array
            return new
        if isinstance(old, np.generic):
            return array[()]
        return type(old)(array.tobytes() if isinstance(old, bytes | bytearray) else array.item())

    def takes(self, dtype: "np.dtype[Any]") -> bool:
        """Python's integers have no size, and the length of a text is part of its value."""
        mine = self.read().dtype
        if type(self._value) is int:
            return dtype.kind in "iuO"
        return dtype == mine or (dtype.kind == mine.kind and mine.kind in "SU")


class _InPlace(Variable):
    def __init__(self, array: Array) -> None:
        self._array = array

    def read(self) -> Array:
        return self._array

    def write(self, array: Array) -> None:
        self._array[...] = array


def plain_variable(obj: object, learned: bool) -> Variable | None:
    """An estimator's arrays may be the caller's training data, so those are never written to."""
    if isinstance(obj, np.ndarray):
        if obj.dtype == object and not all(x is None or isinstance(x, SCALARS) for x in obj.flat):
            return None
        if isinstance(obj, np.ma.MaskedArray):
            return None
        writable = obj.flags.writeable and not isinstance(obj, np.memmap)
        return _InPlace(obj) if writable and not learned else Replaced(obj)
    return Replaced(obj) if learned and isinstance(obj, (*SCALARS, bytearray)) else None


def _is_same(old: Array, new: Array) -> bool:
    if old.dtype != new.dtype:
        return False
    return (
        repr(old.tolist()) == repr(new.tolist())
        if old.dtype.kind in "OT"
        else (old.tobytes() == new.tobytes())
    )
