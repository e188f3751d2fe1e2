"""A model's output as plain arrays, and how far one output is from another."""

import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from firkin._core import rounding_scales, rounding_tolerance
from firkin._frameworks import as_numpy
from firkin._proof.table import Array

_is_number = np.frompyfunc(lambda cell: isinstance(cell, numbers.Real), 1, 1)


class Gap(NamedTuple):
    """How one array differs from the recorded one."""

    size: float
    """The largest absolute difference, which is infinite between labels or shapes."""
    beyond_rounding: Array
    """For each value."""
    text: str = ""


def parts_of(output: Any) -> list[Any]:
    """Arrays of numbers or text, and sparse matrices, whichever containers a release returns."""
    output = as_numpy(output)
    if isinstance(output, Mapping):
        output = [output[key] for key in sorted(output, key=str)]
    if isinstance(output, list | tuple) and not all(map(np.isscalar, output)):
        return [part for each in output for part in parts_of(each)]
    if hasattr(output, "tocoo"):
        return [output]
    cells = np.array(output, object if isinstance(output, list | tuple) else None, ndmin=1)
    if cells.dtype.type.__module__ == "ml_dtypes":
        return [cells.astype(np.float32)]
    if cells.dtype.kind in "biufc":
        return [cells]
    if cells.dtype.kind != "O":
        return [cells.astype(str)]
    numeric = _is_number(cells).astype(bool)
    values = np.where(numeric, cells, 0).astype(float)
    texts = np.array(np.frompyfunc(str, 1, 1)(np.where(numeric, "", cells)), str)
    return [values] if numeric.all() else [values, texts] if numeric.any() else [texts]


def is_finite(part: Any) -> bool:
    values = part.data if hasattr(part, "tocoo") else part
    return values.dtype.kind not in "fc" or bool(np.isfinite(values).all())


def stored(part: Any, most: int) -> Any:
    """The array itself, or else at most `most` of its cells with their positions."""
    if hasattr(part, "tocoo"):
        index, values = _nonzero(part)
        rest = "zero" if len(index) <= most else "unknown"
    elif part.size > most:
        index, values, rest = np.arange(part.size), part.ravel(), "unknown"
    else:
        return np.ascontiguousarray(part)
    kept = np.linspace(0, len(index) - 1, min(len(index), most)).astype(int)
    shape = tuple(map(int, part.shape))
    return {"shape": shape, "index": index[kept], "values": values[kept], "rest": rest}


def _nonzero(part: Any) -> tuple[Array, Array]:
    if not hasattr(part, "tocoo"):
        return np.flatnonzero(part), part[part != 0]
    cells = part.tocoo(copy=True)
    cells.sum_duplicates()
    index = cells.row.astype(np.int64) * part.shape[-1] + cells.col
    order = np.argsort(index)
    order = order[cells.data[order] != 0]
    return index[order], cells.data[order]


def _at(wanted: Array, index: Array, values: Array) -> Array:
    """The cells at `wanted` of an array that is zero but for `values` at the sorted `index`."""
    found = np.searchsorted(index, wanted)
    return np.where(np.append(index, -1)[found] == wanted, np.append(values, 0)[found], 0)


def gap(recorded: Any, actual: Any, least: float) -> Gap:
    """`least` is the tolerance that the rows and the model call for, whatever the outputs' type."""
    shape = tuple(recorded["shape"]) if isinstance(recorded, dict) else recorded.shape
    if shape != actual.shape:
        return Gap(np.inf, np.ones(1, bool), f"has the shape {actual.shape} instead of {shape}")
    if not isinstance(recorded, dict):
        actual = actual.toarray() if hasattr(actual, "toarray") else actual
        return _gap(recorded, actual, least)
    wanted, values = recorded["index"], recorded["values"]
    if recorded["rest"] != "zero" and isinstance(actual, np.ndarray):
        return _gap(values, actual.ravel()[wanted], least)
    index, found = _nonzero(actual)
    if recorded["rest"] == "zero":
        wanted = np.union1d(wanted, index)
        values = _at(wanted, recorded["index"], values).astype(values.dtype)
    return _gap(values, _at(wanted, index, found).astype(found.dtype), least)


def _gap(expected: Array, actual: Array, least: float) -> Gap:
    kinds = expected.dtype.kind + actual.dtype.kind
    if "U" in kinds or not set(kinds) & set("fc"):
        unequal = expected.astype(str) != actual.astype(str) if "U" in kinds else expected != actual
        if not unequal.any():
            return Gap(0.0, unequal)
        was, now = expected[unequal][0].item(), actual[unequal][0].item()
        size = np.inf if "U" in kinds else np.abs(expected * 1.0 - actual).max()
        count = f"{unequal.sum()} of {unequal.size} values"
        return Gap(float(size), unequal, f"differs in {count}, such as {now!a} for {was!a}")

    widths = [
        np.finfo(each.dtype).bits // 8 for each in (expected, actual) if each.dtype.kind in "fc"
    ]
    tolerance = max(least, rounding_tolerance(min(widths)))
    expected, actual = (each.astype(np.result_type(each, float)) for each in (expected, actual))
    same = (expected == actual) | (np.isnan(expected) & np.isnan(actual))
    if same.all():
        return Gap(0.0, ~same)
    distance = np.where(
        same, 0, np.nan_to_num(np.abs(expected - actual), nan=np.inf, posinf=np.inf)
    )
    largest = np.abs(np.where(np.isfinite(expected), expected, 0)).max(axis=0).astype(float)
    scale = np.reshape(rounding_scales(largest.ravel().tolist()), largest.shape)
    beyond = distance > tolerance * scale
    worst = np.argmax(np.where(beyond, distance, 0) if beyond.any() else distance)
    return Gap(
        float(distance.max()),
        beyond,
        f"differs by up to {distance.flat[worst]:.3g} ({actual.flat[worst]:.9g} for "
        f"{expected.flat[worst]:.9g}), beyond rounding in {beyond.sum()} of {beyond.size} values",
    )


def ties(scores: Any) -> Array:
    """The rows whose two best classes are within rounding, so that either may be predicted."""
    if scores.ndim == 1:
        scores = np.c_[scores, -scores]
    best = np.sort(scores, axis=1)[:, -2:]
    tolerance = rounding_tolerance(scores.dtype.itemsize)
    return np.asarray(best[:, -1] - best[:, 0] <= tolerance * np.abs(scores).max())
