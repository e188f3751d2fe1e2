"""Says what would stop a save, by firkin or by pickle, without writing anything."""

import copyreg
import dataclasses
import inspect
import pickle
import types
from typing import Any, Literal

from firkin import _core, _findings
from firkin._errors import UnsavableError
from firkin._findings import Finding, Report
from firkin._homes import SCRIPTS
from firkin._names import Name, declared_name
from firkin._notes import Note, Noted
from firkin._recipe import How, Recipe
from firkin._saving import Exclude, Saver, Saving

_ANY_NAME = Name("builtins", "object")
_FOR_PICKLE = "Leave it out in its owner's __getstate__, or save with firkin.dump."


def explain(
    obj: object, *, against: Literal["firkin", "pickle"] = "firkin", exclude: Exclude = ()
) -> Report:
    """Report every part of `obj` that `dump` would refuse, drop, make anew or store as code.

    Args:
        obj: The model. It is not changed.
        against: "pickle" reports the parts that stop `pickle.dump`, and so `joblib.dump`.
        exclude: As for `dump`.
    """
    if against == "firkin":
        return _explain(obj, Saving(exclude))
    if against != "pickle":
        raise ValueError(f'against must be "firkin" or "pickle", not {against!r}')
    found = _findings.report(_core.Capture(obj, _AsPickle(exclude)))
    findings = [
        dataclasses.replace(each, remedy=_FOR_PICKLE) if each.action == "unsavable" else each
        for each in found.findings
    ]
    if found.ok and not exclude:
        findings += _whole_pickle_fails(obj)
    return Report(
        tuple(findings), "That is with pickle. firkin.explain(obj) says what firkin does."
    )


def _explain(obj: object, saving: Saving) -> Report:
    try:
        return _findings.report(_core.Capture(obj, saving))
    except UnsavableError as error:
        return Report((Finding("model", type(obj).__name__, "unsavable", str(error)),))


class _AsPickle(Saving):
    def saver_for(self, cls: type) -> Saver | None:
        if issubclass(cls, type | types.FunctionType):
            return _by_name
        if cls is types.MethodType:
            return lambda method: Recipe(How.METHOD, _ANY_NAME, args=(method.__self__,))
        if issubclass(cls, BaseException) and cls not in copyreg.dispatch_table:
            return _exception
        return copyreg.dispatch_table.get(cls)

    def save_singleton(self, obj: Any, name: str) -> object:
        return _by_name(obj)


def _by_name(obj: object) -> object:
    try:
        pickle.dumps(obj)
    except (pickle.PicklingError, AttributeError) as error:
        raise UnsavableError(f"pickle stores only its name, and that fails: {error}") from None
    name = declared_name(obj)
    if name is None or name.module not in SCRIPTS:
        return _ANY_NAME
    note = Note(
        "code", f"pickle stores only the name {name.qualname}, which the loader must define"
    )
    return Noted(_ANY_NAME, (note,))


def _exception(error: BaseException) -> object:
    reduced: Any = error.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    if reduced[0] is type(error) and isinstance(type(error).__init__, types.FunctionType):
        try:
            inspect.signature(type(error)).bind(*reduced[1])
        except TypeError as why:
            raise UnsavableError(
                f"it is pickled, but loading calls its class with its args, which fails: {why}"
            ) from None
    return reduced


class _Nowhere:
    def write(self, data: object) -> None:
        pass


def _whole_pickle_fails(obj: object) -> list[Finding]:
    """For what no one part is to blame for, such as too deep a chain."""
    try:
        pickle.dump(obj, _Nowhere(), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        return [Finding("model", type(obj).__name__, "unsavable", reason, "Save with firkin.dump.")]
    return []
