"""The steps of a load that the native builder leaves to Python."""

import types
from collections.abc import Callable
from typing import Any

from firkin import _registry, adapters
from firkin._errors import Error, IncompatibleError
from firkin._names import resolve
from firkin._saving import REGISTERED

__all__ = ["Error", "adapter_for", "bind", "resolve", "view_as"]


class _Registered:
    def __init__(self, restore: Callable[[Any], object]) -> None:
        self._restore = restore

    def make(self, cls: type, state: object) -> object:
        return self._restore(state)


def adapter_for(via: str, cls: type) -> object:
    if via != REGISTERED:
        return adapters.for_loading(via, cls)
    registration = _registry.registration_of(cls)
    if registration is None or registration.restore is None:
        raise IncompatibleError(
            "it was saved through firkin.register, and nothing is registered here to restore it. "
            f"Call firkin.register({cls.__name__}, restore=...) before loading."
        )
    return _Registered(registration.restore)


def view_as(array: object, cls: type) -> object:
    import numpy as np

    if type(array) is not np.ndarray or not issubclass(cls, np.ndarray):
        raise TypeError("it is not a view of an array")
    return array if cls is np.ndarray else array.view(cls)


def bind(method: Any, owner: object) -> object:
    if isinstance(method, types.MethodDescriptorType | types.WrapperDescriptorType):
        return method.__get__(owner)
    return types.MethodType(method, owner)
