"""What this process remembers of the classes and functions that it has saved and loaded."""

import os
import sys
import threading
import uuid
import weakref
from dataclasses import dataclass
from typing import Any

from firkin._homes import SCRIPTS
from firkin._names import Name, declared_name, leads_to

# A factory can make any number of classes of one name, and each candidate costs a comparison.
_CANDIDATES = 16


@dataclass
class Origin:
    importable: bool = False
    """It was made from the source that was stored beside its name."""
    borrowed: bool = False
    """It was made from someone else's file."""
    token: str = ""
    """Names a class on its way to a worker and back. Files hold none, as their bytes would vary."""


_origins: dict[int, tuple["weakref.ref[Any]", Origin]] = {}
_by_name: dict[tuple[str, str], list["weakref.ref[type]"]] = {}
_by_token: "weakref.WeakValueDictionary[tuple[str, str], type]" = weakref.WeakValueDictionary()
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


def module_name(obj: Any) -> str:
    """A spawned worker knows the script under another name."""
    module = getattr(obj, "__module__", None)
    return "__main__" if module in SCRIPTS else module if isinstance(module, str) else ""


def importable_name(obj: object) -> Name | None:
    name = declared_name(obj)
    loaded = name is not None and name.module not in SCRIPTS and name.module in sys.modules
    return name if name and loaded and leads_to(name, obj) else None


def of(obj: object) -> Origin:
    return _origins[id(obj)][1] if id(obj) in _origins else Origin()


def record(obj: object, origin: Origin) -> None:
    """By identity, since a metaclass may have its own idea of equality."""
    key, origins = id(obj), _origins
    origins[key] = weakref.ref(obj, lambda _: origins.pop(key, None)), origin


def remember_class(cls: type) -> None:
    with _lock:
        key = module_name(cls), cls.__qualname__
        others = [
            each for each in _by_name.get(key, ()) if each() is not None and each() is not cls
        ]
        _by_name[key] = [weakref.ref(cls), *others[: _CANDIDATES - 1]]


def classes_named(module: str, name: str) -> list[type]:
    """The latest first."""
    return [cls for each in _by_name.get((module, name), ()) if (cls := each()) is not None]


def token_for(cls: type) -> str:
    with _lock:
        origin = of(cls)
        if not origin.token:
            origin.token = uuid.uuid4().hex
            record(cls, origin)
            _by_token[origin.token, str(os.getpid())] = cls
        return origin.token


def sent_from_here(token: str) -> type | None:
    return _by_token.get((token, str(os.getpid())))


def received(token: str, fingerprint: str) -> type | None:
    """A worker outlives changes to a class and its globals, so the token alone is not enough."""
    return _by_token.get((token, fingerprint))


def receive(cls: type, token: str, fingerprint: str) -> None:
    with _lock:
        origin = of(cls)
        origin.token = token
        record(cls, origin)
        _by_token[token, fingerprint] = cls
