"""Importable classes that use each of Python's pickling protocols."""

import collections
import copyreg
import dataclasses
import enum
import functools
import threading
import typing

import numpy as np


class Plain:
    def __init__(self, **attributes):
        self.__dict__.update(attributes)

    def describe(self):
        return sorted(vars(self))

    @classmethod
    def create(cls):
        return cls()

    class Nested:
        pass


class Slotted:
    __slots__ = ("__dict__", "left", "unset")

    def __init__(self):
        self.left, self.other = 1, 2


class Stateful:
    def __getstate__(self):
        return ["packed", self.value]

    def __setstate__(self, state):
        self.value = state[1]


class KeywordNew:
    def __new__(cls, size, *, unit):
        made = super().__new__(cls)
        made.from_new = (size, unit)
        return made

    def __getnewargs_ex__(self):
        return self.from_new[:1], {"unit": self.from_new[1]}


class Constructed:
    def __init__(self, items):
        self.items, self.count = items, len(items)

    def __reduce__(self):
        return type(self), (self.items,)


class ByCopyreg:
    def __init__(self, value):
        self.value, self.lock = value, threading.Lock()


copyreg.pickle(ByCopyreg, lambda obj: (ByCopyreg, (obj.value,)))


class OldStyle(Plain):
    def __reduce_ex__(self, protocol):
        return object.__reduce_ex__(self, 1)


class WithSetter(Plain):
    def __reduce__(self):
        return WithSetter, (), {"value": self.value}, None, None, apply_state


def apply_state(obj, state):
    obj.value = state["value"]


class Singleton:
    def __reduce__(self):
        return "SINGLETON"


SINGLETON = Singleton()


class Endless:
    def __reduce__(self):
        return Constructed, ([Endless()],)


class Items(list):
    pass


class Entries(dict):
    pass


class Members(set):
    pass


class Text(str):
    pass


class Colour(enum.Enum):
    RED = 1


class Stage(enum.Flag):
    FIT = 1
    SCORE = 2


class Point(typing.NamedTuple):
    x: int
    y: list


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    name: str


class Box(typing.Generic[typing.TypeVar("T")]):
    pass


class DivergedError(ArithmeticError):
    def __init__(self, step, *, loss):
        super().__init__(f"loss {loss} at step {step}")
        self.step = step


class Measured(np.ndarray):
    def __array_finalize__(self, source):
        self.unit = getattr(source, "unit", None)


class SelfPickling(np.ndarray):
    def __reduce__(self):
        helper, args, state = super().__reduce__()
        return helper, args, (*state, self.unit)

    def __setstate__(self, state):
        self.unit = state[-1]
        super().__setstate__(state[:-1])


class Named:
    """Hashed by an attribute, which on a cycle may not be set yet."""

    def __init__(self, name):
        self.neighbours, self.weights = set(), collections.OrderedDict()
        self.name = name

    def __hash__(self):
        return hash(self.name)

    def __eq__(self, other):
        return self.name == other.name


class NamedWithHook(Named):
    def __setstate__(self, state):
        self.__dict__.update(state)


class NamedByDefault(NamedWithHook):
    name = "unnamed"


class NamedAndCopying(Named):
    def __setstate__(self, state):
        self.__dict__.update(state, neighbours=set(state["neighbours"]))


class Cached(Plain):
    __firkin_transient__ = ("lock", "total")

    @functools.cached_property
    def total(self):
        return sum(self.values)


def double(value):
    return 2 * value
