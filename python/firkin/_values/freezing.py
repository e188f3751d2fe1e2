"""Makes a copy of a model that training cannot change."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from firkin._frameworks import ask, frameworks_of
from firkin._transport import copy_with
from firkin._values.places import walk

T = TypeVar("T")


def frozen_copy(obj: T) -> T:
    copy = copy_with(obj, _constants_for)
    # A clone shares with its source what it does not copy, such as a function's globals.
    shared = {id(place.obj): place for place in walk(obj)}
    for place in walk(copy):
        if id(place.obj) in shared or place.described:
            continue
        if isinstance(place.obj, np.ndarray):
            place.obj.flags.writeable = False
        for framework in frameworks_of(type(place.obj)):  # type: ignore[arg-type]
            framework.freeze(place.obj)
    return copy


def _constants_for(cls: type) -> Callable[[Any], object] | None:
    if not frameworks_of(cls):
        return None
    return lambda obj: ask(obj, lambda framework: framework.constant(obj))
