"""Finds each object in a live model once, under its shortest path."""

from dataclasses import dataclass, field

from firkin._frameworks import Learned, Variable, ask
from firkin._values.contents import SCALARS, Contents, contents_of
from firkin._values.plain import plain_variable


@dataclass(eq=False)
class Place:
    obj: object
    path: str
    learned: bool = False
    described: bool = False
    """It is within a description of its holder, which must be made again for a change to count."""
    variable: Variable | None = None
    contents: Contents = field(default_factory=lambda: Contents({}))
    inner: list["Place"] = field(default_factory=list)
    holders: list[tuple["Place", str]] = field(default_factory=list)
    """Each with the step from it."""


def walk(obj: object) -> list[Place]:
    """The root comes last, and each place after those that it holds, but for cycles."""
    root = Place(obj, "")
    known = {id(obj): root}
    queue = [root]
    for place in queue:
        place.variable = _variable(place)
        if place.variable is None:
            place.contents = contents_of(place.obj, place.learned)
        for step, part in place.contents.parts.items():
            described = place.described or place.contents.described
            learned = place.learned or described or isinstance(part, Learned)
            part = part.value if isinstance(part, Learned) else part
            # Python shares equal scalars as it pleases, so their identity means nothing.
            is_scalar = isinstance(part, SCALARS)
            if part is None or (is_scalar and not learned):
                continue
            inner = None if is_scalar else known.get(id(part))
            if inner is None:
                inner = known[id(part)] = Place(part, place.path + step, learned, described)
                queue.append(inner)
            inner.holders.append((place, step))
            place.inner.append(inner)
    return _inside_out(root)


def variables_in(places: list[Place]) -> dict[str, Variable]:
    return {place.path: place.variable for place in places if place.variable is not None}


def _variable(place: Place) -> Variable | None:
    obj = place.obj
    if isinstance(obj, Variable):
        return obj
    return ask(obj, lambda framework: framework.variable(obj)) or plain_variable(obj, place.learned)


def _inside_out(root: Place) -> list[Place]:
    order = []
    seen = {root}
    stack = [(root, iter(root.inner))]
    while stack:
        inner = next((each for each in stack[-1][1] if each not in seen), None)
        if inner is None:
            order.append(stack.pop()[0])
        else:
            seen.add(inner)
            stack.append((inner, iter(inner.inner)))
    return order
