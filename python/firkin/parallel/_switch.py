"""Puts firkin into the picklers of multiprocessing, joblib and loky, and takes it out again."""

import importlib
import importlib.util
import os
import pickle
import sys
import threading
from collections.abc import Callable
from multiprocessing import parent_process, reduction
from typing import Any

from firkin.parallel import _script
from firkin.parallel._messages import send

_LOKY_MODULES = ("joblib.externals.loky.backend.reduction", "loky.backend.reduction")
_LOKY_PICKLER = "firkin.parallel._loky"

_lock = threading.RLock()
_holders: list["Enabled"] = []
_undo: dict[str, Callable[[], object]] = {}


class Enabled:
    """One call of `enable`. The transports go back to pickle when every such call is undone."""

    def disable(self) -> None:
        """Undo this call, if that has not been done."""
        with _lock:
            if self in _holders:
                _holders.remove(self)
            while _undo and not _holders:
                _undo.popitem()[1]()

    def __enter__(self) -> "Enabled":
        return self

    def __exit__(self, *error: object) -> None:
        self.disable()


def enable() -> Enabled:
    """Let joblib, multiprocessing and ProcessPoolExecutor carry whatever `dump` can save.

    It holds for the whole process and its workers, until the end of the `with` block if it is used
    in one, or else until `disable`. Calls may nest.
    """
    for package in ("joblib", "loky"):
        if importlib.util.find_spec(package) is not None:
            importlib.import_module(package)
    with _lock:
        _holders.append(holder := Enabled())
        _patch_what_is_imported()
    return holder


def disable() -> None:
    """Undo the latest `enable` that is still in force, if there is one."""
    with _lock:
        if _holders:
            _holders[-1].disable()


def is_enabled() -> bool:
    """Whether an `enable` is in force in this process."""
    return bool(_holders)


def arrived(message: object) -> object:
    """Ends the unpickling of a message, so that a worker answers in the way it was asked."""
    if parent_process() is not None or _script.is_being_started():
        with _lock:
            if not _holders:
                _holders.append(Enabled())
            _patch_what_is_imported()
    return message


def _patch_what_is_imported() -> None:
    _patch_pickler("multiprocessing", reduction.ForkingPickler)
    if pickler := getattr(sys.modules.get("joblib.pool"), "CustomizablePickler", None):
        _patch_pickler("joblib", pickler)
    for name in _LOKY_MODULES:
        loky = sys.modules.get(name)
        if name not in _undo and hasattr(loky, "dumps"):
            _undo[name] = _set_loky_pickler(loky)


def _patch_pickler(name: str, cls: Any) -> None:
    """Its users hold the class itself, so it is the class that must change."""
    if name in _undo:
        return
    own = vars(cls).get("dump")

    def dump(pickler: pickle.Pickler, message: object) -> None:
        send(pickler, own or pickle.Pickler.dump, message, shares_script=True, then=arrived)

    cls.dump = dump
    _undo[name] = lambda: setattr(cls, "dump", own) if own else delattr(cls, "dump")


def _set_loky_pickler(loky: Any) -> Callable[[], object]:
    """loky names its pickler in each task, so its workers follow by themselves."""
    before = loky.get_loky_pickler_name()
    loky.set_loky_pickler(_LOKY_PICKLER)
    return lambda: loky.set_loky_pickler(before)


def _forget_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_lock)
