"""The rows that a file keeps."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from firkin._frameworks import as_numpy

MOST_ROWS = 32


class Rows(NamedTuple):
    form: str
    """Either "value", to be passed as it is, or "frame", a dict of columns for a DataFrame."""
    data: Any

    def fresh(self) -> Any:
        """What to pass to a model, which may write to it."""
        data = copy.deepcopy(self.data)
        if self.form == "value":
            return data
        import pandas as pd

        return pd.DataFrame(data)


def few_of(sample: Any, as_inputs: bool = False) -> Rows:
    """At most `MOST_ROWS` of the caller's rows, evenly spaced, since data is often sorted.

    With `as_inputs`, a tuple or list of arrays is a network's several inputs, and not its rows.
    """
    if as_inputs and isinstance(sample, list | tuple):
        inputs = [as_numpy(each) for each in sample]
        if inputs and all(getattr(each, "shape", ()) for each in inputs):
            if len({each.shape[0] for each in inputs}) == 1:
                inputs = [_thinned(each) for each in inputs]
            return Rows("value", inputs if isinstance(sample, list) else tuple(inputs))
    if type(sample).__module__.startswith("polars") and hasattr(sample, "columns"):
        return Rows("frame", {name: _thinned(sample[name].to_numpy()) for name in sample.columns})
    if isinstance(sample, Mapping):
        return Rows("value", {name: _thinned(column) for name, column in sample.items()})
    return Rows("value", _thinned(sample))


def _thinned(rows: Any) -> Any:
    rows = as_numpy(rows)
    if not isinstance(rows, list | tuple) and not getattr(rows, "shape", ()):
        raise TypeError(
            "sample takes rows as the model does, such as an array, a DataFrame or a list of "
            f"texts, or False for none; not {type(rows).__name__}"
        )
    count = len(rows) if isinstance(rows, list | tuple) else rows.shape[0]
    if count == 0:
        raise ValueError("sample has no rows; pass at least one, or sample=False")
    kept = np.linspace(0, count - 1, min(count, MOST_ROWS)).astype(int)
    if isinstance(rows, list | tuple):
        return [as_numpy(rows[i]) for i in kept]
    if hasattr(rows, "iloc"):
        return rows.iloc[kept]
    if hasattr(rows, "tocsr"):
        return rows.tocsr()[kept]
    return np.asarray(rows[kept]) if isinstance(rows, np.memmap) else rows[kept]
