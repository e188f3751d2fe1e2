"""The variables and inner layers that a constructor makes, and the saved ones that replace them."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
from keras.src.backend import Variable

from firkin._errors import IncompatibleError
from firkin.adapters.keras import backends, classes

PARTS = (Variable, keras.Layer, keras.Metric, keras.Optimizer, keras.random.SeedGenerator)
_SHIELDED = (keras.Layer, keras.Optimizer, getattr(keras.optimizers, "OptimizerMap", keras.Layer))


def labelled(obj: Any) -> Iterator[tuple[str, Any]]:
    """Each part under each label that leads to it, such as "kernel" or "momentums[2]"."""
    attributes = backends.read_attributes(obj)
    stores = stores_of(obj)
    for name in sorted(attributes, key=lambda name: name[1:] in stores):
        yield from _within(name.lstrip("_"), attributes[name], 0)


def _within(label: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, PARTS):
        yield label, value
    elif isinstance(value, list | tuple | dict) and depth < 8:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if type(item) not in backends.SCALARS and isinstance(key, int | str):
                yield from _within(f"{label}[{key!r}]", item, depth + 1)


class Swaps:
    """What is to replace each object that a constructor made or was given."""

    def __init__(self) -> None:
        self._pairs: dict[int, tuple[Any, Any]] = {}

    def add(self, old: Any, new: Any) -> None:
        self._pairs[id(old)] = old, new

    def __contains__(self, old: object) -> bool:
        return id(old) in self._pairs

    def of(self, old: Any) -> Any:
        return self._pairs[id(old)][1] if old in self else old

    def shielded(self, value: Any) -> Any:
        """A constructor may build or change the layers that it is given, so it gets stand-ins."""
        if type(value) in (list, tuple):
            return type(value)(map(self.shielded, value))
        if type(value) is dict:
            return {key: self.shielded(item) for key, item in value.items()}
        if not isinstance(value, _SHIELDED):
            if isinstance(value, PARTS):
                self.add(value, value)
            return value
        shield = object.__new__(type(value))
        own = vars(shield)
        own.update(vars(value))
        if isinstance(value, PARTS):
            own.update(build=_do_nothing, _inbound_nodes=[], _outbound_nodes=[])
        else:
            own.update(self.shielded(own))
        self.add(shield, value)
        return shield

    def unmatched(self, made: Any) -> dict[str, Any]:
        found: dict[int, tuple[str, Any]] = {}
        for label, part in labelled(made):
            if part not in self:
                found.setdefault(id(part), (label, part))
        return dict(found.values())

    def apply(self, made: Any) -> None:
        attributes, stores = backends.read_attributes(made), stores_of(made)
        changed = {
            name: self._swapped(value, 0)
            for name, value in attributes.items()
            if name[1:] not in stores
        }
        backends.write_attributes(
            made, {name: new for name, new in changed.items() if new is not attributes[name]}
        )
        retrack(made, {name: list(map(self.of, store)) for name, store in stores.items()})

    def _swapped(self, value: Any, depth: int) -> Any:
        if value in self or not isinstance(value, list | tuple | dict) or depth == 8:
            return self.of(value)
        items = list(value.items() if isinstance(value, dict) else enumerate(value))
        changes = {
            key: new
            for key, item in items
            if type(item) not in backends.SCALARS
            and (new := self._swapped(item, depth + 1)) is not item
        }
        if changes and isinstance(value, tuple):
            return tuple(changes.get(key, item) for key, item in items)
        for key, new in changes.items():
            # A tracked container's own method would track the part a second time.
            cls: Any = type(value).__base__ if type(value) in backends.TRACKED else type(value)
            cls.__setitem__(value, key, new)
        return value


def _do_nothing(*_args: object, **_options: object) -> None:
    pass


def fits(made: Any, saved: Any) -> bool:
    if isinstance(made, Variable):
        # The width of an integer is the backend's choice.
        return (
            isinstance(saved, Variable)
            and tuple(made.shape) == tuple(saved.shape)
            and ("int" in made.dtype) == ("int" in saved.dtype)
        )
    return isinstance(saved, PARTS) and _family(made) is _family(saved)


def _family(part: Any) -> object:
    return next(family for family in PARTS if isinstance(part, family))


def match(made: dict[str, Any], saved: dict[str, Any], swaps: Swaps) -> None:
    """Pairs parts by their labels; or, if a release has renamed those, where there is no doubt."""
    made, saved = dict(made), dict(saved)
    for label in made.keys() & saved.keys():
        if fits(made[label], saved[label]):
            swaps.add(made.pop(label), saved.pop(label))
    for key in (_name, _kind):
        ours, theirs = _unique(made, key), _unique(saved, key)
        for shared in ours.keys() & theirs.keys():
            if fits(made[ours[shared]], saved[theirs[shared]]):
                swaps.add(made.pop(ours[shared]), saved.pop(theirs[shared]))
    for found, fault in ((made, "needs"), (saved, "has no place for")):
        for label, part in found.items():
            if isinstance(part, Variable) or _holds_values(part):
                raise IncompatibleError(
                    f"Keras {keras.__version__} {fault} {label!a} in it. Load it with the release "
                    "that saved it, and carry its values over with firkin.values and firkin.assign."
                )
    # What only the installed release has may draw random numbers.
    for part in made.values():
        for variable in getattr(part, "variables", None) or [getattr(part, "state", None)]:
            if variable is not None and variable._value is None:
                variable._deferred_initialize()


def _holds_values(part: Any) -> bool:
    return bool(getattr(part, "weights" if isinstance(part, keras.Layer) else "variables", ()))


def _name(part: Any) -> object:
    return getattr(part, "name", None)


def _kind(part: Any) -> object:
    if isinstance(part, Variable):
        return tuple(part.shape)
    return classes.stock_bases(part.__class__)[:1]


def _unique(found: dict[str, Any], key: Callable[[Any], object]) -> dict[object, str]:
    labels: dict[object, list[str]] = {}
    for label, part in found.items():
        labels.setdefault(key(part), []).append(label)
    return {shared: each[0] for shared, each in labels.items() if len(each) == 1}


def stores_of(obj: Any) -> dict[str, Any]:
    """The tracker's lists, but for one that its attribute no longer holds, as in a Sequential."""
    own = vars(obj)
    stores = own["_tracker"].config.items() if "_tracker" in own else ()
    return {name: store for name, (_, store) in stores if own.get(f"_{name}") is store}


def retrack(obj: Any, stores: dict[str, Any]) -> None:
    """Sets what Keras tracks. Its order is that of `get_weights`."""
    for name, members in stores.items():
        tracker = obj._tracker
        is_member, store = tracker.config[name]
        kept = [each for each in members if each is not None]
        if backends.unwrapped(store) is store:
            list.__setitem__(store, slice(None), kept)
        else:  # TensorFlow would refuse to checkpoint a list in which something was replaced.
            tracker.config[name] = is_member, type(store)(kept)
            backends.write_attributes(obj, {f"_{name}": tracker.config[name][1]})
        tracker.stored_ids[name] = set(map(id, kept))
