"""Checks values against a live model, and only then writes them."""

import difflib
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from firkin._frameworks import Array, Variable, as_numpy, ask, frameworks_of
from firkin._values.faults import MOST_LISTED, Faults
from firkin._values.places import Place, variables_in, walk
from firkin._values.plain import Replaced
from firkin._values.replacing import carry_up


def assign_values(obj: object, values: Mapping[str, Any], partial: bool) -> Any:
    if not isinstance(values, Mapping) or not all(isinstance(path, str) for path in values):
        raise TypeError("values must map paths to arrays, as firkin.values(model) does")
    places = walk(obj)
    variables = variables_in(places)
    faults = Faults()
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
    carry_up(places, new, faults, trial=True)
    faults.raise_any()

    new |= {place: write() for place, write in writes.items() if place not in new}
    root, updates = carry_up(places, new, faults, trial=False)
    for action in (*updates, *creations):
        action()
    objects = [place.obj for place in places]
    for framework in {each for cls in set(map(type, objects)) for each in frameworks_of(cls)}:
        framework.refresh(objects)
    return root


def _fitted(variable: Variable | None, value: Any) -> Array:
    # A copy, since the value may be a view of a variable that is written before this one.
    array = np.array(as_numpy(value))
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
    places: list[Place], unplaced: dict[str, Array], faults: Faults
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
    close = difflib.get_close_matches(path, missing, 1, 0.8) if count <= MOST_LISTED else []
    return f" (it has {close[0]})" if close else ""
