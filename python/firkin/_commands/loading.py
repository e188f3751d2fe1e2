"""What the executable says of a model to load, and how it is answered."""

import json
import sys
from pathlib import Path
from typing import Any

import firkin
from firkin._files import Readable, shown

_RESULT_DESCRIPTOR = 3


class Given:
    """From the executable's `loading_arguments`."""

    def __init__(self, place: str, limits: str, trust_file: str, *names: str) -> None:
        self.file: Readable = sys.stdin.buffer if place == "-" else place
        self.trust: list[str | Path] = [*names, Path(trust_file)] if trust_file else [*names]
        pairs = (each.split("=") for each in limits.split())
        self.limits = firkin.Limits(**{name: int(value) for name, value in pairs})

    def explain(self, error: Exception) -> str:
        """The command puts the file's name in front itself."""
        text = str(error).removeprefix(f"{shown(self.file)}: ")
        advice = " Here, pass --trust NAME." if isinstance(error, firkin.UntrustedError) else ""
        return text.encode(errors="backslashreplace").decode() + advice


def answer(result: dict[str, Any]) -> None:
    with open(_RESULT_DESCRIPTOR, "w", encoding="ascii") as file:
        json.dump(result, file)
