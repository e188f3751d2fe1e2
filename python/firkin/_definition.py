"""Stored code as it passes between Python and the core. See include/firkin/code.h."""

import enum
from collections.abc import Mapping
from typing import NamedTuple

IMPORTABLE = 0x10


class Form(enum.IntEnum):
    FUNCTION = 0
    CLASS = 1
    MODULE = 2
    CELL = 3
    BYTECODE = 4
    OPAQUE = 5


class Definition(NamedTuple):
    """What a saver gives for a Code node."""

    tag: int
    module: str
    name: str = ""
    source: str | bytes | None = None
    recipe: Mapping[str, object] = {}
    members: Mapping[str, object] = {}
    values: Mapping[str, object] = {}


class Stored(NamedTuple):
    """A Code node that is being loaded, and what the audit permits for it."""

    form: int
    importable: bool
    module: str
    name: str
    source: str | bytes | None
    by_name: bool
    may_build: bool
    digest: str

    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module


def flat(mapping: Mapping[str, object]) -> tuple[object, ...]:
    """Names and values in turn. A digest covers the numbers in a tuple, but not those in a dict."""
    return tuple(part for pair in list(mapping.items()) for part in pair)


def paired(parts: tuple[object, ...]) -> dict[str, object]:
    return dict(zip(map(str, parts[::2]), parts[1::2], strict=True))
