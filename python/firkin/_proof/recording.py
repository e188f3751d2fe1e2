"""Makes the sample that `dump` stores, by calling private copies of the captured model."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from firkin import _core
from firkin._errors import Error, UnsavableError
from firkin._loading import Loading
from firkin._proof import calling, checks, outputs, synthetic
from firkin._proof.calling import Copy
from firkin._proof.checks import Check
from firkin._proof.rows import Rows, few_of
from firkin._saving import Saving

# The cells that are kept of one output.
_SYNTHETIC_CELLS = 256
_GIVEN_CELLS = 1 << 14

# The content of a sample section, or nothing; and the modules that its rows need.
Recorded: TypeAlias = tuple[bytes, set[str]]


class _UnfitError(Exception):
    """The model cannot be checked with these rows."""


def record(sample: object, capture: _core.Capture, borrowed: bool) -> Recorded:
    """`borrowed` is said of the code in the model."""

    def copier(path: str) -> Copy:
        loading = Loading({}, borrowed)
        try:
            return calling.tamed(Copy(*_core.copy_part(capture, path, sample is not None, loading)))
        except Error as error:
            raise _UnfitError(f"no copy could be made to call ({error})") from error

    paths = _core.find_models(capture, None if sample is None else calling.is_of_a_framework)
    copiers = {path: functools.partial(copier, path) for path in paths}
    return _made_up(copiers) if sample is None else _given(sample, copiers)


def _made_up(copiers: Mapping[str, Callable[[], Copy]]) -> Recorded:
    """A check for each part that needs no trust and accepts made-up rows. Never fails."""
    found = []
    if copiers:
        with contextlib.suppress(Exception), calling.steady():
            for path, copier in copiers.items():
                with contextlib.suppress(Exception):
                    found.append(_made_up_check(path, copier))
            return _encoded(found)
    return _encoded([])


def _given(sample: object, copiers: Mapping[str, Callable[[], Copy]]) -> Recorded:
    """A check for each part that accepts the caller's rows. One of them must."""
    try:
        _encoded([Check("", few_of(sample), {})])
    except Error as error:
        raise _refusal(
            "its rows must be plain data, such as an array, a DataFrame or a list of texts"
        ) from error
    found: list[Check] = []
    failure: Exception = _UnfitError("the model holds nothing that could be called with them")
    with calling.steady():
        for path, copier in copiers.items():
            try:
                found.append(_given_check(path, copier, sample))
            except _UnfitError as error:
                failure = error
    if not found:
        raise _refusal(str(failure)) from failure.__cause__
    return _encoded(found)


def _refusal(why: str) -> UnsavableError:
    return UnsavableError(
        f"cannot store the sample: {why}. Nothing was written. Pass rows that the model accepts, "
        "or sample=False."
    )


def _encoded(found: list[Check]) -> Recorded:
    if not found:
        return b"", set()
    capture = _core.Capture([check.as_data() for check in found], Saving())
    frames = {"pandas" for check in found if check.rows.form == "frame"}
    return _core.encode_sample(capture), capture.packages | frames


def _made_up_check(path: str, copier: Callable[[], Copy]) -> Check:
    copy = copier()
    methods = [name for name in calling.methods_of(copy) if name != "__call__"]
    second_best = None
    for attempt, rows in enumerate(synthetic.candidates(copy.model) if methods else ()):
        with contextlib.suppress(_UnfitError):
            # A call that failed may still have changed its copy, and a replay starts afresh.
            model = copier().model if attempt else copy.model
            results = _results(model, methods, rows, copier)
            check = _check(path, rows, results, _SYNTHETIC_CELLS)
            if all(outputs.is_finite(part) for parts in results.values() for part in parts):
                return check
            second_best = second_best or check
    if second_best is None:
        raise _UnfitError
    return second_best


def _given_check(path: str, copier: Callable[[], Copy], sample: object) -> Check:
    copy = copier()
    rows = few_of(sample, as_inputs=calling.is_of_a_framework(copy.model))
    methods = calling.methods_of(copy)
    if not methods:
        raise _UnfitError(f"model{path} has no method such as predict or transform")
    while methods:
        check = _check(path, rows, _results(copy.model, methods, rows, copier), _GIVEN_CELLS)
        # The caller's own code may draw random numbers, and no replay could then agree.
        again = checks.compare(check, copier().model)
        methods = [each.method for each in again if each.status != "different"]
        if len(methods) == len(again):
            return check
        copy = copier()
    raise _UnfitError(f"model{path} gives other answers each time, so they could not be checked")


def _results(
    model: Any, methods: list[str], rows: Rows, copier: Callable[[], Copy]
) -> dict[str, list[Any]]:
    """The outputs of the methods that work, from a copy on which no other was called."""
    results = {}
    failures = []
    for method in methods:
        try:
            parts = outputs.parts_of(calling.call(model, method, rows.fresh()))
            if not parts:
                raise ValueError("it returned nothing")
            results[method] = parts
        except Exception as error:
            failures.append((method, error))
    if not results:
        method, cause = failures[0]
        raise _UnfitError(f"the model's {method} raised {calling.describe(cause)}") from cause
    return _results(copier().model, list(results), rows, copier) if failures else results


def _check(path: str, rows: Rows, results: dict[str, list[Any]], cells: int) -> Check:
    kept = {name: [outputs.stored(part, cells) for part in each] for name, each in results.items()}
    return Check(path, rows, kept)
