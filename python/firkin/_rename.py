"""Reads the `rename` argument. It says where things are now, and grants no trust."""

import types
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from firkin import _names

Rename: TypeAlias = Mapping[str, str | type | Callable[..., Any] | types.ModuleType] | None


def parse(rename: Rename, trusted: set[str], stand_ins: dict[str, object]) -> dict[str, str]:
    """The new name for each old one. Live objects are added to `stand_ins`, under theirs."""
    if rename is not None and not isinstance(rename, Mapping):
        raise TypeError(f"rename takes a dict from old names to new ones, not {rename!r}")
    renames = {}
    for old, new in (rename or {}).items():
        if not isinstance(old, str):
            raise TypeError(f"the keys of rename are the old dotted names, not {old!r}")
        if not all(old.split(".")):
            raise ValueError(f"{old!r} in rename is not a dotted name, such as 'pkg.models.Net'")
        if isinstance(new, str | types.ModuleType):
            target = new if isinstance(new, str) else new.__name__
        else:
            target = _add_stand_in(new, trusted, stand_ins)
        renames[old.replace(":", ".")] = target
    return renames


def _add_stand_in(new: object, trusted: set[str], stand_ins: dict[str, object]) -> str:
    declared = _names.declared_name(new)
    if declared is None:
        raise TypeError(f"rename maps to names, modules, classes or functions, not {new!r}")
    # A model holds only names that could be imported.
    qualname = declared.qualname.replace("<locals>.", "").replace("<lambda>", "lambda")
    name = f"{declared.module}.{qualname}"
    if stand_ins.setdefault(name, new) != new:
        raise ValueError(f"two different objects in rename and trust are both named {name}")
    if declared.dotted() in trusted:
        trusted.add(name)
    return f"{declared.module}:{qualname}"
