"""Reads the `trust` argument. It is the only source of trust, and lasts for one call."""

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from firkin import _core, _files, _names

_Item: TypeAlias = str | type | Callable[..., Any] | os.PathLike[str]
Trust: TypeAlias = _Item | Iterable[_Item]


class Grants(NamedTuple):
    names: set[str]
    stand_ins: dict[str, object]


def parse(trust: Trust) -> Grants:
    grants = Grants(set(), {})
    single = isinstance(trust, str | type | os.PathLike) or not isinstance(trust, Iterable)
    for item in [trust] if single else trust:  # type: ignore[union-attr]
        if isinstance(item, str):
            grants.names.add(item)
        elif isinstance(item, os.PathLike):
            with _files.naming(item, "read"), open(item, "rb") as text:
                grants.names.update(_core.parse_trust_file(text.read()))
        elif name := _names.declared_name(item):
            grants.stand_ins[name.dotted()] = item
            # A class often moves from the script that trained a model to a module that serves it.
            grants.stand_ins.setdefault(f"__main__.{name.qualname}", item)
            grants.names.update(grants.stand_ins)
        else:
            raise TypeError(
                f"trust takes names, classes, functions or the Path of a trust file, not {item!r}. "
                "Nothing trusts a whole file: firkin.audit(file).needs lists the names to review."
            )
    return grants
