"""Finds the file that a run got furthest in, and has `fit` go on from there."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import keras

from firkin import _api, _files, _random_state
from firkin._errors import (
    AssignmentError,
    CorruptFileError,
    DamagedCheckpointWarning,
    IncompatibleError,
)
from firkin._trust import Trust
from firkin.keras._fit import Fit
from firkin.keras._series import Saved, Series
from firkin.keras._state import set_state, state_of


class Loaded(NamedTuple):
    saved: Saved
    state: Mapping[str, Any]
    set_random_state: _random_state.Setter | None


def furthest(sources: Mapping[Series, Trust]) -> Loaded | None:
    """Of the newest sound file of each series. None if they have no files."""
    damage = [problem for series in sources for problem in series.unreadable]
    for problem in damage:
        if not isinstance(problem, CorruptFileError):
            raise problem
    while stocked := [series for series in sources if series.found]:
        series = max(stocked, key=_progress)
        try:
            loaded = _load(series.found[-1], sources[series])
        except CorruptFileError as error:
            damage.append(error)
            series.found.pop()
            continue
        for problem in damage:
            message = f"resuming from {loaded.saved.path}, and passing over {problem}"
            warnings.warn(message, DamagedCheckpointWarning, stacklevel=2)
        return loaded
    if damage:
        raise CorruptFileError(
            f"there is no sound checkpoint to resume from. {damage[-1]} To start again, move the "
            "files away."
        ) from damage[-1]
    return None


def go_on(fit: Fit, loaded: Loaded) -> int:
    """Returns how many batches of the first epoch will be passed over."""
    stamp, skips = loaded.saved.stamp, False

    def restore_again() -> None:
        # The start of the epoch has reset the metrics, and perhaps lowered the rate a second time.
        _restore(fit.model, loaded)
        if not skips:
            fit.model.reset_metrics()

    fit.build(with_metrics=stamp.next_batch > 0)
    _restore(fit.model, loaded)
    fit.start_at(stamp.next_epoch)
    fit.set_passes(stamp.passes)
    if stamp.next_batch:
        skips = fit.skip(stamp.next_batch, restore_again)
    return stamp.next_batch if skips else 0


def _progress(series: Series) -> tuple[int, int]:
    return series.found[-1].stamp.next_epoch, series.found[-1].stamp.next_batch


def _load(saved: Saved, trust: Trust) -> Loaded:
    with _files.naming(saved.path, "load"):
        setter = _random_state.setter_for(_files.open_file(saved.path, None, None))
    loaded = _api.load(saved.path, trust=trust, verify=False)
    return Loaded(saved, state_of(loaded) if isinstance(loaded, keras.Model) else loaded, setter)


def _restore(model: Any, loaded: Loaded) -> None:
    try:
        set_state(model, loaded.state)
    except AssignmentError as error:
        raise IncompatibleError(
            f"{loaded.saved.path}: cannot resume, because it is of another model or optimizer. To "
            f"start again, give another filepath, or resume=False. {error}"
        ) from error
    if loaded.set_random_state is not None:
        loaded.set_random_state()
