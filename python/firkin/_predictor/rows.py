"""Turns what callers pass as rows into what the core reads. It imports none of their libraries."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from firkin._core import NumberType, Predictor
from firkin._errors import InputError


class Rows(NamedTuple):
    data: Any
    """A matrix, the parts of a sparse one, or a list of columns."""
    names: Sequence[str] | None = None
    types: Sequence[NumberType] | None = None
    """Set for a frame. It is empty if the columns tell their own."""


class Reader:
    def __init__(self, native: Predictor) -> None:
        self._native = native
        self._names = native.feature_names
        # A server gets the same columns again and again.
        self._choose = functools.lru_cache(maxsize=16)(self._choose_columns)

    def __call__(self, X: Any) -> Rows:
        if isinstance(X, str | bytes):
            raise InputError("pass a list of documents or of rows, and not one text.")
        if hasattr(X, "iloc"):
            return self._pandas(X) if X.ndim == 2 else self._array(_pandas_values(X))
        if hasattr(X, "tocsr") and X.ndim == 2:
            X = X.tocsr()
            _require_real(X.dtype)
            return Rows((X.indptr, X.indices, X.data, X.shape[1]))
        if isinstance(X, Mapping):
            return self._columns(X, list(X))
        if isinstance(X, np.ndarray) and X.dtype.names:
            return self._columns(X, X.dtype.names)
        if hasattr(X, "schema") and hasattr(X, "columns"):
            return self._columns(X, X.column_names if hasattr(X, "column_names") else X.columns)
        if isinstance(X, Iterable) and not hasattr(X, "__array__"):
            X = list(X)
            if X and isinstance(X[0], Mapping):
                return self._records(X)
        return self._array(_as_array(X))

    def _array(self, X: Any) -> Rows:
        if X.ndim == 1 and (self._native.features == 1 or X.size == 0):
            X = X.reshape(len(X), 1 if len(X) else self._native.features or 0)
        if X.ndim != 2:
            raise InputError(
                f"rows have two dimensions, but these have {X.ndim}. For one row, pass [row]."
            )
        if X.dtype.kind in "OUST":
            return Rows(list(X.T))
        _require_real(X.dtype)
        return Rows(X)

    def _choose_columns(self, labels: tuple[Any, ...]) -> tuple[list[int], list[str] | None]:
        """The positions of the columns that the model reads, and the names to match them by."""
        names = [str(label) for label in labels]
        # Like scikit-learn, it takes labels that are not text for no names. XGBoost records them.
        named = any(isinstance(label, str) for label in labels) or set(self._names) <= set(names)
        if not self._names or not named:
            return list(range(len(labels))), names if named else None
        chosen = sorted(at for at in self._native.match(names) if at is not None) or [0]
        return chosen, [names[at] for at in chosen]

    def _pandas(self, frame: Any) -> Rows:
        chosen, names = self._choose(tuple(frame.columns.tolist()))
        if len(chosen) != frame.shape[1]:
            frame = frame.take(chosen, axis=1)
        dtypes = frame.dtypes.tolist()
        if all(isinstance(each, np.dtype) and each.kind in "biuf" for each in dtypes):
            return Rows(frame.to_numpy(np.float64), names, [_number_type(each) for each in dtypes])
        return Rows([_pandas_column(column) for _, column in frame.items()], names, ())

    def _columns(self, table: Any, labels: Sequence[Any]) -> Rows:
        chosen, names = self._choose(tuple(labels))
        columns = [_column(table[labels[at]], isinstance(table, Mapping)) for at in chosen]
        if any(np.ndim(each[0] if isinstance(each, tuple) else each) != 1 for each in columns):
            raise InputError("each column must be a list of values. For one row, pass [row].")
        return Rows(columns, names, ())

    def _records(self, records: list[Any]) -> Rows:
        labels = list(records[0])
        for row, record in enumerate(records):
            if not isinstance(record, Mapping) or record.keys() != records[0].keys():
                raise InputError(f"row {row} has other keys than row 0.", row)
        return self._columns({key: [each[key] for each in records] for key in labels}, labels)


def _as_array(values: Any) -> Any:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    if hasattr(values, "__array__"):
        return np.asarray(values)
    # As objects first, since numpy would turn numbers beside text into text.
    objects = np.array(values, object)
    kinds = set(map(type, objects.flat))
    if objects.ndim == 1 and kinds & {list, tuple, np.ndarray}:
        raise InputError("the rows differ in length.")
    numeric = all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds)
    return np.array(values) if numeric else objects


def _require_real(dtype: Any) -> None:
    if dtype.kind not in "biuf":
        raise InputError(f"the model takes real numbers or text, and not {dtype}.")


def _number_type(dtype: Any) -> NumberType:
    if dtype.kind == "f":
        return NumberType.FLOAT32 if dtype.itemsize == 4 else NumberType.FLOAT64
    if dtype.kind == "b":
        return NumberType.BOOL
    return NumberType.SMALL_INTEGER if dtype.itemsize <= 2 else NumberType.INTEGER


def _column(values: Any, is_plain: bool) -> Any:
    if is_plain and isinstance(values, list | tuple):
        # JSON's null, which pandas would have made NaN for the model.
        values = [np.nan if each is None else each for each in values]
    return _pandas_column(values) if hasattr(values, "iloc") else _as_array(values)


def _pandas_column(column: Any) -> Any:
    if column.dtype.name == "category":
        return column.array.codes, _pandas_values(column.array.categories)
    return _pandas_values(column)


def _pandas_values(column: Any) -> Any:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return column.to_numpy()
    if dtype.kind in "biuf":
        narrow = dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4
        return column.to_numpy(np.float32 if narrow else np.float64, na_value=np.nan)
    return column.to_numpy(object, na_value=np.nan)
