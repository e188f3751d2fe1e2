"""Finds each piece of stored code among what exists already, or else makes it."""

import importlib
import sys
import types
from collections.abc import Callable
from typing import Any

from firkin._code import classes, functions, modules, origins
from firkin._definition import Form, Stored
from firkin._errors import IncompatibleError, UntrustedError
from firkin._homes import is_installed
from firkin._names import resolve

IsSame = Callable[[object], bool]


class CodeLoader:
    """Lasts for one load."""

    def __init__(self, borrowed: bool) -> None:
        self.changed: list[str] = []
        """What was imported, and is not as it was when it was saved."""
        self.classes: dict[Stored, type] = {}
        self._borrowed = borrowed
        self._makers: dict[int, classes.ClassMaker] = {}
        self._completed: list[classes.ClassMaker] = []
        self._taken: set[int] = set()

    def imported(self, stored: Stored, is_same: IsSame | None) -> object:
        """The installed one, or None if the stored one is to serve."""
        if not stored.by_name or (stored.may_build and not stored.importable):
            return None
        try:
            found = (
                resolve(stored.module, stored.name)
                if stored.name
                else importlib.import_module(stored.module)
            )
        except Exception as error:
            if stored.may_build:
                return None
            raise _not_found(stored, error) from error
        if is_same is not None:
            self.compare(stored, found, is_same)
        return found

    def compare(self, stored: Stored, found: object, is_same: IsSame) -> None:
        if isinstance(found, types.ModuleType) and isinstance(stored.source, str):
            found = modules.ModuleUse(found, frozenset(stored.source.split()))
        # Once its module is installed, a class is a library's, and is not looked into.
        comparable = (stored.digest or stored.may_build) and not is_installed(stored.module)
        if comparable and not is_same(found):
            self.changed.append(stored.dotted())

    def reused(self, stored: Stored, is_same: IsSame) -> type | None:
        """A live class that is just like the stored one, captured numbers included."""
        if stored.form != Form.CLASS:
            return None
        current: Any = sys.modules.get(stored.module)
        for part in stored.name.split("."):
            current = getattr(current, "__dict__", {}).get(part)
        known = origins.classes_named(stored.module, stored.name)
        for candidate in {id(each): each for each in (current, *known)}.values():
            if (
                isinstance(candidate, type)
                and id(candidate) not in self._taken
                and is_same(candidate)
            ):
                self._taken.add(id(candidate))
                return candidate
        return None

    def make(self, stored: Stored, recipe: dict[str, Any]) -> object:
        made: object
        if stored.form == Form.CELL:
            return types.CellType()
        if stored.form == Form.CLASS:
            maker = classes.ClassMaker(stored, recipe)
            made = self.classes[stored] = maker.cls
            self._makers[id(made)] = maker
        elif stored.form == Form.MODULE:
            made = modules.make(stored.module, recipe)
        else:
            made = functions.make(stored, recipe, self._borrowed)
        origins.record(made, origins.Origin(stored.importable, self._borrowed))
        return made

    def set_members(self, made: object, members: dict[str, object]) -> None:
        if isinstance(made, types.FunctionType):
            functions.set_members(made, members)
        else:
            for name, value in members.items():
                self.set_value(made, name, value)

    def set_value(self, made: object, name: str, value: object) -> None:
        if isinstance(made, type):
            self._makers[id(made)].set(name, value)
        elif isinstance(made, types.CellType):
            made.cell_contents = value
        else:
            is_function = isinstance(made, types.FunctionType)
            modules.set_global(made.__globals__ if is_function else vars(made), name, value)  # type: ignore[attr-defined]

    def complete(self, made: object) -> None:
        if isinstance(made, type):
            self._makers[id(made)].complete()
            self._completed.append(self._makers[id(made)])
        elif isinstance(made, types.FunctionType):
            functions.complete(made)

    def finish(self) -> None:
        for maker in self._completed:
            maker.finish()


def _not_found(stored: Stored, error: Exception) -> Exception:
    failure = f"importing it raised {type(error).__name__}: {error}."
    if not stored.digest:
        return IncompatibleError(f"{failure} Install the package that provides it.")
    return UntrustedError(
        f"{failure} A name permits only the installed definition. The file holds its source too: "
        f'read that with `firkin code`, and add "{stored.digest}" to trust to use it.',
        (stored.digest,),
    )
