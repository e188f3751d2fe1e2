"""Makes a copy of a model that training cannot change."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from firkin._frameworks import ask, frameworks_of
from firkin._transport import copy_with
from firkin._values.faults import Faults
from firkin._values.places import Place, walk
from firkin._values.replacing import carry_up

T = TypeVar("T")


def frozen_copy(obj: T) -> T:
    copy = copy_with(obj, _constants_for)
    # A clone shares with its source what it does not copy, such as a function's globals.
    shared = {id(place.obj): place for place in walk(obj)}
    places = walk(copy)
    wrappers: dict[Place, object] = {}
    enclosed: set[Place] = set()
    for place in reversed(places):
        if id(place.obj) in shared or place.described:
            continue
        if isinstance(place.obj, np.ndarray) and place.variable is not None:
            place.obj.flags.writeable = False
        for framework in frameworks_of(type(place.obj)):  # type: ignore[arg-type]
            framework.freeze(place.obj)
        if any(holder in wrappers or holder in enclosed for holder, _ in place.holders):
            enclosed.add(place)
        elif (wrapper := ask(place.obj, lambda each: each.sealed(place.obj))) is not None:  # noqa: B023
            wrappers[place] = wrapper
    for place in wrappers:
        place.holders = [held for held in place.holders if held[0] not in {*enclosed, *wrappers}]
    root, updates = carry_up(places, wrappers, Faults(), trial=False)
    for update in updates:
        update()
    return cast(T, root)


def _constants_for(cls: type) -> Callable[[Any], object] | None:
    if not frameworks_of(cls):
        return None
    return lambda obj: ask(obj, lambda framework: framework.constant(obj))
