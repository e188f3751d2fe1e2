"""Describes this environment for `firkin env --check`, as a file would record it."""

from firkin._commands.loading import answer
from firkin._description import RUNNING
from firkin._provenance import installed


def main() -> None:
    answer({"environment": {**RUNNING, **installed.everything()}, "metadata": {}})
