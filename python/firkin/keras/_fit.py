"""What resuming needs of a running `fit`, and Keras gives callbacks no public way to reach."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras

from firkin import _metrics
from firkin._metrics import Mode

_MODES: dict[str, Mode] = {"down": "min", "up": "max"}
_PATIENT = (keras.callbacks.ReduceLROnPlateau, keras.callbacks.EarlyStopping)
_COUNTERS = ("wait", "cooldown_counter", "best_epoch")


class Fit:
    """The call of `model.fit` that a callback is in. In a loop of the user's own it does less."""

    def __init__(self, model: Any) -> None:
        self.model = model
        frame = inspect.currentframe()
        while frame and (frame.f_code.co_name != "fit" or frame.f_locals.get("self") is not model):
            frame = frame.f_back
        names = frame.f_locals if frame else {}
        self._batches: Any = names.get("epoch_iterator")
        self._list: Any = names.get("callbacks")

    @property
    def callbacks(self) -> list[Any]:
        return list(getattr(self._list, "callbacks", ()))

    def wait_for_callbacks(self) -> None:
        """Unless `callbacks` is a flat list, Keras trains on while another thread calls them."""
        if hasattr(self._list, "_async_train"):
            self._list._async_train = False

    def call_after_the_patient(self, late: list[Any]) -> None:
        """What those decide at the end of an epoch belongs in that epoch's checkpoint."""
        every = self.callbacks
        end = max((at + 1 for at, it in enumerate(every) if isinstance(it, _PATIENT)), default=0)
        if end:
            self._list.callbacks = sorted(every[:end], key=lambda it: it in late) + every[end:]

    def patience(self) -> dict[str, dict[str, float | str]]:
        """How long each callback has waited for a better score. After a stop it starts anew."""
        if getattr(self.model, "stop_training", False):
            return {}
        return {
            name: _metrics.stored(
                {key: it for key in ("best", *_COUNTERS) if (it := vars(each).get(key)) is not None}
            )
            for name, each in self._patient()
        }

    def set_patience(self, stored: Mapping[str, object]) -> None:
        for name, each in self._patient():
            for key, value in _metrics.read(stored.get(name)).items():
                if key == "best":
                    each.best = value
                elif key in _COUNTERS and math.isfinite(value):
                    setattr(each, key, int(value))

    def start_at(self, epoch: int | None) -> None:
        """As Keras's own BackupAndRestore does it. None gives `initial_epoch` its meaning back."""
        self.model._initial_epoch = epoch

    def passes(self) -> int | None:
        """Keras seeds its shuffling with this count of passes over the data, anew in each `fit`."""
        count = getattr(getattr(self._batches, "data_adapter", None), "_epoch", None)
        return count if type(count) is int else None

    def set_passes(self, count: int | None) -> None:
        if count is not None and self.passes() is not None:
            self._batches.data_adapter._epoch = count

    def skip(self, count: int, then: Callable[[], None]) -> bool:
        """Has the first epoch pass over so many batches if it can, and calls `then` either way."""
        batches = self._batches
        if not hasattr(batches, "_enumerate_iterator"):
            return False
        # An epoch must have a batch, and the backends differ on how they draw several at once.
        possible = count < (batches.num_batches or 0) and batches.steps_per_execution == 1

        def first_epoch() -> Iterator[Any]:
            del batches._enumerate_iterator
            for position, step in enumerate(batches._enumerate_iterator()):
                if possible and position < count:
                    next(step[-1], None)
                    continue
                if position == (count if possible else 0):
                    then()
                yield step

        batches._enumerate_iterator = first_epoch
        return bool(possible)

    def build(self, with_metrics: bool) -> None:
        """With TensorFlow, a model and its metrics are otherwise built by the first batch."""
        parts = self.model._flatten_layers()
        metrics = getattr(self.model, "_compile_metrics", None) if with_metrics else None
        if self._batches is not None and not all(
            it is None or it.built for it in (*parts, metrics)
        ):
            self.model._symbolic_build(iterator=self._batches)
            self._batches.reset()

    def _patient(self) -> list[tuple[str, Any]]:
        # The best weights are not saved, and without them the best score would mislead.
        found = (
            each
            for each in self.callbacks
            if isinstance(each, _PATIENT) and not getattr(each, "restore_best_weights", False)
        )
        return [(f"{at}:{type(it).__name__}:{it.monitor}", it) for at, it in enumerate(found)]


def direction(model: Any, monitor: str) -> Mode:
    """Whether the model's metric of that name says that lower or higher is better."""
    pending = list(model.metrics)
    while pending:
        metric = pending.pop()
        pending.extend(getattr(metric, "metrics", ()))
        if metric.name == monitor.removeprefix("val_"):
            return _MODES.get(getattr(metric, "_direction", ""), "auto")
    return "auto"
