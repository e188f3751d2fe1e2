"""pandas' extension arrays and their dtypes."""

import functools
import itertools
from typing import Any

import numpy as np
import pandas as pd
from pandas import arrays
from pandas.core.arrays.sparse import make_sparse_index
from pandas.core.dtypes.dtypes import NumpyEADtype

from firkin._errors import CorruptFileError, UnsavableError
from firkin.adapters import Adapter
from firkin.adapters._parts import ConstructorAdapter, arrow_bytes, owned, stored, to_offsets


def set_frequency(array: Any, freq: Any) -> None:
    """Until pandas 3.1 an array has a frequency, which is also that of an index around it."""
    if hasattr(array, "_freq"):
        array._freq = freq


@functools.cache
def _string_dtype(storage: str, na: str) -> Any:
    """The nearest dtype that this installation has. pandas 2.2 has only `object` for one."""
    try:
        if na == "NA":
            return pd.StringDtype(storage)
        if hasattr(pd.StringDtype("python"), "_na_value"):
            return pd.StringDtype(storage, na_value=np.nan)
        return pd.StringDtype("pyarrow_numpy") if storage == "pyarrow" else np.dtype(object)
    except ImportError:
        return _string_dtype("python", na)


def _na_name(dtype: Any) -> str:
    return "NA" if dtype.na_value is pd.NA else "nan"


def _python_strings(strings: Any, na: str) -> Any:
    dtype = _string_dtype("python", na)
    if isinstance(dtype, np.dtype):
        return np.where(pd.isna(strings), np.nan, strings)
    return pd.array(strings, dtype=dtype, copy=False)


def _with_variants(cls: Any) -> tuple[type, ...]:
    """pandas 2 has a subclass for strings that are missing as NaN."""
    variant = f"{cls.__name__}NumpySemantics"
    return cls, *(each for each in cls.__subclasses__() if each.__name__ == variant)


class StringDtypeAdapter(Adapter[Any]):
    name = "pandas.string_dtype"
    types = (pd.StringDtype,)

    def fields(self, value: Any) -> dict[str, object]:
        return {"storage": value.storage.removesuffix("_numpy"), "na": _na_name(value)}

    def make(self, cls: Any, storage: str, na: str) -> Any:
        return _string_dtype(storage, na)


class StringsAdapter(Adapter[Any]):
    name = "pandas.strings"
    types = _with_variants(arrays.StringArray)
    saved_as = types[0]

    def fields(self, value: Any) -> dict[str, object]:
        strings = np.where(value.isna(), np.array(None), np.asarray(value))
        return {"values": strings, "na": _na_name(value.dtype)}

    def make(self, cls: Any, values: Any, na: str) -> Any:
        return _python_strings(values, na)


class ArrowStringsAdapter(Adapter[Any]):
    """Holds nothing of pyarrow's, so that it loads where that is not installed."""

    name = "pandas.arrow_strings"
    types = _with_variants(arrays.ArrowStringArray)
    saved_as = types[0]

    def fields(self, value: Any) -> dict[str, object]:
        import pyarrow as pa

        chunks = value.__arrow_array__().cast(pa.large_string())
        array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        try:
            array.validate(full=True)
        except pa.ArrowInvalid as error:
            raise UnsavableError(f"{error}; keep bytes in a binary column") from error
        text, lengths = arrow_bytes(array, np.int64)
        missing = array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None
        if missing is not None and lengths[missing].any():
            text, lengths = arrow_bytes(array.fill_null(""), np.int64)
        return {"text": text, "lengths": lengths, "missing": missing, "na": _na_name(value.dtype)}

    def make(self, cls: Any, text: Any, lengths: Any, missing: Any, na: str) -> Any:
        dtype = _string_dtype("pyarrow", na)
        parts = np.ascontiguousarray(text), to_offsets(lengths), missing
        try:
            if getattr(dtype, "storage", "python") == "python":
                return _python_strings(self._decode(*parts), na)
            return dtype.__from_arrow__(self._wrap(*parts))
        except ValueError as error:
            raise CorruptFileError(f"its text is not UTF-8 ({error}). Get a sound copy.") from error

    @staticmethod
    def _decode(text: Any, offsets: Any, missing: Any) -> Any:
        raw = text.tobytes()
        strings = np.empty(len(offsets) - 1, object)
        strings[:] = [raw[a:b].decode() for a, b in itertools.pairwise(offsets.tolist())]
        if missing is not None:
            strings[missing] = None
        return strings

    @staticmethod
    def _wrap(text: Any, offsets: Any, missing: Any) -> Any:
        import pyarrow as pa

        valid = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
        buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(text)]
        array = pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
        array.validate(full=True)
        return array


class ArrowAdapter(Adapter[Any]):
    name = "pandas.arrow"
    types = (arrays.ArrowExtensionArray,)

    def fields(self, value: Any) -> dict[str, object]:
        return {"values": value.__arrow_array__()}

    def make(self, cls: Any, values: Any) -> Any:
        return cls(values)


class MaskedAdapter(Adapter[Any]):
    name = "pandas.masked"
    types = (arrays.BooleanArray, arrays.FloatingArray, arrays.IntegerArray)

    def fields(self, value: Any) -> dict[str, object]:
        # What lies under the mask is left over from earlier values.
        values = value.to_numpy(value.dtype.numpy_dtype, na_value=0)
        return {"values": stored(values), "missing": value.isna()}

    def make(self, cls: Any, values: Any, missing: Any) -> Any:
        return cls(owned(values), owned(missing))


class CategoricalAdapter(Adapter[Any]):
    name = "pandas.categorical"
    types = (pd.Categorical,)

    def fields(self, value: Any) -> dict[str, object]:
        codes = stored(value.codes)
        return {"codes": codes, "categories": value.categories, "ordered": value.ordered}

    def make(self, cls: Any, codes: Any, categories: Any, ordered: bool) -> Any:
        return cls.from_codes(owned(codes), dtype=pd.CategoricalDtype(categories, ordered))


class TimesAdapter(Adapter[Any]):
    name = "pandas.times"
    types = (arrays.DatetimeArray, arrays.TimedeltaArray)

    def fields(self, value: Any) -> dict[str, object]:
        return {
            "values": stored(value.asi8.view(f"{value.dtype.kind}8[{value.unit}]")),
            "tz": getattr(value, "tz", None),
            "freq": getattr(value, "_freq", None),
        }

    def make(self, cls: Any, values: Any, tz: Any, freq: Any) -> Any:
        made = pd.array(owned(values), dtype=values.dtype, copy=False)
        if tz is not None:
            # Not a view, which in pandas 2.1 takes any unit for nanoseconds.
            made = made.tz_localize("UTC").tz_convert(tz)
        set_frequency(made, freq)
        return made


class PeriodsAdapter(Adapter[Any]):
    name = "pandas.periods"
    types = (arrays.PeriodArray,)

    def fields(self, value: Any) -> dict[str, object]:
        return {"values": stored(value.asi8), "freq": value.dtype.freq}

    def make(self, cls: Any, values: Any, freq: Any) -> Any:
        return cls(owned(values), dtype=pd.PeriodDtype(freq))


class IntervalsAdapter(ConstructorAdapter):
    def make(self, cls: Any, **fields: Any) -> Any:
        return cls.from_arrays(**fields)


class SparseAdapter(Adapter[Any]):
    name = "pandas.sparse"
    types = (arrays.SparseArray,)

    def fields(self, value: Any) -> dict[str, object]:
        return {
            "values": stored(value.sp_values),
            "indices": stored(value.sp_index.to_int_index().indices),
            "length": len(value),
            "kind": value.kind,
            "dtype": value.dtype,
        }

    def make(self, cls: Any, values: Any, indices: Any, length: int, kind: str, dtype: Any) -> Any:
        # The public constructors differ by release, and infer a dtype for objects.
        return cls._simple_new(
            owned(values), make_sparse_index(length, owned(indices), kind), dtype
        )


class NumpyBackedAdapter(Adapter[Any]):
    name = "pandas.numpy_backed"
    types = (arrays.NumpyExtensionArray,)

    def fields(self, value: Any) -> dict[str, object]:
        return {"values": stored(value)}

    def make(self, cls: Any, values: Any) -> Any:
        return cls(owned(values))


class PositionalAdapter(ConstructorAdapter):
    """For a constructor whose parameters are not named as its attributes are."""

    def make(self, cls: Any, **fields: Any) -> Any:
        return cls(*(fields[name] for name in self._keywords))


_MASKED_DTYPES = "Boolean Float32 Float64 Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64"

ADAPTERS = (
    StringsAdapter(),
    ArrowStringsAdapter(),
    ArrowAdapter(),
    MaskedAdapter(),
    CategoricalAdapter(),
    TimesAdapter(),
    PeriodsAdapter(),
    IntervalsAdapter("pandas.intervals", "left right closed", arrays.IntervalArray),
    SparseAdapter(),
    NumpyBackedAdapter(),
    StringDtypeAdapter(),
    PositionalAdapter("pandas.numpy_dtype", "numpy_dtype", NumpyEADtype),
    PositionalAdapter("pandas.sparse_dtype", "subtype fill_value", pd.SparseDtype),
    ConstructorAdapter("pandas.arrow_dtype", "pyarrow_dtype", pd.ArrowDtype),
    ConstructorAdapter("pandas.categorical_dtype", "categories ordered", pd.CategoricalDtype),
    ConstructorAdapter("pandas.interval_dtype", "subtype closed", pd.IntervalDtype),
    ConstructorAdapter("pandas.period_dtype", "freq", pd.PeriodDtype),
    ConstructorAdapter("pandas.zoned_dtype", "unit tz", pd.DatetimeTZDtype),
    ConstructorAdapter(
        "pandas.masked_dtype", "", *(getattr(pd, f"{name}Dtype") for name in _MASKED_DTYPES.split())
    ),
)

SLICED_WITHOUT_COPY = {cls for adapter in ADAPTERS for cls in adapter.types} - {arrays.SparseArray}
