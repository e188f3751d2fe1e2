"""Reads the `trust` argument. It lasts for one call, and only the user's keyring adds to it."""

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from firkin import _core, _files, _names, _rename

_Item: TypeAlias = str | type | Callable[..., Any] | os.PathLike[str]
Trust: TypeAlias = _Item | Iterable[_Item]


class Grants(NamedTuple):
    names: set[str]
    stand_ins: dict[str, object]
    renames: dict[str, str]


def parse(trust: Trust, rename: _rename.Rename = None) -> Grants:
    grants = Grants(set(), {}, {})
    single = isinstance(trust, str | type | os.PathLike) or not isinstance(trust, Iterable)
    for item in [trust] if single else trust:  # type: ignore[union-attr]
        if isinstance(item, str):
            # A key is often read from a file or from a command's output, with its line end.
            grants.names.add(item.strip() if "ed25519:" in item else item)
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
                "trust takes names, digests, public keys, classes, functions or the Path of a "
                f"trust file, not {item!r}. "
                "Nothing trusts a whole file: firkin.audit(file).needs lists the names to review."
            )
    grants.renames.update(_rename.parse(rename, grants.names, grants.stand_ins))
    return grants
