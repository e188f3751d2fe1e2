"""What the adapters of locks, pools, files and other runtime objects share."""

import contextlib
import dis
import functools
import inspect
import itertools
import types
from collections.abc import Callable, Container
from typing import Any, NoReturn

from firkin._errors import UnsavableError
from firkin._notes import Note
from firkin.adapters import Adapter, Reducer, inherits_pickling


class Remade(Adapter[Any]):
    """Makes a new object with `base.__init__`, and gives it the attributes that `base` did not.

    So a subclass keeps its own attributes, and its `__init__` is not called, just as in pickle.
    """

    base: Any
    outcome = ""
    """For the report."""
    kept = ""
    """Attributes of `base` that are saved as they are."""

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, self.base)

    def fields(self, value: Any) -> dict[str, object]:
        return {}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        made = self.base.__new__(cls)
        self.base.__init__(made, **fields)
        return made

    def state(self, value: Any) -> Any:
        # In pickle's pair of a dict and slots, `exclude` may reach the attributes.
        attributes = self.attributes(value)
        return (None, attributes) if attributes else None

    def attributes(self, value: Any) -> dict[str, Any]:
        return attributes_of(value, assigned_by(self.base).difference(self.kept.split()))

    def fill(self, value: Any, state: Any) -> None:
        self.restore(value, dict(state[1]))

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        set_attributes(value, attributes)

    def note(self, value: Any) -> Note | None:
        return Note("recreated", self.outcome) if self.outcome else None


class Plain(Remade):
    """For a class whose constructor is given some of its attributes, or nothing."""

    def __init__(self, name: str, base: type, outcome: str, kept: str = "", **sources: str) -> None:
        self.name, self.base, self.outcome, self.kept = name, base, outcome, kept
        self._sources = sources

    def fields(self, value: Any) -> dict[str, object]:
        return {field: getattr(value, source) for field, source in self._sources.items()}


class Refusal(Reducer):
    """Says why instances of some classes cannot be saved, and what to do instead."""

    def __init__(self, name: str, why: str | Callable[[Any], str], *bases: type) -> None:
        self.name = name
        self._why = why
        self._bases = bases

    def accepts(self, cls: type) -> bool:
        return any(inherits_pickling(cls, base) for base in self._bases)

    def reduce(self, value: Any) -> NoReturn:
        raise UnsavableError(self._why if isinstance(self._why, str) else self._why(value))


def attributes_of(value: object, without: Container[str] = ()) -> dict[str, Any]:
    """A copy of an object's `__dict__`, with its slots."""
    try:
        found = dict(type(value).__getattribute__(value, "__dict__"))
    except AttributeError:
        found = {}
    for name, slot in _slots(type(value)).items():
        with contextlib.suppress(AttributeError):
            found[name] = slot.__get__(value)
    return {name: item for name, item in found.items() if name not in without}


def set_attributes(value: object, attributes: dict[str, Any]) -> None:
    slots = _slots(type(value))
    for name, item in attributes.items():
        if name in slots:
            slots[name].__set__(value, item)
        else:
            value.__dict__[name] = item


def _slots(cls: type) -> dict[str, types.MemberDescriptorType]:
    return {
        name: member
        for base in reversed(cls.__mro__)
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    }


@functools.cache
def assigned_by(cls: type) -> frozenset[str]:
    """The attributes that a class's methods set on `self`, which differ with each release."""
    members = (member for base in cls.__mro__ for member in vars(base).values())
    methods = (it.func if isinstance(it, functools.partialmethod) else it for it in members)
    return frozenset(
        store.argval
        for method in methods
        if isinstance(method, types.FunctionType) and inspect.isfunction(inspect.unwrap(method))
        for load, store in itertools.pairwise(dis.get_instructions(inspect.unwrap(method)))
        if store.opname == "STORE_ATTR" and _last(load.argval) == "self"
    )


def _last(operand: object) -> object:
    """From Python 3.13, one instruction may load two variables."""
    return operand[-1] if isinstance(operand, tuple) and operand else operand
