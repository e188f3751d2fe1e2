"""Carries one object or callable through anything that uses pickle."""

import functools
import hashlib
import inspect
import os
import sys
import uuid
from typing import Any, TypeVar

from firkin import _transport
from firkin.parallel._messages import is_plain

T = TypeVar("T")

_IMPORTED = uuid.uuid4().hex
_SCHEDULER = "distributed.scheduler"


def wrap(obj: T) -> T:
    """Return a stand-in for `obj` that any pickler can send to a process that has firkin.

    An object arrives as itself. A function arrives still wrapped, so that it can wrap in turn a
    result that pickle could not bring back. Until it is sent, the stand-in passes calls and
    attributes on to `obj`, which is saved anew each time the stand-in is pickled.
    """
    if isinstance(obj, Wrapped):
        return obj
    if inspect.isroutine(obj) or isinstance(obj, functools.partial):
        return WrappedFunction(obj, _this_process())  # type: ignore[return-value]
    return (WrappedCallable if callable(obj) else Wrapped)(obj)  # type: ignore[return-value]


def unwrap(obj: T) -> T:
    """The object that `wrap` was given, or `obj` itself if it is not a stand-in."""
    return obj._firkin_object if isinstance(obj, Wrapped) else obj


class Wrapped:
    __slots__ = ("__weakref__", "_firkin_object")

    def __init__(self, obj: object) -> None:
        self._firkin_object: Any = obj

    def __getattr__(self, name: str) -> Any:
        # A library must not take the stand-in for an array or for one of its own collections.
        if name.startswith(("__", "_firkin_")):
            raise AttributeError(name)
        return getattr(self._firkin_object, name)

    def __getitem__(self, key: object) -> Any:
        return self._firkin_object[key]

    def __repr__(self) -> str:
        return f"firkin.parallel.wrap({self._firkin_object!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _open, (self._firkin_pack(), None)

    def __dask_tokenize__(self) -> str:
        """Equal for two tasks only if the object has not changed between them."""
        return hashlib.sha256(self._firkin_pack()).hexdigest()

    def _firkin_pack(self) -> bytes:
        # The worker may be on a machine that lacks the caller's own modules.
        return _transport.pack(self._firkin_object, with_modules=True)[0]


class WrappedCallable(Wrapped):
    __slots__ = ()

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self._firkin_object(*args, **keywords)


class WrappedFunction(Wrapped):
    """To `inspect.isfunction` it is a function, as `ray.remote` takes nothing else."""

    def __init__(self, function: Any, home: str) -> None:
        super().__init__(function)
        self._firkin_home = home
        for name in (*functools.WRAPPER_ASSIGNMENTS, "__code__", "__defaults__", "__kwdefaults__"):
            if hasattr(function, name):
                setattr(self, name, getattr(function, name))
        self.__wrapped__ = function

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # cloudpickle asks too, and would take a function apart instead of calling `__reduce__`.
        is_inspected = sys._getframe(1).f_code is inspect.isfunction.__code__
        return type(self._firkin_object) if is_inspected else type(self)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        # One task's result may be handed to the next in the same worker, without being pickled.
        keywords = {name: unwrap(value) for name, value in keywords.items()}
        result = self._firkin_object(*map(unwrap, args), **keywords)
        return result if self._firkin_home == _this_process() or is_plain(result) else wrap(result)

    def __reduce__(self) -> tuple[Any, ...]:
        return _open, (self._firkin_pack(), self._firkin_home)


class Sealed:
    """What a scheduler holds, since it only passes the bytes on."""

    def __init__(self, data: bytes, home: str | None) -> None:
        self._args = data, home

    def __reduce__(self) -> tuple[Any, ...]:
        return _open, self._args

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        """A task's function must be callable wherever the task is."""
        data, home = self._args
        return _unpack(data, home)(*args, **keywords)


def _open(data: bytes, home: str | None) -> object:
    return Sealed(data, home) if _is_in_a_scheduler() else _unpack(data, home)


def _unpack(data: bytes, home: str | None) -> Any:
    obj = _transport.unpack(data, [])
    return obj if home in (None, _this_process()) else WrappedFunction(obj, str(home))


def _is_in_a_scheduler() -> bool:
    """Dask's unpickles a task graph and pickles its tasks again, often in the client's process."""
    frame = inspect.currentframe() if _SCHEDULER in sys.modules else None
    while frame is not None and frame.f_globals.get("__name__") != _SCHEDULER:
        frame = frame.f_back
    return frame is not None


def _this_process() -> str:
    return f"{_IMPORTED}-{os.getpid()}"
