"""Modules, and the records and wrappers with which TensorFlow tracks what they hold."""

import weakref
from collections.abc import Container
from typing import Any

import tensorflow as tf
from tensorflow.python.trackable import data_structures
from tensorflow.python.trackable.autotrackable import AutoTrackable
from tensorflow.python.trackable.base import Trackable

from firkin._errors import IncompatibleError, UnsavableError
from firkin._names import Name
from firkin._notes import Note
from firkin.adapters import Adapter, _runtime, inherits_pickling

_DEPENDENCIES = "_self_unconditional_dependency_names"
_PENDING = "_self_unconditional_deferred_dependencies"
_RECORDS = frozenset(
    [
        _DEPENDENCIES,
        _PENDING,
        "_self_name_based_restores",
        "_self_saveable_object_factories",
        "_self_setattr_tracking",
        "_self_unconditional_checkpoint_dependencies",
        "_self_update_uid",
    ]
)
# Stored among the attributes, where tracking is not simply that of each trackable attribute.
_UNTRACKED, _ALSO_TRACKED = "_self_untracked", "_self_also_tracked"

WRAPPERS = (
    data_structures.ListWrapper,
    data_structures._DictWrapper,
    data_structures._TupleWrapper,
)


def own_attributes(value: object, without: Container[str] = ()) -> dict[str, Any]:
    """An object's attributes, less the records of what it tracks."""
    found = _runtime.attributes_of(value, without)
    return {name: item for name, item in found.items() if name not in _RECORDS}


def attributes_to_save(value: Any) -> dict[str, Any]:
    """With what `set_tracked` needs to make those records again."""
    found = own_attributes(value)
    tracked = vars(value).get(_DEPENDENCIES, {})
    untracked = tuple(
        name
        for name, item in found.items()
        if isinstance(item, Trackable) and tracked.get(name) is not item
    )
    # A record under an attribute's name that holds something else is left from an earlier value.
    also = {
        name: item
        for name, item in tracked.items()
        if name not in found and not hasattr(type(value), name)
    }
    exceptions = {_UNTRACKED: untracked, _ALSO_TRACKED: also}
    return found | {name: item for name, item in exceptions.items() if item}


def set_tracked(value: Any, attributes: dict[str, Any] | None) -> None:
    """Unlike `setattr`, this runs no hook and puts no wrapper around a list that had none."""
    attributes = dict(attributes or {})
    untracked = attributes.pop(_UNTRACKED, None) or ()
    also = attributes.pop(_ALSO_TRACKED, None) or {}
    _runtime.set_attributes(value, attributes)
    for name, item in (attributes | also).items():
        if isinstance(item, Trackable) and name not in untracked:
            Trackable._track_trackable(value, item, name, overwrite=True)


def pending_restore(value: object) -> Note | None:
    if not any(vars(value).get(_PENDING, {}).values()):
        return None
    return Note(
        "dropped",
        "a TensorFlow checkpoint has values for variables that it has not created yet",
        "Call the model once, so that they are restored, before you save it.",
    )


def is_keras_3(cls: type) -> bool:
    return any(str(base.__module__).startswith("keras.") for base in cls.__mro__)


class Annotated(Adapter[Any]):
    """For what is made from fields, and may have been given attributes of the user's."""

    def derived(self, cls: type) -> Container[str]:
        """The attributes that `make` sets."""
        return _runtime.assigned_by(cls)

    def late(self, value: Any) -> dict[str, object]:
        """The library's own parts that may refer back to the object."""
        return {}

    def set_late(self, value: Any, late: dict[str, Any]) -> None:
        return None

    def state(self, value: Any) -> object:
        added, late = own_attributes(value, self.derived(type(value))), self.late(value)
        return (added or None, late) if added or late else None

    def fill(self, value: Any, state: Any) -> None:
        if taken := [name for name in state[0] or () if name in self.derived(type(value))]:
            raise IncompatibleError(
                f"its attribute {taken[0]!a} would replace one of the library's own. Load it with "
                "the version of the library that saved it."
            )
        self.set_late(value, state[1])
        if isinstance(value, AutoTrackable):
            set_tracked(value, state[0])
        else:
            _runtime.set_attributes(value, state[0] or {})


class ModuleAdapter(Adapter[Any]):
    """Keeps the attributes, and calls no constructor, which would make new variables."""

    name = "tensorflow.module"

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, AutoTrackable) and not is_keras_3(cls)

    def fields(self, value: Any) -> dict[str, object]:
        return {}

    def make(self, cls: Any, /) -> Any:
        return object.__new__(cls)

    def state(self, value: Any) -> object:
        return None, self.attributes(value)

    def attributes(self, value: Any) -> dict[str, Any]:
        return attributes_to_save(value)

    def fill(self, value: Any, state: Any) -> None:
        self.restore(value, dict(state[1]))

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        set_tracked(value, attributes)

    def note(self, value: Any) -> Note | None:
        return pending_restore(value)


class CheckpointAdapter(ModuleAdapter):
    name = "tensorflow.checkpoint"
    _DERIVED = (
        "_async_checkpointer_impl _attached_dependencies _checkpoint_options _kwargs _root "
        "_save_assign_op _saver"
    )

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, tf.train.Checkpoint)

    def attributes(self, value: Any) -> dict[str, Any]:
        if isinstance(value._root, weakref.ref):
            raise UnsavableError("it holds its root weakly. Save the root, and make it again")
        derived = self._DERIVED.split()
        found = {name: it for name, it in attributes_to_save(value).items() if name not in derived}
        return found | {"_given": tuple(value._kwargs), "_has_root": bool(value._root)}

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        # What was excluded or frozen can no longer be given to the constructor.
        given = {
            name: attributes[name]
            for name in attributes.pop("_given")
            if isinstance(attributes.get(name), Trackable)
        }
        root = given.pop("root", None)
        tf.train.Checkpoint.__init__(value, root if attributes.pop("_has_root") else None, **given)
        counter = attributes.pop("_save_counter", None)
        if isinstance(counter, tf.Variable) and value._save_counter is None:
            value.save_counter.assign(counter)
        attributes.get(_ALSO_TRACKED, {}).pop("save_counter", None)
        set_tracked(value, attributes)


class WrapperAdapter(Adapter[Any]):
    """A module puts one of these around each list, dict or tuple that it is given."""

    name = "tensorflow.wrapper"
    types = WRAPPERS

    def fields(self, value: Any) -> dict[str, object]:
        return {"__wrapped__": wrapped_by(value)}

    def make(self, cls: Any, /, __wrapped__: object) -> Any:
        return cls(__wrapped__)


def wrapped_by(wrapper: Any) -> Any:
    is_list = type(wrapper) is data_structures.ListWrapper
    return wrapper._storage if is_list else wrapper.__wrapped__


class NameScopeAdapter(Adapter[Any]):
    name = "tensorflow.name_scope"
    types = (tf.name_scope,)
    saved_name = Name("tensorflow", "name_scope")

    def fields(self, value: Any) -> dict[str, object]:
        return {"name": value.name}

    def make(self, cls: Any, /, name: str) -> Any:
        return cls(name)


MODULE = ModuleAdapter()
ADAPTERS = (WrapperAdapter(), NameScopeAdapter(), CheckpointAdapter(), MODULE)
