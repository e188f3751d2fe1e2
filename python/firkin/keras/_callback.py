"""The callback that saves a model during `fit`, keeps the files that matter, and resumes."""

import math
import os
import uuid
import warnings
from collections.abc import Mapping
from typing import Any, Literal

import keras

from firkin import _api, _core, _files, _metrics, _options, _random_state, _signing, _trust
from firkin._metrics import Mode
from firkin._options import Compress
from firkin._preparing import prepare
from firkin._saving import Exclude
from firkin._signing import Sign
from firkin._trust import Trust
from firkin.keras import _resuming
from firkin.keras._fit import Fit, direction
from firkin.keras._series import KEY, Place, Saved, Series
from firkin.keras._state import state_of

Logs = Mapping[str, Any] | None


class Checkpoint(keras.callbacks.Callback):  # type: ignore[misc]
    """Stands in for `keras.callbacks.ModelCheckpoint`, and writes files that `firkin.load` reads.

    The arguments up to `initial_value_threshold` are ModelCheckpoint's.

    Args:
        filepath: A path, which may hold {epoch}, {batch} and the names of metrics, as in
            "run/{epoch:02d}-{val_loss:.2f}.firkin".
        save_weights_only: Save `firkin.values(model)`, which `firkin.assign` puts back.
        keep_last: Delete this run's files but for so many of the newest, and the best.
        keep_best: Delete this run's files but for so many of the best by `monitor`, and the newest.
        resume: If the pattern has files, go on from the newest that is sound: with its weights,
            optimizer, random state, epoch and batch, and the best score so far.
        trust: What resuming may load, as for `firkin.load`. Weights alone need none.
        compress, exclude, sign: As for `firkin.dump`.
    """

    __module__ = "firkin.keras"

    def __init__(
        self,
        filepath: str | os.PathLike[str],
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: Mode = "auto",
        save_freq: Literal["epoch"] | int = "epoch",
        initial_value_threshold: float | None = None,
        *,
        keep_last: int | None = None,
        keep_best: int | None = None,
        resume: bool = False,
        trust: Trust = (),
        compress: Compress = "auto",
        exclude: Exclude = (),
        sign: Sign = None,
    ) -> None:
        super().__init__()
        # A mistake should show now, and not after the first epoch.
        _metrics.check_mode(mode)
        _options.compression(compress)
        _signing.key_given(sign)
        _trust.parse(trust)
        self.filepath = os.fsdecode(filepath)
        self.monitor, self.mode, self.verbose = monitor, mode, verbose
        self.save_best_only, self.save_weights_only = save_best_only, bool(save_weights_only)
        self.save_freq = (
            save_freq if save_freq == "epoch" else _metrics.whole("save_freq", save_freq, 1)
        )
        self.best = None if initial_value_threshold is None else float(initial_value_threshold)
        self.keep_last, self.keep_best = _metrics.counts(keep_last, keep_best)
        self.resume = resume
        self.resumed_from: str | None = None
        # Keras need not wait for each batch on account of a callback that ignores them.
        self.async_safe = save_freq == "epoch"
        self._trust, self._options = trust, (compress, exclude, sign)
        self._series = Series(self.filepath)
        if self._series.is_remote and (resume or keep_last or keep_best):
            raise ValueError(
                "keep_last, keep_best and resume need a local folder. For object storage, save "
                "from a callback of your own with firkin.Checkpoints."
            )
        self._epoch = self._since_save = self._done = self._skipped = 0
        self._passes: int | None = None
        self._deferred: dict[str, Any] | None = None
        self._patience: dict[str, Any] | None = None

    def on_train_begin(self, logs: Logs = None) -> None:
        fit = Fit(self.model)
        if self.save_freq != "epoch":
            fit.wait_for_callbacks()
        # One may save the last model and another the best, so the first acts for them all.
        team = [each for each in fit.callbacks if isinstance(each, Checkpoint)]
        if self not in team[1:]:
            self._begin(fit, team if self in team else [self])

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        fit = Fit(self.model)
        self._epoch, self._passes, self._deferred = epoch, fit.passes(), None
        self._done, self._skipped = self._skipped, 0
        self._finish_resuming(fit)

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        if self.save_freq == "epoch":
            return
        self._since_save += batch + 1 - self._done
        self._done = batch + 1
        if self._since_save < self.save_freq:
            return
        self._since_save = 0
        fields = {"batch": self._done, **(logs or {})}
        if self._done < ((self.params or {}).get("steps") or math.inf):
            self._consider(fields, logs, Place(self._epoch, self._done, self._passes))
        elif self.resume:
            self._deferred = dict(logs or {})  # A resumed run would miss the end of the epoch.
        else:
            passes = None if self._passes is None else self._passes + 1
            self._consider(fields, logs, Place(self._epoch + 1, 0, passes))

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._epoch, place = epoch, Place(epoch + 1, 0, Fit(self.model).passes())
        if self.save_freq == "epoch":
            self._consider(logs or {}, logs, place)
        elif self._deferred is not None:
            self._consider({"batch": self._done, **self._deferred}, self._deferred, place)

    def on_train_end(self, logs: Logs = None) -> None:
        self._finish_resuming(Fit(self.model))

    def _begin(self, fit: Fit, team: list["Checkpoint"]) -> None:
        run = uuid.uuid4().hex
        for each in team:
            each._series.scan()
            each._series.run = each._series.run or run
            each.resumed_from, each._skipped = None, 0
        resuming = [each for each in team if each.resume]
        fit.call_after_the_patient(team if resuming else [])
        loaded = _resuming.furthest({each._series: each._trust for each in resuming})
        if loaded is not None:
            skipped = _resuming.go_on(fit, loaded)
            self._patience = loaded.saved.stamp.patience
            for each in team:
                each._follow(loaded.saved, skipped)

    def _follow(self, saved: Saved, skipped: int) -> None:
        self.resumed_from, self._skipped = saved.path, skipped
        self._epoch = saved.stamp.next_epoch
        if self.save_freq != "epoch":
            # If the epoch is begun again, its saves still fall on the same batches.
            self._since_save = (skipped - saved.stamp.next_batch) % self.save_freq
        self._series.join(saved.stamp.run)
        for each in self._series.own if self.save_best_only else ():
            if self._is_better(each.score(self.monitor)):
                self.best = each.score(self.monitor)
        self._say(f"resuming from {saved.path}")

    def _finish_resuming(self, fit: Fit) -> None:
        """By now `fit` has read its first epoch, and the other callbacks have reset themselves."""
        if self._patience is not None:
            fit.start_at(None)
            fit.set_patience(self._patience)
            self._patience = None

    def _consider(self, fields: Mapping[str, Any], logs: Logs, place: Place) -> None:
        numbers = ((name, _metrics.number(value)) for name, value in (logs or {}).items())
        metrics = {name: value for name, value in numbers if value is not None}
        score = metrics.get(self.monitor)
        if score is None and (self.save_best_only or self.keep_best):
            warnings.warn(
                f"the best checkpoint is judged by {self.monitor!r}, but the logs have numbers "
                f"only for {sorted(metrics)}",
                stacklevel=2,
            )
        if self.save_best_only and not self._is_worth_saving(score):
            self._say(f"{self.monitor} did not improve from {self.best}")
            return
        higher = bool(self.keep_best) and self._higher_is_better()
        saved = self._write({**fields, "epoch": self._epoch + 1}, metrics, place)
        self._say(f"saved the model to {saved.path}")
        if self.save_best_only and score is not None:
            self.best = score
        if self.resume and not self._series.own:
            self._warn_of_needs(saved.path)
        retention = _core.Retention(self.keep_last, self.keep_best, higher)
        self._series.add(saved, retention, self.monitor)

    def _is_worth_saving(self, score: float | None) -> bool:
        if score is None:
            # With a misspelt monitor there is still a file, but it never replaces a real best.
            return all(math.isnan(each.score(self.monitor)) for each in self._series.own)
        return self._is_better(score)

    def _is_better(self, score: float) -> bool:
        if self.best is None or math.isnan(self.best):
            return not math.isnan(score)
        return score > self.best if self._higher_is_better() else score < self.best

    def _higher_is_better(self) -> bool:
        mode = direction(self.model, self.monitor) if self.mode == "auto" else self.mode
        return _metrics.higher_is_better(self.monitor, mode)

    def _write(self, fields: Mapping[str, Any], metrics: dict[str, float], place: Place) -> Saved:
        # Reading `self.model` brings the variables up to date, which JAX keeps apart in an epoch.
        model = self.model
        path, stamp = self._series.next_file(fields, Fit(model).patience(), place)
        stored = _metrics.stored(metrics)
        metadata = {"epoch": fields["epoch"], "metrics": stored, KEY: stamp._asdict()}
        with _files.naming(path, "save"):
            obj = state_of(model) if self.save_weights_only else model
            prepared = prepare(obj, False, metadata, *self._options)
            description = _random_state.recorded_in(prepared.description)
            with _files.writing(path, None) as target:
                prepared._replace(description=description).write(target)
        prepared.warn(stacklevel=2)
        return Saved(path, stamp, metrics)

    def _warn_of_needs(self, path: str) -> None:
        if needs := _api.audit(path, trust=self._trust).needs:
            warnings.warn(
                f"resuming from {path} will need trust={list(needs)!r}. Pass those, or the classes "
                "themselves; or make a key with `firkin keygen`; or use save_weights_only=True.",
                stacklevel=2,
            )

    def _say(self, text: str) -> None:
        if self.verbose:
            print(f"\nEpoch {self._epoch + 1}: {text}", flush=True)
