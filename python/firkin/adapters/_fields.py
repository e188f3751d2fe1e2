"""Reads settings that a native class was given but does not show, such as a file's `newline`.

No layout is assumed: a field is found by making instances whose value for it is known. Only memory
within the object is touched, and a pointer is never followed.
"""

import ctypes
import gc
import struct
from collections.abc import Iterable
from typing import Any

from firkin._errors import UnsavableError


class Field:
    """A C field of type `code`, as in `struct`, where "P" stands for a Python object or None."""

    def __init__(self, base: type, code: str, samples: Iterable[tuple[object, Any]]) -> None:
        self._code = code
        width = struct.calcsize(code)
        offsets = list(range(object.__basicsize__, base.__basicsize__ - width + 1, width))
        for sample, expected in samples:
            offsets = [at for at in offsets if self._read(sample, at) == expected]
        if not offsets:
            raise UnsavableError(
                f"firkin cannot read the settings of a {base.__name__} on this release of Python. "
                "Keep what it was made from instead, and make it again after loading"
            )
        self._offset = offsets[0]
        self.is_certain = len(offsets) == 1

    def of(self, value: object) -> Any:
        return self._read(value, self._offset)

    def set_integer(self, value: object, number: int) -> None:
        assert self.is_certain
        assert self._code == "i"
        ctypes.c_int.from_address(id(value) + self._offset).value = number

    def _read(self, value: object, offset: int) -> Any:
        held = gc.get_referents(value) if self._code == "P" else None
        raw = ctypes.string_at(id(value) + offset, struct.calcsize(self._code))
        (number,) = struct.unpack(self._code, raw)
        return number if held is None else next((it for it in held if id(it) == number), None)
