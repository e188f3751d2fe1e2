"""A model with its own libraries, for `firkin predict --python`. The executable reads the CSV."""

import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import firkin
from firkin import _reading
from firkin._commands.loading import Given
from firkin._frameworks import as_numpy
from firkin._proof import calling
from firkin._proof.table import Array

_METHODS = ("predict", "predict_proba", "decision_function", "score_samples", "transform")

# Each cell's text, and its number: None for text, and NaN for a missing value.
Column = tuple[list[str], list[float | None]]


class Answer(NamedTuple):
    width: int
    numbers: list[float]
    is_narrow: bool = False
    labels: list[list[object]] = []  # noqa: RUF012 - it is only read
    """Each column's values, if they are not floats."""


class Refusal(NamedTuple):
    row: int
    column: int
    cause: str


class LoadedModel:
    """bindings/python_model.cpp reads its attributes, and calls `answer`."""

    def __init__(self, only: str, verify: str, *rest: str) -> None:
        given = Given(*rest)
        # Standard output is for the results, whatever the model's code prints.
        sys.stdout = sys.stderr
        try:
            self._model, self._example = _reading.load_with_rows(
                given.file, given.trust, only, given.limits, None, bool(verify)
            )
        except firkin.Error as error:
            raise firkin.Error(given.explain(error)) from None
        model, example = self._model, self._example
        own = [name for name in _METHODS if hasattr(model, name)]
        self._is_called = "predict" not in own and callable(model)
        self._is_called |= calling.is_of_a_framework(model) and callable(model)
        self.methods = ["predict"] if self._is_called else own

        names = getattr(example, "columns", getattr(model, "feature_names_in_", ()))
        self.names = list(names) if all(isinstance(name, str) for name in names) else []
        self.takes_documents = _holds_text(example) and np.ndim(example) == 1
        self.width = 1 if self.takes_documents else _width(model, example)
        classes = getattr(model, "classes_", None)
        self.classes = [np.asarray(classes).tolist()] if getattr(classes, "ndim", 0) == 1 else []
        encoded = list(_text_columns(model))
        self.categories = sorted({text for _, texts in encoded for text in texts})
        self._text_names = {name for name, _ in encoded if name}

    def answer(self, method: str, columns: list[Column], header: list[str]) -> Answer | Refusal:
        count = len(columns[0][0])
        if not count:
            raise firkin.InputError("it has no rows.")
        arrays = []
        for position, (texts, numbers) in enumerate(columns):
            like = self._example_column(position)
            # Codes such as "01" would otherwise be read as numbers.
            if like is None and self._text_names & {
                *(self.names or header)[position : position + 1]
            }:
                like = [""]
            if None in numbers and like is not None and not _holds_text(like):
                row = numbers.index(None)
                return Refusal(row, position, f"{texts[row][:60]!a} is not a number")
            arrays.append(self._array(texts, numbers, like))
        rows = self._rows(arrays, header)
        try:
            output = calling.call(self._model, "__call__" if self._is_called else method, rows)
        except Exception as error:
            raise firkin.Error(f"the model's {method} raised {calling.describe(error)}.") from error
        return _answer(output, count)

    def _example_column(self, position: int) -> Any:
        if hasattr(self._example, "columns"):
            return self._example.iloc[:, position]
        if isinstance(self._example, np.ndarray) and self._example.ndim == 2:
            return self._example[:, position]
        return self._example if isinstance(self._example, np.ndarray) else None

    def _array(self, texts: list[str], numbers: list[float | None], like: Any) -> Array:
        if self.takes_documents:
            return np.array(texts, object)
        if None in numbers or _holds_text(like):
            known = set(self.categories)
            cells = zip(texts, numbers, strict=True)
            return np.array(
                [x if x is not None and math.isnan(x) and t not in known else t for t, x in cells],
                object,
            )
        values = np.array(numbers, float)
        dtype = getattr(like, "dtype", None)
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            with np.errstate(all="ignore"):
                narrowed: Array = values.astype(dtype)
            if dtype.kind == "f" or np.array_equal(narrowed, values):
                return narrowed
        return values

    def _rows(self, arrays: list[Array], header: list[str]) -> Any:
        example = self._example
        if self.takes_documents:
            return arrays[0].tolist()
        # Where the file shows nothing of what the model takes, named columns mean a frame.
        unknown = example is None and self.width is None and header
        if not (self.names or unknown or hasattr(example, "columns")):
            shape = example.shape[1:] if isinstance(example, np.ndarray) else (len(arrays),)
            return np.column_stack(arrays).reshape(-1, *shape)
        import pandas as pd

        labels = example.columns if hasattr(example, "columns") else self.names or header
        frame = pd.DataFrame(dict(enumerate(arrays))).set_axis(labels, axis=1)
        for position, dtype in enumerate(getattr(example, "dtypes", ())):
            column = frame.iloc[:, position]
            if dtype.name == "category":
                # Boosters go by a category's position, and one that is new must not become missing.
                new = [each for each in column.dropna().unique() if each not in dtype.categories]
                frame.isetitem(position, pd.Categorical(column, [*dtype.categories, *new]))
            elif dtype.kind == "M":
                frame.isetitem(position, pd.to_datetime(column, format="ISO8601"))
        return frame


def _holds_text(values: Any) -> bool:
    dtype = getattr(values, "dtype", None)
    if values is None or hasattr(values, "columns") or (dtype is not None and dtype.kind in "biuf"):
        return False
    cells = getattr(dtype, "categories", values)
    return getattr(dtype, "kind", "O") == "M" or any(isinstance(each, str) for each in cells)


def _width(model: Any, example: Any) -> int | None:
    if getattr(example, "shape", ()):
        return int(math.prod(example.shape[1:]))
    width = getattr(model, "n_features_in_", None)
    return None if width is None else int(width)


def _text_columns(model: Any, depth: int = 0) -> Iterator[tuple[str, list[str]]]:
    """The categories of text that its encoders know, each with its column's name if it has one."""
    if depth > 8:
        return
    own = getattr(model, "__dict__", {})
    names = [*own.get("feature_names_in_", ()), *[""] * len(own.get("categories_", ()))]
    for name, column in zip(names, own.get("categories_", ()), strict=False):
        if texts := [each for each in np.ravel(column) if isinstance(each, str)]:
            yield name, texts
    for attribute in ("steps", "transformers_", "transformer_list"):
        for entry in own.get(attribute, ()):
            yield from _text_columns(entry[1], depth + 1)
    if "best_estimator_" in own:
        yield from _text_columns(model.best_estimator_, depth + 1)


def _table(output: Any, count: int) -> Array:
    output = as_numpy(output)
    table = np.asarray(output.toarray() if hasattr(output, "toarray") else output)
    if table.shape[:1] != (count,):
        raise firkin.Error(f"the model gave the shape {table.shape} for {count} rows.")
    return table.reshape(count, -1)


def _answer(output: Any, count: int) -> Answer:
    several = isinstance(output, list | tuple) and all(
        getattr(each, "shape", ())[:1] == (count,) for each in output
    )
    table = np.hstack([_table(each, count) for each in (output if several else [output])])
    if table.dtype.kind == "f":
        return Answer(table.shape[1], table.ravel().tolist(), table.dtype.itemsize <= 4)
    plain = np.frompyfunc(lambda cell: cell.item() if isinstance(cell, np.generic) else cell, 1, 1)
    return Answer(table.shape[1], [], labels=np.asarray(plain(table.T)).tolist())
