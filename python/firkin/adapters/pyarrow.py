"""Arrow types and arrays, which pandas' ArrowDtype columns hold.

Arrow's own pickles and IPC streams keep what a slice or a null hides, and are not validated.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from firkin._errors import CorruptFileError, UnsavableError
from firkin.adapters import Adapter
from firkin.adapters._parts import (
    arrow_bytes,
    arrow_offsets,
    arrow_slice,
    stored,
    to_lengths,
    to_offsets,
)

# For each class, the function that makes it and the attributes that are its arguments.
_FACTORIES: dict[type, tuple[Callable[..., Any], str]] = {
    pa.Field: (pa.field, "name type nullable metadata"),
    pa.TimestampType: (pa.timestamp, "unit tz"),
    pa.Time32Type: (pa.time32, "unit"),
    pa.Time64Type: (pa.time64, "unit"),
    pa.DurationType: (pa.duration, "unit"),
    pa.FixedSizeBinaryType: (pa.binary, "byte_width"),
    pa.ListType: (pa.list_, "value_field"),
    pa.LargeListType: (pa.large_list, "value_field"),
    pa.FixedSizeListType: (pa.list_, "value_field list_size"),
    pa.MapType: (pa.map_, "key_field item_field keys_sorted"),
    pa.DictionaryType: (pa.dictionary, "index_type value_type ordered"),
    **{
        getattr(pa, f"Decimal{bits}Type"): (getattr(pa, f"decimal{bits}"), "precision scale")
        for bits in (32, 64, 128, 256)
        if hasattr(pa, f"Decimal{bits}Type")
    },
}
# The width of the offsets of each type of string, and of list.
_STRINGS = {"string": "i4", "binary": "i4", "large_string": "i8", "large_binary": "i8"}
_LISTS = {pa.ListType: "i4", pa.LargeListType: "i8", pa.MapType: "i4"}
_VIEWS = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}


class TypeAdapter(Adapter[Any]):
    name = "pyarrow.type"
    types = (pa.DataType, pa.StructType, *_FACTORIES)

    def fields(self, value: Any) -> dict[str, object] | None:
        if type(value) is pa.StructType:
            return {"arguments": tuple(value)}
        if type(value) is not pa.DataType:
            names = _FACTORIES[type(value)][1].split()
            return {"arguments": tuple(getattr(value, name) for name in names)}
        with contextlib.suppress(ValueError):
            if pa.type_for_alias(str(value)) == value:
                return {"arguments": (str(value),)}
        return None

    def make(self, cls: Any, arguments: tuple[Any, ...]) -> Any:
        if cls is pa.StructType:
            return pa.struct(arguments)
        return (pa.type_for_alias if cls is pa.DataType else _FACTORIES[cls][0])(*arguments)


class ChunksAdapter(Adapter[Any]):
    name = "pyarrow.chunks"
    types = (pa.ChunkedArray,)

    def fields(self, value: Any) -> dict[str, object]:
        chunks = value.chunks
        if len(chunks) != 1:
            # Where the chunks end is only history, unless they are too large for one array.
            with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                chunks = [pa.concat_arrays(chunks) if chunks else pa.nulls(0, value.type)]
        return {"chunks": tuple(chunks)}

    def make(self, cls: Any, chunks: tuple[Any, ...]) -> Any:
        return pa.chunked_array(chunks)


def _take_apart(array: Any) -> tuple[Any, Any, list[Any]] | None:
    """The data, lengths and children of an array with no nulls, if its layout is known."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return None, None, [array.storage]
    if str(kind) in _STRINGS:
        try:
            array.validate(full=True)
        except pa.ArrowInvalid as error:
            raise UnsavableError(f"{error}; keep bytes in a binary column") from error
        return *arrow_bytes(array, _STRINGS[str(kind)]), []
    if type(kind) in _LISTS:
        offsets = arrow_offsets(array, _LISTS[type(kind)])
        return None, to_lengths(offsets), [array.values[offsets[0] : offsets[-1]]]
    if type(kind) is pa.FixedSizeListType:
        return None, None, [array.flatten()]
    if type(kind) is pa.StructType:
        return None, None, array.flatten()
    if type(kind) is pa.DictionaryType:
        return None, None, [array.indices, array.dictionary]
    if kind == pa.null():
        return None, None, []
    if kind == pa.bool_():
        return stored(array.to_numpy(zero_copy_only=False)), None, []
    if kind.num_fields > 0 or kind.num_buffers != 2:
        return None
    width = kind.bit_width // 8
    data = arrow_slice(array, 1, "u1", array.offset * width, (array.offset + len(array)) * width)
    if width in (2, 4, 8):  # The codecs do better when they know the items.
        data = data.view(f"{'f' if pa.types.is_floating(kind) else 'i'}{width}")
    return stored(data), None, []


def _child_types(kind: Any) -> list[Any]:
    if isinstance(kind, pa.BaseExtensionType):
        return [kind.storage_type]
    if type(kind) is pa.DictionaryType:
        return [kind.index_type, kind.value_type]
    return [kind.field(i).type for i in range(kind.num_fields)]


def _put_together(kind: Any, count: int, data: Any, lengths: Any, children: Any) -> Any:
    # Arrow aborts the process on children of the wrong type, and on a map with null keys.
    if [child.type for child in children] != _child_types(kind):
        raise ValueError("its children are not of the types that it declares")
    if type(kind) is pa.MapType and (children[0].null_count or children[0].field(0).null_count):
        raise ValueError("a key is null")
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(children[0])
    if type(kind) is pa.DictionaryType:
        return pa.DictionaryArray.from_arrays(*children, ordered=kind.ordered, safe=True)
    if kind == pa.null():
        return pa.nulls(0)

    parts = []
    if (width := _STRINGS.get(str(kind)) or _LISTS.get(type(kind))) is not None:
        offsets = to_offsets(lengths)
        if offsets[-1] > np.iinfo(width).max:
            raise ValueError("it is too long for its type")
        parts.append(offsets.astype(width, copy=False))
    if kind == pa.bool_():
        data = np.packbits(data, bitorder="little") if len(data) == count else None
    if str(kind) in _STRINGS or (width is None and kind.num_buffers == 2):
        parts.append(np.require(data, requirements=["C", "A"]).view("u1"))
    buffers = [None, *map(pa.py_buffer, parts)]
    array = pa.Array.from_buffers(kind, count, buffers, children=list(children) or None)
    # The audit has seen the offsets. Beyond text, a full validation only judges the values.
    array.validate(full=str(kind) in _STRINGS)
    return array


class ArrayAdapter(Adapter[Any]):
    """Stores which rows are missing, and the other rows as an array with no nulls."""

    name = "pyarrow.array"
    saved_as = pa.Array

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, pa.Array)

    def fields(self, value: Any) -> dict[str, object] | None:
        kind, missing = value.type, None
        if str(kind) in _VIEWS:
            value = value.cast(_VIEWS[str(kind)])
        if value.null_count > 0 and not isinstance(kind, pa.BaseExtensionType):
            # A dictionary's own nulls are values like any other.
            nulls = (value.indices if type(kind) is pa.DictionaryType else value).is_null()
            missing = nulls.to_numpy(zero_copy_only=False)
            try:
                value = value.filter(pa.array(~missing))
            except pa.ArrowNotImplementedError:
                return None
        if (parts := _take_apart(value)) is None:
            return None
        data, lengths, children = parts
        shape = {"type": kind, "missing": missing, "count": len(value)}
        return {**shape, "data": data, "lengths": lengths, "children": tuple(children)}

    def make(self, cls: Any, type: Any, missing: Any, count: int, **parts: Any) -> Any:
        try:
            array = _put_together(_VIEWS.get(str(type), type), count, **parts)
            if len(array) != count:
                raise ValueError(f"it has {len(array)} values instead of {count}")
        except (ValueError, TypeError, IndexError) as error:
            raise CorruptFileError(
                f"its parts do not fit its type ({error}). Get a sound copy."
            ) from error
        if missing is not None:
            array = array.take(pa.array(np.cumsum(~missing) - 1, mask=missing))
        return array.cast(type) if str(type) in _VIEWS else array


ADAPTERS = (TypeAdapter(), ChunksAdapter(), ArrayAdapter())
