"""What differs between two saved models."""

import json
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from firkin import _core, _files

Topic: TypeAlias = Literal[
    "version", "metadata", "parameter", "structure", "code", "array", "value"
]


@dataclass(frozen=True)
class Change:
    """One difference. `before` or `after` is None where only the other file has the path."""

    topic: Topic
    path: str
    before: str | None
    after: str | None
    detail: str
    """For numbers, the size of the change in words. For code, the lines that differ."""
    count: int | None
    """For arrays of one shape, how many elements differ."""
    largest: float | None
    """The largest absolute difference between their numbers."""
    relative: float | None
    """The norm of those differences over that of the first array."""
    alike: int
    """How many are not listed because their paths differ from this one only in positions."""


@dataclass(frozen=True, repr=False)
class Diff:
    """It is true if the models differ in more than their versions and metadata."""

    changes: tuple[Change, ...]
    same_model: bool
    omitted: int
    """Changes beyond the limit of their topic."""
    _text: str

    def __bool__(self) -> bool:
        return not self.same_model

    def __repr__(self) -> str:
        return self._text


def diff(
    a: _files.Readable,
    b: _files.Readable,
    *,
    all: bool = False,
    limits: _core.Limits | None = None,
    storage_options: _files.StorageOptions = None,
) -> Diff:
    """Compare two saved models, of any kind that `load` reads. Imports and runs nothing.

    To compare a live model, pass `firkin.dumps(model)`. With `all`, no change is summed up.
    """
    has_url = any(_files.url_of(each, None) for each in (a, b))

    def opened(file: _files.Readable) -> _core.File:
        is_local = has_url and not _files.url_of(file, None)
        with _files.naming(file, "read"):
            return _files.open_file(file, limits, None if is_local else storage_options)

    report, text = _core.diff(opened(a), opened(b), bool(all), _files.shown(a), _files.shown(b))
    found = json.loads(report)
    changes = tuple(map(_change, found["changes"]))
    return Diff(changes, found["same_model"], found["omitted"], text)


def _change(found: dict[str, Any]) -> Change:
    for key in ("largest", "relative"):
        if found[key] is not None:
            found[key] = float(found[key])
    return Change(**found)
