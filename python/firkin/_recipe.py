"""How to make an object, as a saver tells it to the core."""

import enum
from typing import NamedTuple


class How(enum.IntEnum):
    """As in include/firkin/nodes.h."""

    CALL = 1
    VIEW = 2
    METHOD = 3
    ADAPTED = 4


class Recipe(NamedTuple):
    how: How
    callee: object
    via: str | None = None
    args: tuple[object, ...] | None = None
    keywords: dict[str, object] | None = None
    state: object = None
