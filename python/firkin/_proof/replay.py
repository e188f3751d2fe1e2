"""Runs a file's sample through private copies of its model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from firkin import _core
from firkin._errors import CorruptFileError, Error, IncompatibleError, UntrustedError
from firkin._loading import Loading
from firkin._proof import calling, checks
from firkin._proof.calling import Copy
from firkin._proof.checks import Check
from firkin._proof.rows import Rows
from firkin._verification import Comparison, Verification


def checks_in(file: _core.File) -> list[Check] | Verification:
    """The file's sample, or the verdict if its rows cannot be built."""
    try:
        found = [_parsed(entry) for entry in _core.read_sample(file, Loading({}, borrowed=True))]
        for check in found:
            check.rows.fresh()
    except (UntrustedError, IncompatibleError, ImportError) as error:
        why = calling.describe(error).partition(". ")[0]
        return Verification((), f"its rows cannot be built here ({why})")
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise _malformed() from error
    return found


def rows_for(file: _core.File, only: str) -> Any:
    """Those of the part at that path, or None."""
    found = checks_in(file)
    listed = found if isinstance(found, list) else []
    return next((each.rows.fresh() for each in listed if each.path == _as_stored(only)), None)


def _as_stored(path: str) -> str:
    return path.removeprefix("model").replace('"', "'")


def replay(file: _core.File, build: Callable[[str], Any], only: str = "") -> Verification:
    """`build` makes a copy of the part at a path. With `only`, just that part is checked."""
    found = checks_in(file)
    if isinstance(found, Verification):
        return found
    comparisons: list[Comparison] = []
    for check in found:
        if not check.path.startswith(_as_stored(only)):
            continue
        # Building imports the model's libraries, whose settings and threads are then held steady.
        try:
            with calling.silent():
                copy = calling.tamed(Copy(*build(check.path)))
        except Error as error:
            # No more particular error stands for a path that leads nowhere.
            if type(error) is Error:
                raise _malformed() from error
            raise
        if not check.outputs.keys() <= set(calling.allowed_methods(copy)):
            return Verification((), "it asks for a call that this firkin does not make")
        with calling.steady():
            comparisons += checks.compare(check, copy.model)
    return Verification(tuple(comparisons), "" if comparisons else "it has no rows for this part")


def _malformed() -> CorruptFileError:
    return CorruptFileError(
        "the file is malformed: its sample is not rows and outputs. firkin did not write it like "
        "this; get a fresh copy from its source."
    )


def _parsed(entry: Any) -> Check:
    if not isinstance(entry, dict):
        raise _malformed()
    check = Check(entry["path"], Rows(entry["form"], entry["rows"]), entry["outputs"])
    if check.rows.form not in ("value", "frame"):
        raise IncompatibleError("they are in a form that needs a newer firkin")
    sound = (
        isinstance(check.path, str)
        and check.path.isprintable()
        and (
            isinstance(check.rows.data, list | tuple | dict)
            or bool(getattr(check.rows.data, "shape", ()))
        )
        and isinstance(check.outputs, dict)
        and all(isinstance(parts, list) and parts for parts in check.outputs.values())
        and all(_is_part(part) for parts in check.outputs.values() for part in parts)
    )
    if not sound:
        raise _malformed()
    return check


def _is_array(value: Any, kinds: str) -> bool:
    # One that repeats an element could be of any size at no cost to the file.
    return type(value) is np.ndarray and value.dtype.kind in kinds and value.flags.c_contiguous


def is_output(part: Any) -> bool:
    """Whether an untrusted value is one of the parts that a call gives."""
    if type(part).__name__ in ("coo_matrix", "coo_array"):
        return all(_is_array(each, "biufc") for each in (part.data, part.row, part.col))
    return _is_array(part, "biufcU") and part.ndim > 0


def _is_part(part: Any) -> bool:
    if not isinstance(part, dict):
        return _is_array(part, "biufcU") and part.ndim > 0
    shape, index, values = part["shape"], part["index"], part["values"]
    return (
        isinstance(shape, tuple)
        and all(type(extent) is int for extent in shape)
        and _is_array(index, "i")
        and _is_array(values, "biufc" if part["rest"] == "zero" else "biufcU")
        and index.shape == values.shape == (index.size,)
        and bool(np.all((index >= 0) & (index < np.prod(shape, dtype=float))))
    )
