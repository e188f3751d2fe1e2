"""Runs inside the sandbox: loads a model with all that it asks for, and calls it."""

import os
import resource
from typing import Any

from firkin import _core, _files, _reading, _trust
from firkin._errors import UntrustedError
from firkin._loading import Loading
from firkin._proof import calling, checks
from firkin._proof.rows import Rows
from firkin._saving import Saving

_ANSWER, _QUESTIONS, _MODEL = 3, 4, 5
_THREADS = 1024


def _open(descriptor: int, limits: _core.Limits | None) -> _core.File:
    with open(descriptor, "rb") as file:
        return _files.open_file(file, limits, None)


def _copy(file: _core.File, path: str) -> calling.Copy:
    needs: set[str] = set()
    # Some needs show only once the others have been granted.
    while True:
        try:
            with calling.silent():
                return calling.tamed(
                    calling.Copy(*_reading.copy_of(file, _trust.parse(needs), path))
                )
        except UntrustedError as error:
            if needs.issuperset(error.needs):
                raise
            needs.update(error.needs)


def _answers(file: _core.File, path: str, form: str, data: Any, methods: list[str]) -> list[Any]:
    copy = _copy(file, path)
    if not set(methods) <= set(calling.allowed_methods(copy)):
        raise TypeError("it asks for a call that this firkin does not make")
    with calling.steady():
        answers = [checks.ask(copy.model, method, Rows(form, data)) for method in methods]
    return [[it.parts and [*map(_packed, it.parts)], it.failure, it.tolerance] for it in answers]


def _packed(part: Any) -> Any:
    return part.tocoo() if hasattr(part, "tocoo") else part.copy(order="C")


def main() -> None:
    # Only in here does this count the sandbox's threads alone.
    most = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    resource.setrlimit(resource.RLIMIT_NPROC, (most if 0 <= most < _THREADS else _THREADS,) * 2)
    limits, questions = _core.read_plain(_open(_QUESTIONS, None), Loading({}, borrowed=True))
    said: object
    try:
        file = _open(_MODEL, _core.Limits(**limits))
        said = [_answers(file, *question) for question in questions]
    except Exception as error:
        said = f"it could not be loaded: {calling.describe(error)}"
    with open(_ANSWER, "wb") as answer:
        answer.write(_core.encode_sample(_core.Capture([said], Saving())))
    # Threads that the model left running would hold up an ordinary exit.
    os._exit(0)
