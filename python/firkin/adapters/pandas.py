"""Frames, series and indexes, stored as their values rather than in pandas' private layout."""

from typing import Any

import numpy as np
import pandas as pd

from firkin._errors import CorruptFileError, IncompatibleError
from firkin.adapters import Adapter, pandas_arrays, pandas_scalars
from firkin.adapters._parts import ConstructorAdapter, owned, stored

try:
    from pandas.api.internals import create_dataframe_from_blocks
except ImportError:

    def create_dataframe_from_blocks(blocks: Any, index: Any, columns: Any) -> Any:  # type: ignore[no-redef,unused-ignore]
        """What pandas 2 lacks."""
        from pandas.core.internals import BlockManager
        from pandas.core.internals.api import make_block

        made = [make_block(values, placement, ndim=2) for values, placement in blocks]
        manager = BlockManager(made, [columns, index])
        return pd.DataFrame._from_mgr(manager, manager.axes)


def _stored_values(values: Any) -> Any:
    """An array that no other series, frame or index will have once it is loaded."""
    if isinstance(values.dtype, np.dtype):
        return stored(values)
    return values[:] if type(values) in pandas_arrays.SLICED_WITHOUT_COPY else values.copy()


def _owned_values(values: Any) -> Any:
    return owned(values) if isinstance(values, np.ndarray) else values


def _blocks_by_dtype(frame: Any) -> list[tuple[Any, Any]]:
    """Positions and values: a matrix for each numpy dtype, whatever pandas has consolidated."""
    groups: dict[Any, list[tuple[Any, Any]]] = {}
    blocks: list[tuple[Any, Any]] = []
    for block in frame._mgr.blocks:
        positions, values = block.mgr_locs.as_array, block.values
        if len(positions) > 0 and isinstance(values.dtype, np.dtype):
            groups.setdefault(values.dtype, []).append((positions, np.asarray(values)))
        else:
            for row, position in enumerate(positions):
                column = values if values.ndim == 1 else values[row]
                blocks.append(([position], _stored_values(column)))
    for dtype, parts in groups.items():
        positions = np.sort(np.concatenate([part[0] for part in parts]))
        # A lone block keeps its memory order, on which the last bits of BLAS's results depend.
        matrix = parts[0][1]
        if not np.array_equal(positions, parts[0][0]):
            matrix = np.empty((len(positions), len(frame)), dtype)
            for places, values in parts:
                matrix[positions.searchsorted(places)] = values
        blocks.append((positions, stored(matrix)))
    return sorted(blocks, key=lambda block: block[0][0])


def _own_attributes(value: Any) -> dict[str, object]:
    """What a user has set, as in `frame.source = ...`, and not what pandas caches."""
    cls = type(value)
    return {
        name: item
        for name, item in vars(value).items()
        if not name.startswith("_") and not hasattr(cls, name)
    }


class _LabelledAdapter(Adapter[Any]):
    def state(self, value: Any) -> object:
        state = {
            "attrs": dict(value.attrs),
            "attributes": _own_attributes(value),
            "unique_labels": not value.flags.allows_duplicate_labels,
        }
        return state if any(state.values()) else None

    def fill(self, value: Any, state: dict[str, Any]) -> None:
        for name in state["attributes"]:
            if name.startswith("_") or hasattr(type(value), name):
                raise IncompatibleError(
                    f"its attribute {name!a} would hide something of pandas' own. Remove it where "
                    "the model was saved."
                )
        vars(value).update(state["attributes"])
        value.attrs = state["attrs"]
        value.flags.allows_duplicate_labels = not state["unique_labels"]


class FrameAdapter(_LabelledAdapter):
    name = "pandas.frame"
    types = (pd.DataFrame,)

    def fields(self, value: Any) -> dict[str, object]:
        blocks = _blocks_by_dtype(value)
        positions = np.concatenate([np.zeros(0, np.int64), *(block[0] for block in blocks)])
        in_order = np.array_equal(positions, np.arange(len(positions)))
        return {
            "index": value.index,
            "columns": value.columns,
            "blocks": tuple(block[1] for block in blocks),
            "positions": None if in_order else positions,
        }

    def make(self, cls: Any, index: Any, columns: Any, blocks: Any, positions: Any) -> Any:
        placed, start = [], 0
        for values in blocks:
            stop = start + 1
            if isinstance(values, np.ndarray):
                # pandas 2.2 gets an array of objects for a column of a string dtype that it lacks.
                values = np.atleast_2d(values)
                stop = start + len(values)
            places = np.arange(start, stop) if positions is None else positions[start:stop]
            placed.append((_owned_values(values), places.astype(np.intp)))
            start = stop
        return create_dataframe_from_blocks(placed, index, columns)


class SeriesAdapter(_LabelledAdapter):
    name = "pandas.series"
    types = (pd.Series,)

    def fields(self, value: Any) -> dict[str, object]:
        return {"index": value.index, "values": _stored_values(value._values), "name": value.name}

    def make(self, cls: Any, index: Any, values: Any, name: object) -> Any:
        return cls(_owned_values(values), index=index, dtype=values.dtype, name=name, copy=False)


class SubclassAdapter(Adapter[Any]):
    """Holds a plain frame or series, so that trust in a subclass does not excuse its data."""

    name = "pandas.subclass"

    @staticmethod
    def _base(cls: type) -> Any:
        return pd.Series if issubclass(cls, pd.Series) else pd.DataFrame

    def accepts(self, cls: type) -> bool:
        base = self._base(cls)
        reducers = ("__reduce_ex__", "__reduce__")
        return base in cls.__mro__[1:] and all(
            getattr(cls, name) is getattr(base, name) for name in reducers
        )

    @staticmethod
    def _as_class(cls: Any, value: Any) -> Any:
        made = cls._from_mgr(value._mgr, value._mgr.axes)
        if isinstance(value, pd.Series):
            vars(made)["_name"] = value.name
        return made

    def fields(self, value: Any) -> dict[str, object] | None:
        state = value.__getstate__()
        if not isinstance(state, dict) or state.get("_mgr") is not value._mgr:
            return None
        return {"plain": self._as_class(self._base(type(value)), value)}

    def make(self, cls: Any, plain: Any) -> Any:
        if type(plain) is not self._base(cls):
            raise IncompatibleError(
                f"it was saved as a kind of {type(plain).__name__}, which the installed class is "
                "not. Load it with the version of the class that saved it."
            )
        return self._as_class(cls, plain)

    def state(self, value: Any) -> object:
        own = value.__getstate__()
        # pandas gives None for metadata that was never set. A state hook may drop what it likes.
        left_out = {"_mgr", *(name for name in value._metadata if not hasattr(value, name))}
        inherited = type(value).__getstate__ is pd.DataFrame.__getstate__
        state = {**(_own_attributes(value) if inherited else {}), **own}
        return {name: item for name, item in state.items() if name not in left_out}

    def fill(self, value: Any, state: dict[str, object]) -> None:
        value.__setstate__({**state, "_mgr": value._mgr})


class IndexAdapter(Adapter[Any]):
    name = "pandas.index"
    types = (
        pd.Index,
        pd.CategoricalIndex,
        pd.DatetimeIndex,
        pd.IntervalIndex,
        pd.PeriodIndex,
        pd.TimedeltaIndex,
    )

    def fields(self, value: Any) -> dict[str, object]:
        values = _stored_values(value._values)
        if isinstance(values, pd.arrays.DatetimeArray):
            pandas_arrays.set_frequency(values, None)
        timed = isinstance(value, pd.DatetimeIndex | pd.TimedeltaIndex)
        return {"values": values, "name": value.name, **({"freq": value.freq} if timed else {})}

    def make(self, cls: Any, values: Any, name: object, freq: Any = None) -> Any:
        made = pd.Index(_owned_values(values), values.dtype, False, name, tupleize_cols=False)
        if type(made) is not cls:
            raise CorruptFileError(f"it holds values of {values.dtype}. Get a sound copy.")
        if freq is not None:
            # The public setter regenerates the index, and refuses some that pandas itself makes.
            made._freq = freq
            pandas_arrays.set_frequency(made._data, freq)
            if made.freq is not freq:
                made.freq = freq
        return made


class MultiIndexAdapter(Adapter[Any]):
    name = "pandas.multi_index"
    types = (pd.MultiIndex,)

    def fields(self, value: Any) -> dict[str, object]:
        return {
            "levels": tuple(level.rename(None) for level in value.levels),
            "codes": tuple(stored(codes) for codes in value.codes),
            "names": tuple(value.names),
            "sortorder": value.sortorder,
        }

    def make(self, cls: Any, levels: Any, codes: Any, **fields: Any) -> Any:
        # The audit cannot tell the length of a level that holds a third party's array.
        for level, each in zip(levels, codes, strict=True):
            if len(each) > 0 and not -1 <= each.min() <= each.max() < len(level):
                raise CorruptFileError("its codes point outside its levels. Get a sound copy.")
        # pandas' own verification would change the codes of a level that holds a missing value.
        return cls(levels, [owned(each) for each in codes], verify_integrity=False, **fields)


ADAPTERS = (
    FrameAdapter(),
    SeriesAdapter(),
    SubclassAdapter(),
    IndexAdapter(),
    MultiIndexAdapter(),
    ConstructorAdapter("pandas.range_index", "start stop step name", pd.RangeIndex),
    *pandas_arrays.ADAPTERS,
    *pandas_scalars.ADAPTERS,
)
