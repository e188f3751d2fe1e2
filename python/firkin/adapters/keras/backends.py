"""A layer is also a torch module or a TensorFlow trackable, which keep attributes their own way."""

import functools
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from keras.src.utils import tracking

from firkin.adapters._runtime import attributes_of, set_attributes
from firkin.adapters.keras.tensors import BACKEND, Constant, is_constant

if BACKEND == "torch":
    import torch
elif BACKEND == "tensorflow":
    import tensorflow as tf

_TRACKED_ORDERED = getattr(tracking, "TrackedOrderedDict", tracking.TrackedDict)
TRACKED = (tracking.TrackedList, tracking.TrackedDict, _TRACKED_ORDERED, tracking.TrackedSet)
_MAPPINGS = (dict, OrderedDict, tracking.TrackedDict, _TRACKED_ORDERED)
SCALARS = frozenset([type(None), bool, int, float, str, bytes])
_WRAPPERS = ("ListWrapper", "_DictWrapper", "_TupleWrapper")


def read_attributes(obj: Any) -> dict[str, Any]:
    """What Python code would call its attributes, wherever the backend put them."""
    found = attributes_of(obj)
    if BACKEND == "tensorflow" and isinstance(obj, tf.__internal__.tracking.Trackable):
        return {name: value for name, value in found.items() if not _is_tensorflows(name)}
    if BACKEND == "torch" and isinstance(obj, torch.nn.Module):
        held = {**found.pop("_parameters", {}), **found.pop("_modules", {})}
        for name in ("_torch_params", "torch_params"):
            held.pop(name, None)
        for name, default in _fresh_module().items():
            if name in found and found[name] == default:
                del found[name]
        return found | held
    return found


def _is_tensorflows(name: str) -> bool:
    return name == "_tracked" or name.startswith(
        (
            "_self_unconditional_",
            "_self_setattr_tracking",
            "_self_update_uid",
            "_self_name_based_restores",
            "_self_saveable_object_factories",
            "_saved_model_",
        )
    )


def is_torchs(name: str) -> bool:
    """Whether every torch module has the attribute, such as `training`."""
    return BACKEND == "torch" and name in _fresh_module()


@functools.cache
def _fresh_module() -> dict[str, Any]:
    return dict(vars(torch.nn.Module()))


def write_attributes(obj: Any, attributes: dict[str, Any]) -> None:
    """Sets them as the backend would, but runs no property and no `__setattr__`."""
    if BACKEND == "torch" and isinstance(obj, torch.nn.Module):
        attributes = dict(attributes)
        for kind, place in ((torch.nn.Parameter, "_parameters"), (torch.nn.Module, "_modules")):
            for name in [name for name, value in attributes.items() if isinstance(value, kind)]:
                vars(obj).pop(name, None)
                vars(obj)[place][name] = attributes.pop(name)
    set_attributes(obj, attributes)
    if BACKEND == "tensorflow" and isinstance(obj, tf.__internal__.tracking.Trackable):
        # Keras would take what TensorFlow notes here for new parts.
        with tracking.DotNotTrackScope():
            for name, value in attributes.items():
                if type(value) not in SCALARS:
                    _add_dependency(obj, name, value)


def _add_dependency(obj: Any, name: str, value: Any) -> None:
    """So that TensorFlow's checkpoints and SavedModels find the variables."""
    trackable = tf.__internal__.tracking.Trackable
    if type(value) in TRACKED:
        if "_tracked" in vars(obj):
            list.append(obj._tracked, name)
    elif isinstance(value, trackable):
        obj._track_trackable(value, name, overwrite=True)
    elif held := [each for each in contents(value) if isinstance(each, trackable)]:
        obj._track_trackable(tf.__internal__.tracking.wrap(held), name, overwrite=True)


def contents(value: Any) -> Iterator[Any]:
    """The value and all that it holds in lists, tuples and dicts, in order, and each once."""
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        yield value
        if isinstance(value, list | tuple | dict):
            items = list(value.values() if isinstance(value, dict) else value)
            if not SCALARS.issuperset(map(type, items)):
                pending.extend(reversed(items))


def unwrapped(value: Any) -> Any:
    """Without what TensorFlow puts around containers, and with a backend's shape as a tuple."""
    cls = type(value)
    if BACKEND == "torch" and cls is torch.Size:
        return tuple(value)
    if BACKEND == "tensorflow":
        if cls is tf.TensorShape and value.rank is not None:
            return tuple(value.as_list())
        if cls.__name__ in _WRAPPERS and isinstance(value, tf.__internal__.tracking.Trackable):
            return list(value) if isinstance(value, list) else value.__wrapped__
    return value


def untracked(value: Any) -> Any:
    """A copy in Python's own containers."""
    value = unwrapped(value)
    if type(value) in (list, tuple, tracking.TrackedList):
        return (tuple if type(value) is tuple else list)(map(untracked, value))
    if type(value) in _MAPPINGS:
        cls = OrderedDict if isinstance(value, OrderedDict) else dict
        return cls((key, untracked(item)) for key, item in value.items())
    return value


def neutral(value: Any, mutable: bool = False, _around: tuple[int, ...] = ()) -> Any:
    """The value with nothing in it that only one backend has; itself if it had nothing.

    If it is `mutable`, torch's tensors stay, since the user may write to them through another name.
    """
    if type(value) in SCALARS or id(value) in _around:
        return value
    if is_constant(value):
        return value if mutable and BACKEND == "torch" else Constant(value)
    inner = unwrapped(value)
    cls = type(inner)
    if cls not in (*_MAPPINGS, list, tuple, tracking.TrackedList):
        return inner
    items = list(inner.values() if cls in _MAPPINGS else inner)
    if SCALARS.issuperset(map(type, items)):
        return inner
    changed = [neutral(item, mutable, (*_around, id(value))) for item in items]
    if all(new is old for new, old in zip(changed, items, strict=True)):
        return inner
    return cls(zip(inner, changed, strict=True) if cls in _MAPPINGS else changed)
