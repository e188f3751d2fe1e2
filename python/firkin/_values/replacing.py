"""Puts new objects in the place of old ones, making anew each holder that cannot be changed."""

import contextlib
import copy
import functools
from collections.abc import Callable, Mapping

from firkin._values.faults import Faults
from firkin._values.places import Place
from firkin._values.possible import require_possible


def carry_up(
    places: list[Place], new: Mapping[Place, object], faults: Faults, trial: bool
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
        require_possible(other)
    return other
