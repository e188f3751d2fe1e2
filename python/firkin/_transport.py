"""Copies the caller's own objects, within this process or to a worker and back.

Nothing here is audited, so `load` refuses every name in this module.
"""

import sys
import types
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from firkin import _core, _findings
from firkin._definition import Form, Stored
from firkin._loading import Loading
from firkin._names import Name, declared_name, installed_name, leads_to, resolve
from firkin._notes import Noted
from firkin._recipe import How, Recipe
from firkin._saving import Exclude, Saver, Saving

if TYPE_CHECKING:
    from firkin._code.loader import IsSame

T = TypeVar("T")
Carry: TypeAlias = Callable[[type], Callable[[Any], bool] | None]
Substitute: TypeAlias = Callable[[type], Callable[[Any], object] | None]

_CARRIED = "firkin_carried"
_DESCRIPTION = b'{"environment":{},"metadata":{}}'
_OWN, _BORROWED = b"o", b"b"


def clone(obj: T, *, exclude: Exclude = ()) -> T:
    """A deep copy of anything that `dump` can save. Locks, pools and the like are made anew.

    Classes, modules and globals are shared with the original. A closure is copied, so a lambda
    that refers to the model refers to the copy.
    """
    return copy_with(obj, exclude=exclude)


def copy_with(obj: T, substitute: Substitute | None = None, exclude: Exclude = ()) -> T:
    """A clone in which `substitute` may give, for a class, what to put in place of an instance."""
    saving = _Cloning(exclude, substitute)
    capture, report = _findings.capture_whole(obj, saving)
    data = capture.write(None, _core.Compression.NONE, _DESCRIPTION)
    del capture
    report.warn(stacklevel=3)
    copy: T = _core.unpack(data, _Unpacking(saving.carried, borrowed=False))
    return copy


def pack(
    obj: object,
    carry: Carry | None = None,
    *,
    with_modules: bool = False,
    named: Callable[[Any], bool] | None = None,
) -> tuple[bytes, list[object]]:
    """The bytes for `unpack`, and the objects that were left out of them.

    Args:
        obj: What to send.
        carry: For a class, None or a test of whether the caller will send that instance itself.
        with_modules: Also store the source from the user's modules, for a worker that lacks them.
        named: Whether the other side has this function or class already, under the same name.
    """
    saving = _Packing(carry, with_modules, named)
    capture, _ = _findings.capture_whole(obj, saving)
    data = capture.write(None, _core.Compression.NONE, _DESCRIPTION)
    assert data is not None
    return data + (_BORROWED if saving.holds_borrowed_code else _OWN), saving.carried


def unpack(data: bytes, carried: Sequence[object] = ()) -> Any:
    unpacking = _Unpacking(carried, borrowed=data[-1:] != _OWN)
    model = _core.unpack(memoryview(data)[:-1], unpacking)
    unpacking.remember_classes()
    return model


class _Carrying(Saving):
    def __init__(self, exclude: Exclude = ()) -> None:
        super().__init__(exclude)
        self.carried: list[object] = []

    def carry(self, obj: object) -> Name:
        self.carried.append(obj)
        return Name(_CARRIED, f"_{len(self.carried) - 1}")

    def guard_secrets(self, obj: object) -> None:
        """A copy goes to no file, and needs them."""


class _Kept:
    """Stands for a value that a clone shares with the original."""

    def __init__(self, value: object) -> None:
        self.value = value


class _Cloning(_Carrying):
    def __init__(self, exclude: Exclude, substitute: Substitute | None) -> None:
        super().__init__(exclude)
        self._substitute = substitute
        self.intercepts |= substitute is not None

    def interceptor_for(self, cls: type) -> Saver | None:
        stand_in = self._substitute(cls) if self._substitute else None
        if stand_in is None:
            return super().interceptor_for(cls)
        return lambda obj: None if (other := stand_in(obj)) is None else self.carry(other)

    def saver_for(self, cls: type) -> Saver | None:
        if cls is _Kept:
            return lambda kept: self.carry(kept.value)
        if issubclass(cls, types.ModuleType | types.CodeType):
            return self.carry
        return super().saver_for(cls)

    def save_definition(self, obj: Any) -> object:
        name = declared_name(obj)
        if isinstance(obj, type) or (name and name.module in sys.modules and leads_to(name, obj)):
            return self.carry(obj)
        if not (obj.__closure__ or obj.__defaults__ or obj.__kwdefaults__ or vars(obj)):
            return self.carry(obj)
        from firkin._code import functions

        return functions.save_twin(obj, _Kept)

    def save_singleton(self, obj: Any, name: str) -> object:
        return self.carry(obj)

    def save_method(self, method: Any) -> Name | Recipe:
        if isinstance(method, types.MethodType):
            return Recipe(How.METHOD, method.__func__, args=(method.__self__,))
        return super().save_method(method)


class _Packing(_Carrying):
    def __init__(
        self, carry: Carry | None, with_modules: bool, named: Callable[[Any], bool] | None
    ) -> None:
        super().__init__()
        self._named = named
        self._carry = carry
        self._with_modules = with_modules
        self.intercepts = carry is not None

    def interceptor_for(self, cls: type) -> Saver | None:
        wanted = self._carry(cls) if self._carry else None
        return None if wanted is None else lambda obj: self.carry(obj) if wanted(obj) else None

    def saver_for(self, cls: type) -> Saver | None:
        saver = super().saver_for(cls)
        if self._with_modules or saver is None or not issubclass(cls, _module_kinds()):
            return saver
        return lambda module: self.code.importable_module(module) or saver(module)

    def save_definition(self, obj: Any) -> object:
        if name := installed_name(obj):
            return name
        from firkin._code import origins

        if self._named is not None and self._named(obj):
            return Name(origins.module_name(obj), obj.__qualname__)
        if not self._with_modules and (name := origins.importable_name(obj)):
            return name
        saved: Any = self.code.save(obj)
        if not isinstance(obj, type) or isinstance(saved.saved, Name):
            return saved
        return Noted(saved.saved._replace(source=origins.token_for(obj)), saved.notes)


def _module_kinds() -> tuple[type, ...]:
    from firkin._code.modules import ModuleUse

    return types.ModuleType, ModuleUse


class _Unpacking(Loading):
    def __init__(self, carried: Sequence[object], borrowed: bool) -> None:
        super().__init__({f"{_CARRIED}._{i}": each for i, each in enumerate(carried)}, borrowed)
        self._arrivals: dict[Stored, str] = {}

    def resolve(self, module: str, qualname: str, trusted_as: str) -> object:
        return self.stand_ins[trusted_as] if module == _CARRIED else resolve(module, qualname)

    def existing(self, stored: Stored, is_same: "IsSame", fingerprint: Callable[[], str]) -> object:
        from firkin._code import origins

        found = self.code.imported(stored, None)
        if found is not None or stored.form != Form.CLASS:
            return found
        token = str(stored.source)
        if (original := origins.sent_from_here(token)) is not None:
            # If it is unchanged, this also ties the sentinels that come back to its own.
            is_same(original)
            return original
        if (earlier := origins.received(token, fingerprint())) is not None:
            is_same(earlier)
            return earlier
        self._arrivals[stored] = fingerprint()
        if (alike := self.code.reused(stored, is_same)) is not None:
            self.code.classes[stored] = alike
        return alike

    def remember_classes(self) -> None:
        from firkin._code import origins

        for stored, fingerprint in self._arrivals.items():
            if stored in self.code.classes:
                origins.receive(self.code.classes[stored], str(stored.source), fingerprint)
