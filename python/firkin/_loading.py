"""The steps of a load that the native builder leaves to Python."""

import functools
import types
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from firkin import _registry, adapters
from firkin._definition import Form, Stored
from firkin._errors import CodeChangedWarning, Error, IncompatibleError, UntrustedError
from firkin._methods import bind
from firkin._names import resolve
from firkin._saving import REGISTERED, Saving

if TYPE_CHECKING:
    from firkin._code.loader import CodeLoader, IsSame

__all__ = ["Error", "Stored", "adapter_for", "bind", "view_as"]


class Loading:
    """The choices for one load.

    Args:
        stand_ins: The caller's live objects, by the trusted names that they replace.
        borrowed: False only if the caller's own key signed the file.
    """

    def __init__(self, stand_ins: dict[str, object], borrowed: bool) -> None:
        self.stand_ins = stand_ins
        self.borrowed = borrowed

    @functools.cached_property
    def code(self) -> "CodeLoader":
        from firkin._code.loader import CodeLoader

        return CodeLoader(self.borrowed)

    def saving(self) -> Saving:
        """For a live class that is to be compared with a stored one."""
        return Saving()

    def resolve(self, module: str, qualname: str, trusted_as: str) -> object:
        if trusted_as in self.stand_ins:
            return self.stand_ins[trusted_as]
        return _unless_transport(resolve(module, qualname))

    def existing(self, stored: Stored, is_same: "IsSame", fingerprint: Callable[[], str]) -> object:
        """What to use in place of stored code, or None to make it."""
        if stored.by_name and stored.dotted() in self.stand_ins:
            given = self.stand_ins[stored.dotted()]
            if stored.importable:
                self.code.compare(stored, given, is_same)
            return given
        if stored.form == Form.OPAQUE and not stored.by_name:
            raise IncompatibleError("it is bytecode from cloudpickle or dill, which never runs.")
        found = self.code.imported(stored, is_same)
        return self.code.reused(stored, is_same) if found is None else _unless_transport(found)

    def warn(self, stacklevel: int) -> None:
        if "code" in vars(self) and self.code.changed:
            names = ", ".join(map(ascii, self.code.changed))
            warnings.warn(
                f"the installed {names} is not as it was when the model was saved: its source, or "
                "a value that it uses, differs. The installed one is used. `firkin code` shows the "
                "saved one; to use that, trust its digest and not its name.",
                CodeChangedWarning,
                stacklevel + 1,
            )


def _unless_transport(found: Any) -> object:
    """What builds with no audit is for the caller's own objects. No trust lets a file name it."""
    holder = found.__name__ if isinstance(found, types.ModuleType) else _module_of(found)
    private = holder.startswith("firkin.parallel") and (
        getattr(found, "__name__", "").startswith("_") or isinstance(found, type)
    )
    is_clone = getattr(found, "__name__", "") == "clone"
    if private or (holder in ("firkin._transport", "firkin._core") and not is_clone):
        raise UntrustedError(
            "it names the way that firkin.parallel carries objects, which checks nothing and so is "
            "never taken from a file. Save the object itself, and not what wrap() returns."
        )
    return found


def _module_of(found: object) -> str:
    module = getattr(found, "__module__", None)
    return module if isinstance(module, str) else ""


class _Registered:
    def __init__(self, restore: Callable[[Any], object]) -> None:
        self._restore = restore

    def make(self, cls: type, state: object) -> object:
        return self._restore(state)


def adapter_for(via: str, cls: type) -> object:
    if via != REGISTERED:
        return adapters.for_loading(via, cls)
    registration = _registry.registration_of(cls)
    restore = registration and registration.restore
    if not restore:
        raise IncompatibleError(
            "it was saved through firkin.register, and nothing is registered here to restore it. "
            f"Call firkin.register({cls.__name__}, restore=...) before loading."
        )
    return _Registered(restore)


def view_as(array: object, cls: type) -> object:
    import numpy as np

    if type(array) is not np.ndarray or not issubclass(cls, np.ndarray):
        raise TypeError("it is not a view of an array")
    return array if cls is np.ndarray else array.view(cls)
