"""Decides how each of the user's functions, classes and modules is stored."""

import sys
import types
from typing import Any

from firkin._code import classes, functions, modules, origins, snippet
from firkin._code.origins import importable_name
from firkin._code.usage import usage_of
from firkin._definition import IMPORTABLE, Definition, Form
from firkin._errors import UnsavableError
from firkin._homes import SCRIPTS
from firkin._names import declared_name
from firkin._notes import Note, Noted


class CodeSaver:
    """Lasts for one save."""

    def __init__(self) -> None:
        self.modules = modules.ModuleSaver()
        self.borrowed = False
        """Whether any of the code came from someone else's file."""

    def save(self, obj: Any) -> object:
        self.borrowed |= origins.of(obj).borrowed
        if isinstance(obj, types.CellType):
            return functions.save_cell(obj)
        if isinstance(obj, modules.Imported):
            return obj.name
        if not isinstance(obj, type | types.FunctionType):
            return self.modules.save(obj)
        try:
            definition = self.define(obj)
        except UnsavableError as error:
            if importable_name(obj) is None:
                raise
            return self.by_name_alone(obj, str(error))
        importable = origins.of(obj).importable or importable_name(obj) is not None
        notes = (_note(obj, definition, importable),)
        return Noted(definition._replace(tag=definition.tag | IMPORTABLE * importable), notes)

    def define(self, obj: type | types.FunctionType) -> Definition:
        if isinstance(obj, type):
            return classes.save(obj)
        self.borrowed |= snippet.is_borrowed(obj.__code__)
        return functions.save(obj, self.modules)

    def importable_module(self, value: Any) -> Definition | None:
        module = value.module if isinstance(value, modules.ModuleUse) else value
        loaded = module.__name__ not in SCRIPTS and sys.modules.get(module.__name__) is module
        return modules.by_name(module) if loaded else None

    def by_name_alone(self, obj: Any, obstacle: str) -> object:
        module = obj.module if isinstance(obj, modules.ModuleUse) else obj
        name = (
            modules.by_name(module) if isinstance(module, types.ModuleType) else declared_name(obj)
        )
        reason = (
            f"it is saved by name alone, since its source uses what cannot be saved: {obstacle}"
        )
        remedy = "Install its module wherever the model is loaded."
        return Noted(name, (Note("code", reason, remedy),))


def _note(obj: Any, definition: Definition, importable: bool) -> Note:
    if definition.tag == Form.BYTECODE:
        return Note(
            "code",
            "its source is missing or no longer matches what is running, so it is stored as "
            "bytecode, which only this minor version of Python can load",
            "Define it in a file or a notebook cell, and restart after editing that file.",
        )
    how = "by name, with its source beside it" if importable else "as source"
    if definition.tag == Form.FUNCTION and usage_of(obj.__code__).computes_names:
        return Note(
            "code",
            f"it is stored {how}, with only those globals that its text names",
            "If it works out the name of a global as it runs, put those values in a dict.",
        )
    return Note("code", f"it is stored {how}")
