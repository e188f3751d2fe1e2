"""Gathers all that is wrong with some values, so that one error can list it."""

import contextlib
from collections.abc import Iterator

from firkin._errors import AssignmentError

MOST_LISTED = 12


class Faults:
    def __init__(self) -> None:
        self._found: list[str] = []

    def add(self, path: str, why: str) -> None:
        self._found.append(f"model{path}: {why}")

    @contextlib.contextmanager
    def at(self, path: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, OverflowError) as error:
            self.add(path, str(error).rstrip("."))

    def raise_any(self) -> None:
        if not self._found:
            return
        lines = self._found[:MOST_LISTED]
        if more := len(self._found) - len(lines):
            lines.append(f"and {more} more")
        raise AssignmentError(
            "the values do not fit the model, so nothing was changed:\n  "
            + "\n  ".join(lines)
            + "\nBuild the model with the code and settings that the values came from; "
            "firkin.values(model) shows what it takes."
        )
