"""Drafts catalog/keras.classes.json from the installed Keras, for review.

    python catalog/draft_keras.py

Read what a new class or function does before you commit its entry. It must only compute: if it
opens a path, imports, or passes its attributes to `getattr`, put it in EXCLUDED. A file chooses the
arguments of its constructor. catalog/keras.json holds the bases that these entries name.
"""

import functools
import inspect
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from firkin import adapters
from firkin.adapters.keras import classes, others
from layout import to_text

PATH = Path(__file__).with_name("keras.classes.json")
EXCLUDED = {
    "TFSMLayer": "it loads a SavedModel from a path",
    "JaxLayer": "its constructor calls any function",
    "FlaxLayer": "its constructor calls any function",
}
_ROOTS = (keras.Operation, keras.Optimizer, *others.ObjectAdapter.roots)
_WITH_FUNCTIONS = (keras.activations, keras.losses, keras.metrics, keras.ops, keras.ops.image)
_NOT_FUNCTIONS = ("get", "serialize", "deserialize", "convert_to_tensor")


def draft() -> dict[str, object]:
    listed = [cls for cls in stock_classes() if cls.__name__ not in EXCLUDED]
    return {
        "bases": {_family(root): {"members": _words(_members(root))} for root in _families()},
        "types": {saved_name(cls): _entry(cls) for cls in listed},
        "aliases": {name: saved_name(cls) for cls in listed for name in _other_names(cls)},
        "roles": {"keras_function": _functions()},
    }


def saved_name(cls: type) -> str:
    return ":".join(classes.public_name(cls))


def _other_names(cls: type) -> list[str]:
    """Another release may prefer another public name; and a held class goes by its module's."""
    exported = vars(cls).get("_api_export_path", [])
    public = [exported] if isinstance(exported, str) else exported
    names = {":".join(name.rsplit(".", 1)) for name in public if "._" not in name} | {_name(cls)}
    return [] if cls.__name__ == "Functional" else sorted(names - {saved_name(cls)})


def _words(names: frozenset[str]) -> str:
    return " ".join(sorted(names))


def stock_classes() -> list[type]:
    return sorted({cls for root in _ROOTS for cls in _subclasses(root)}, key=_name)


def _subclasses(cls: type) -> Iterator[type]:
    if _is_portable(cls):
        yield cls
    subclasses: list[type] = cls.__subclasses__()
    for subclass in subclasses:
        yield from _subclasses(subclass)


def _is_portable(cls: type) -> bool:
    module = cls.__module__
    of_one_backend = module.startswith("keras.src.backend.") and cls is not keras.Optimizer
    return module.startswith("keras.src.") and not of_one_backend and "<" not in cls.__qualname__


def _name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _families() -> tuple[type, ...]:
    """The classes with many members and many subclasses, nearest first."""
    return keras.Model, keras.Layer, keras.Operation, keras.Optimizer, keras.Metric, keras.Loss


def _family(root: type) -> str:
    return f"{root.__name__}_members"


def _entry(cls: type) -> dict[str, object]:
    adapter = adapters.for_saving(cls)
    assert adapter is not None, cls
    like, members = [adapter.name.removeprefix("keras.")], _members(cls)
    if root := next((root for root in _families() if issubclass(cls, root)), None):
        like.append(_family(root))
        members = members - _members(root)
    return {"like": " ".join(like)} | ({"members": _words(members)} if members else {})


@functools.cache
def _members(cls: type) -> frozenset[str]:
    """Those of a backend's base classes are found when the model is loaded."""
    names = (name for base in filter(_is_portable, cls.__mro__) for name in vars(base))
    return frozenset(name for name in names if not name.startswith(("__", "_api_export", "_abc_")))


def _functions() -> dict[str, str]:
    found: set[Any] = {
        function
        for module in _WITH_FUNCTIONS
        for name, function in vars(module).items()
        if inspect.isfunction(function) and name not in _NOT_FUNCTIONS
    }
    names = sorted((function.__module__, function.__name__) for function in found)
    return {
        module: " ".join(name for _, name in group)
        for module, group in itertools.groupby(names, lambda pair: pair[0])
    }


if __name__ == "__main__":
    PATH.write_text(to_text(draft()))
