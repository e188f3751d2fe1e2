"""Weak references and containers, which keep the targets that the model also holds strongly."""

import gc
import sys
import types
import weakref
from abc import abstractmethod
from typing import Any

from firkin._names import Name, declared_name, leads_to
from firkin._notes import Note
from firkin.adapters import Kept, WeakAdapter, inherits_pickling
from firkin.adapters._runtime import Remade, assigned_by, attributes_of, set_attributes

_DIES = Note(
    "dropped",
    "its target is not part of the model, so it comes back dead",
    "hold the target somewhere in the model",
)


class _Gone:
    """A target that is freed at once."""

    def method(self) -> None: ...


class _CallableGone(_Gone):
    def __call__(self) -> None: ...


class _Single(WeakAdapter[Any]):
    """The target is in a tuple, which is empty if the reference is dead."""

    @abstractmethod
    def callback(self, value: Any) -> object:
        """What it calls when its target is freed."""

    def stored(self, value: Any, target: object) -> object:
        return target

    def keeping(self, value: Any, kept: list[object]) -> Kept:
        targets = self.targets(value)
        kept = kept or [target for target in targets if _outlives_the_model(target)]
        fields = {
            "target": tuple(self.stored(value, target) for target in kept),
            "callback": self.callback(value) if kept else None,
        }
        return Kept(fields, self.state(value), _DIES if len(kept) < len(targets) else None)

    def fill(self, value: Any, state: Any) -> None:
        set_attributes(value, state)


def _outlives_the_model(target: object) -> bool:
    if type(target) is types.ModuleType:
        return sys.modules.get(target.__name__) is target and target.__name__ != "__main__"
    if not issubclass(type(target), type | types.FunctionType | types.BuiltinFunctionType):
        return False
    name = declared_name(target)
    return name is not None and name.module != "__main__" and leads_to(name, target)


class ReferenceAdapter(_Single):
    name = "weak.reference"

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, weakref.ref)

    def targets(self, value: Any) -> list[object]:
        target = weakref.ref.__call__(value)
        return [] if target is None else [target]

    def callback(self, value: Any) -> object:
        return value.__callback__

    def state(self, value: Any) -> object:
        return attributes_of(value) or None

    def make(self, cls: Any, target: tuple[object, ...], callback: Any) -> Any:
        (held,) = target or (_Gone(),)
        made = weakref.ref.__new__(cls, held, callback)
        if not target:
            weakref.ref.__hash__(made)  # A dead one can be a key only if it was hashed in life.
        return made


class PlainReferenceAdapter(ReferenceAdapter):
    """Releases of Python give the class different names."""

    name = "weak.ref"
    saved_name = Name("weakref", "ref")

    def accepts(self, cls: type) -> bool:
        return cls is weakref.ref


class MethodAdapter(ReferenceAdapter):
    name = "weak.method"

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, weakref.WeakMethod)

    def targets(self, value: Any) -> list[object]:
        method = weakref.WeakMethod.__call__(value)
        return [] if method is None else [method.__self__]

    def stored(self, value: Any, target: object) -> object:
        return weakref.WeakMethod.__call__(value)

    def callback(self, value: Any) -> object:
        own = value.__callback__
        return own.__closure__[own.__code__.co_freevars.index("callback")].cell_contents

    def state(self, value: Any) -> object:
        return attributes_of(value, ("_func_ref", "_meth_type", "_alive")) or None

    def make(self, cls: Any, target: tuple[Any, ...], callback: Any) -> Any:
        (method,) = target or (_Gone().method,)
        made = weakref.WeakMethod.__new__(cls, method, callback)
        if not target:
            weakref.ref.__hash__(made)
        return made


class _Catcher:
    def __add__(self, other: object) -> object:
        return other


class ProxyAdapter(_Single):
    def __init__(self, name: str, class_name: str) -> None:
        self.name = name
        self.types = (getattr(weakref, class_name),)
        self.saved_name = Name("weakref", class_name)

    def targets(self, value: Any) -> list[object]:
        try:
            # A proxy hands its target, and not itself, to the other operand.
            return [type(value).__radd__(value, _Catcher())]
        except ReferenceError:
            return []

    def callback(self, value: Any) -> object:
        return next(iter(gc.get_referents(value)), None)

    def make(self, cls: Any, target: tuple[object, ...], callback: Any) -> Any:
        (held,) = target or (_Gone() if cls is weakref.ProxyType else _CallableGone(),)
        return weakref.proxy(held, callback)


class ContainerAdapter(WeakAdapter[Any]):
    """Its contents are stored as a plain set or dict, so the limits on keys apply to them."""

    def __init__(self, name: str, base: Any) -> None:
        self.name, self._base = name, base

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, self._base)

    def _entries(self, value: Any) -> list[tuple[object, object]]:
        """Each living target with its key or value. Iterating would change the container."""
        if self._base is weakref.WeakSet:
            pairs = [(reference, None) for reference in list(value.data)]
        elif self._base is weakref.WeakKeyDictionary:
            pairs = list(value.data.copy().items())
        else:
            pairs = [(reference, key) for key, reference in value.data.copy().items()]
        return [(target, other) for ref, other in pairs if (target := ref()) is not None]

    def targets(self, value: Any) -> list[object]:
        return [target for target, _ in self._entries(value)]

    def keeping(self, value: Any, kept: list[object]) -> Kept:
        saved = set(map(id, kept))
        every = self._entries(value)
        entries = [entry for entry in every if id(entry[0]) in saved]
        data: object
        if self._base is weakref.WeakSet:
            data = {target for target, _ in entries}
        elif self._base is weakref.WeakKeyDictionary:
            data = dict(entries)
        else:
            data = {key: target for target, key in entries}
        state = {**attributes_of(value, assigned_by(self._base)), "data": data}
        if len(entries) == len(every):
            return Kept({}, state)
        lost = f"{len(every) - len(entries)} of its {len(every)} entries"
        return Kept({}, state, Note("dropped", f"{lost} are not held by the model", cache=True))

    def make(self, cls: Any) -> Any:
        made = object.__new__(cls)
        self._base.__init__(made)
        return made

    def fill(self, value: Any, state: Any) -> None:
        data = state.pop("data")
        set_attributes(value, state)
        if self._base is weakref.WeakSet:
            for target in data:
                weakref.WeakSet.add(value, target)
        else:
            for key, item in data.items():
                self._base.__setitem__(value, key, item)


class FinalizerAdapter(Remade):
    """A second finalizer would release what the original still uses, such as its folder."""

    name = "weak.finalizer"
    base = weakref.finalize

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return object.__new__(cls)

    def note(self, value: Any) -> Note | None:
        if not value.alive:
            return None
        return Note(
            "dropped",
            "it comes back detached, since what it would clean up belongs to the original",
            "if the copy needs one, call weakref.finalize in its owner's __setstate__",
        )


ADAPTERS = (
    MethodAdapter(),
    PlainReferenceAdapter(),
    ReferenceAdapter(),
    ProxyAdapter("weak.proxy", "ProxyType"),
    ProxyAdapter("weak.callable_proxy", "CallableProxyType"),
    ContainerAdapter("weak.set", weakref.WeakSet),
    ContainerAdapter("weak.keys", weakref.WeakKeyDictionary),
    ContainerAdapter("weak.values", weakref.WeakValueDictionary),
    FinalizerAdapter(),
)
