"""Checks values against a live model, and only then writes them."""

import contextlib
import copy
import difflib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from firkin import _api
from firkin._errors import AssignmentError, CorruptFileError, Error
from firkin._frameworks import Array, Variable, ask, frameworks_of
from firkin._values.places import Place, variables_in, walk
from firkin._values.plain import Replaced

_MOST_LISTED = 12


class _Faults:
    def __init__(self) -> None:
        self._found: list[str] = []

    def add(self, path: str, why: str) -> None:
        self._found.append(f"model{path}: {why}")

    @contextlib.contextmanager
    def at(self, path: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, OverflowError, CorruptFileError) as error:
            self.add(path, str(error).rstrip("."))

    def raise_any(self) -> None:
        if not self._found:
            return
        lines = self._found[:_MOST_LISTED]
        if more := len(self._found) - len(lines):
            lines.append(f"and {more} more")
        raise AssignmentError(
            "the values do not fit the model, so nothing was changed:\n  "
            + "\n  ".join(lines)
            + "\nBuild the model with the code and settings that the values came from; "
            "firkin.values(model) shows what it takes."
        )


def assign_values(obj: object, values: Mapping[str, Any], partial: bool) -> Any:
    if not isinstance(values, Mapping) or not all(isinstance(path, str) for path in values):
        raise TypeError("values must map paths to arrays, as firkin.values(model) does")
    places = walk(obj)
    variables = variables_in(places)
    faults = _Faults()
    arrays: dict[str, Array] = {}
    for path, value in values.items():
        with faults.at(path):
            arrays[path] = _fitted(variables.get(path), value)
    unplaced = {path: array for path, array in arrays.items() if path not in variables}
    creations = _offer(places, unplaced, faults)
    missing = [path for path in variables if path not in values]
    for path in unplaced:
        faults.add(path, "the model has no such value" + _nearest(path, missing, len(unplaced)))
    for path in () if partial else missing:
        faults.add(path, "no value was given; partial=True leaves it as it is")
    faults.raise_any()

    # What is only replaced is tried first, since making a native object anew checks its contents.
    writes = {
        place: functools.partial(place.variable.write, arrays[place.path])
        for place in places
        if place.variable is not None and place.path in arrays
    }
    new = {place: write() for place, write in writes.items() if type(place.variable) is Replaced}
    _carry_up(places, new, faults, trial=True)
    faults.raise_any()

    new |= {place: write() for place, write in writes.items() if place not in new}
    root, updates = _carry_up(places, new, faults, trial=False)
    for action in (*updates, *creations):
        action()
    return root


def _fitted(variable: Variable | None, value: Any) -> Array:
    # A copy, since the value may be a view of a variable that is written before this one.
    given = ask(value, lambda framework: framework.variable(value))
    array = np.array(value if given is None else given.read())
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if variable is None:
        return array
    now = variable.read()
    if array.shape != now.shape:
        raise ValueError(f"it has the shape {now.shape}, and the value has {array.shape}")
    if not (
        array.dtype == now.dtype.newbyteorder("=")
        or (isinstance(variable, Replaced) and variable.takes(array.dtype))
    ):
        raise ValueError(f"it has the dtype {now.dtype}, and the value has {array.dtype}")
    variable.check(array)
    return array


def _offer(
    places: list[Place], unplaced: dict[str, Array], faults: _Faults
) -> list[Callable[[], None]]:
    """Takes from `unplaced` what an object will create, innermost first."""
    creations = []
    for place in places:
        if not unplaced or not frameworks_of(type(place.obj)):  # type: ignore[arg-type]
            continue
        size = len(place.path)
        within = {
            path[size:]: array
            for path, array in unplaced.items()
            if path.startswith(place.path) and path[size : size + 1] in (".", "[", "<")
        }
        if not within:
            continue
        with faults.at(place.path):
            creation = ask(place.obj, lambda each: each.adopt(place.obj, within))  # noqa: B023
            if creation is None:
                continue
            creations.append(creation)
        for path in within:
            del unplaced[place.path + path]
    return creations


def _nearest(path: str, missing: list[str], count: int) -> str:
    close = difflib.get_close_matches(path, missing, 1, 0.8) if count <= _MOST_LISTED else []
    return f" (it has {close[0]})" if close else ""


def _carry_up(
    places: list[Place], new: Mapping[Place, object], faults: _Faults, trial: bool
) -> tuple[object, list[Callable[[], None]]]:
    """The root, and what puts each new value in its holders. Nothing is changed yet."""
    changes: dict[Place, dict[str, object]] = {}
    remade: set[Place] = set()
    root = places[-1].obj
    for place in places:
        other = new.get(place)
        if other is None and place in changes:
            with faults.at(place.path) if trial else contextlib.nullcontext():
                other = _remade(place, changes[place], trial)
        if other is None:
            continue
        remade.add(place)
        for holder, step in place.holders:
            if holder in remade:
                faults.add(place.path, "it would have to be made anew, but it is on a cycle")
            changes.setdefault(holder, {})[step] = other
        if place is places[-1]:
            root = other
    updates: list[Callable[[], None]] = [
        functools.partial(place.contents.update, place.obj, changed)
        for place, changed in changes.items()
        if place not in remade and place.contents.update is not None
    ]
    return root, updates


def _remade(place: Place, changes: Mapping[str, object], trial: bool) -> object:
    """A new object with the changes, or None if this one is to be updated."""
    other = place.contents.rebuild(changes)
    if other is None and place.described and place.contents.update is not None:
        other = copy.copy(place.obj)
        place.contents.update(other, changes)
    if trial and place.contents.described and not place.described:
        _require_possible(other)
    return other


def _require_possible(obj: object) -> None:
    """The audit knows what native code indexes with, such as the children of a tree's nodes."""
    try:
        _api.audit(_api.dumps(obj, sample=False, compress="none", sign=False))
    except CorruptFileError:
        raise
    except Error:
        return
