"""Checkpoints of a training run, which are written to a store while training goes on."""

import contextlib
import json
import os
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any, Literal, TypeAlias

from firkin import _core, _files, _metrics, _options, _random_state, _reading, _store, _trust
from firkin._background import Job, renew_watch
from firkin._core import Limits
from firkin._errors import CorruptFileError, DamagedCheckpointWarning, Error, NotFoundError
from firkin._files import PathLike, StorageOptions
from firkin._findings import Report
from firkin._metrics import Mode
from firkin._options import Compress
from firkin._preparing import prepare
from firkin._reading import Verify
from firkin._rename import Rename
from firkin._saving import Exclude
from firkin._signing import Sign
from firkin._trust import Trust

Which: TypeAlias = int | Literal["latest", "best"]

_REQUIRED: Any = object()
_MODES = {False: "min", True: "max"}

at_work: ContextVar["Checkpoints | None"] = ContextVar("at_work", default=None)
"""The one that is saving or restoring a model, which may itself hold it."""


class Checkpoints:
    """The checkpoints of one training run, in a folder or at a URL.

    Args:
        dir: Where they are kept, as a `firkin.Store`.
        keep_last: Keep so many of those saved last. With neither count, all are kept.
        keep_best: Keep so many of the best by `monitor`; and the last, unless `keep_last` is 0.
        monitor: The metric that says which is best. NaN never is.
        mode: Whether the "min" or the "max" is best. "auto" goes by the metric's name.
        storage_options: For a URL, as for `firkin.Store`.
    """

    __module__ = "firkin"

    restored_step: int | None = None
    """The step that `restore` last returned."""

    def __init__(
        self,
        dir: PathLike,
        *,
        keep_last: int | None = None,
        keep_best: int | None = None,
        monitor: str | None = None,
        mode: Mode = "auto",
        storage_options: StorageOptions = None,
    ) -> None:
        _metrics.check_mode(mode)
        keep_last, keep_best = _metrics.counts(keep_last, keep_best)
        if monitor is None and keep_best:
            raise ValueError('keep_best needs the name of a metric, as in monitor="val_loss"')
        if monitor is not None and not isinstance(monitor, str):
            raise TypeError(f"monitor must be the name of a metric, not {monitor!r}")
        higher = monitor is not None and _metrics.higher_is_better(monitor, mode)
        self._goal = {} if monitor is None else {"monitor": monitor, "mode": _MODES[higher]}
        self._counts = {"keep_last": keep_last, "keep_best": keep_best}
        self._store = _store.open_native(dir, storage_options)
        url = _files.url_of(dir, storage_options)
        self._address = url or self._store.location
        self._has_secrets = bool(storage_options or (url and _core.without_credentials(url) != url))
        if url:
            renew_watch()  # Its client may have started a pool of threads.
        retention = _core.Retention(keep_last, keep_best, higher)
        self._native = _core.Checkpoints(self._store, monitor or "", retention)
        self._damaged: set[int] = set()
        self._begin()

    @property
    def next_step(self) -> int:
        """The step after the one that was restored, or 0."""
        return 0 if self.restored_step is None else self.restored_step + 1

    def save(
        self,
        step: int,
        obj: object,
        metrics: Mapping[str, Any] | None = None,
        *,
        random_state: bool = False,
        sample: object = False,
        compress: Compress = "auto",
        exclude: Exclude = (),
        sign: Sign = None,
    ) -> Report:
        """Copy `obj` as it is now, and write the copy in the background.

        This first waits for the previous save, and raises its failure instead of saving. So there
        is only ever one copy, and on return every earlier checkpoint is durable.

        Args:
            step: A whole number from 0. A checkpoint that has it already is replaced.
            obj: Anything that `dump` can save, such as a dict of a model and its optimizer.
            metrics: From names to numbers, or to arrays or tensors that hold one.
            random_state: Also save the global random generators of the imported libraries.
            sample, compress, exclude, sign: As for `dump`, but by default no rows are stored.
        """
        step = _metrics.whole("step", step, 0)
        metadata = {"step": step, "metrics": _metrics.stored(metrics), **self._goal}
        if metrics and self._goal and self._goal["monitor"] not in metrics:
            message = f"monitor is {self._goal['monitor']!r}, but the metrics are {list(metrics)}"
            warnings.warn(f"{message}, so this checkpoint cannot be the best", stacklevel=2)
        with self._idle(), _files.naming(self._name(step), "save"), self._at_work():
            prepared = prepare(obj, sample, metadata, compress, exclude, sign)
            description = prepared.description
            if random_state:
                description = _random_state.recorded_in(description)
            snapshot = self._snapshots.take(prepared.capture)
            job = Job(
                self._write,
                step,
                snapshot,
                prepared.compression,
                description,
                prepared.rows,
                prepared.key,
            )
            self._jobs.append(job)
            job.start()
        prepared.warn(stacklevel=2)
        return prepared.report

    def wait(self) -> None:
        """Return once all that was saved is durable, or raise the failure."""
        with self._idle():
            pass

    def close(self) -> None:
        """Wait, and free the memory that is kept for the next copy. It can still be used."""
        try:
            self.wait()
        finally:
            self._snapshots = _core.Snapshots()

    def steps(self) -> list[int]:
        """The steps that are kept, from the lowest."""
        return sorted(each.step for each in self._candidates("latest"))

    def metrics(self, step: Which = "latest") -> dict[str, float]:
        """What was given to `save`."""
        found = self._candidates(step)
        if not found:
            raise self._absence(step)
        return _metrics.read(json.loads(found[0].metadata).get("metrics"))

    def restore(
        self,
        step: Which = "latest",
        trust: Trust = (),
        *,
        default: Any = _REQUIRED,
        random_state: bool = False,
        verify: Verify = "auto",
        only: str | None = None,
        rename: Rename = None,
        limits: Limits | None = None,
    ) -> Any:
        """Load a checkpoint, and set `restored_step` and `next_step`.

        Args:
            step: A step; "latest", the one saved last; or "best". These two pass over a damaged
                checkpoint with a warning, but never over one that fails for another reason.
            default: Is returned if there is no such checkpoint, as at the start of a run.
            random_state: Also set the global random generators to what was saved with it.
            trust, verify, only, rename, limits: As for `load`.

        Raises:
            NotFoundError: There is no such checkpoint, and no `default`.
            CorruptFileError: Every checkpoint that would do is damaged.
        """
        _options.check_reading(verify, only)
        grants, limits = _trust.parse(trust, rename), _files.checked_limits(limits)
        failures: dict[int, CorruptFileError] = {}
        # They are listed again after a failure, since another process may have moved on meanwhile.
        while untried := [each for each in self._candidates(step) if each.version not in failures]:
            chosen = untried[0]
            try:
                with _files.naming(self._name(chosen.step), "load"), self._at_work():
                    file = self._native.get(chosen.version, limits)
                    model = _reading.load(file, grants, verify, only, False)
                    set_random_state = _random_state.setter_for(file) if random_state else None
            except (CorruptFileError, NotFoundError) as error:
                if any(each.version == chosen.version for each in self._native.list()):
                    if not isinstance(error, CorruptFileError):
                        raise
                    failures[chosen.version] = error
                    self._damaged.add(chosen.version)
                continue
            lost = self._loss() if isinstance(step, str) else []
            for failure in (*failures.values(), *lost):
                message = f"restored step {chosen.step}, and passed over {failure}"
                warnings.warn(message, DamagedCheckpointWarning, stacklevel=2)
            if set_random_state is not None:
                set_random_state()
            elif random_state:
                message = f"step {chosen.step} was saved without random_state=True, so it has none"
                warnings.warn(message, stacklevel=2)
            self.restored_step = chosen.step
            return model
        for failure in (*failures.values(), *self._loss()):
            raise failure
        if default is _REQUIRED:
            raise self._absence(step)
        self.restored_step = None
        return default

    def __enter__(self) -> "Checkpoints":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self._settings().items())
        return f"firkin.Checkpoints({self._store.location!r}{given})"

    def __getstate__(self) -> tuple[str, dict[str, Any]]:
        if self._has_secrets:
            raise TypeError("it may hold credentials, so it is not copied or saved")
        return self._address, self._settings()

    def __setstate__(self, state: tuple[str, dict[str, Any]]) -> None:
        Checkpoints.__init__(self, state[0], **state[1])

    def _settings(self) -> dict[str, Any]:
        return {name: it for name, it in (self._counts | self._goal).items() if it is not None}

    def _begin(self) -> None:
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._jobs: list[Job] = []
        self._snapshots = _core.Snapshots()

    @contextlib.contextmanager
    def _idle(self) -> Iterator[None]:
        if self._process != os.getpid():
            self._begin()  # What was under way at the fork is the parent's.
        with self._lock:
            for job in self._jobs.copy():
                job.finish()
            self._jobs.clear()
            yield

    @contextlib.contextmanager
    def _at_work(self) -> Iterator[None]:
        token = at_work.set(self)
        try:
            yield
        finally:
            at_work.reset(token)

    def _write(self, step: int, *checkpoint: Any) -> None:
        with _blaming(f"{self._name(step)} was not saved"):
            self._native.put(*checkpoint)
        with _blaming(f"{self._name(step)} was saved, but older ones were not cleared away"):
            self._native.prune(step, self._damaged.copy())

    def _candidates(self, which: Which) -> list[_core.Checkpoint]:
        """Those that `which` may mean, the first choice first."""
        if isinstance(which, str) and which not in ("latest", "best"):
            raise ValueError(f'step must be a whole number, "latest" or "best", not {which!r}')
        step = None if isinstance(which, str) else _metrics.whole("step", which, 0)
        self.wait()
        with _files.naming(self._store.location, "load"):
            if step is None and which == "best":
                return self._ranked()
            return [each for each in reversed(self._native.list()) if step in (None, each.step)]

    def _ranked(self) -> list[_core.Checkpoint]:
        if self._goal:
            return self._native.ranked()
        if not (kept := self._native.list()):
            return []
        goal = json.loads(kept[-1].metadata)
        if not isinstance(goal.get("monitor"), str):
            raise ValueError('"best" needs a metric: pass monitor= to firkin.Checkpoints')
        retention = _core.Retention(None, None, goal.get("mode") == "max")
        return _core.Checkpoints(self._store, goal["monitor"], retention).ranked()

    def _loss(self) -> list[CorruptFileError]:
        if not self._store.lost_records():
            return []
        advice = "Put it back from a copy, or give it up with Store.gc(drop_damaged=True)"
        what = f"a damaged record in {self._store.location}, which may have held a checkpoint"
        return [CorruptFileError(f"{what}. {advice}.")]

    def _absence(self, which: Which) -> NotFoundError:
        steps = self.steps()
        if not steps:
            why = "there is no checkpoint yet. To start a new run instead, pass default= to restore"
        elif isinstance(which, str):
            why = "no checkpoint is best, since none has a number for the monitored metric"
        else:
            why = f"step {which} is not kept. The highest steps that are kept are {steps[-10:]}"
        return NotFoundError(f"{self._store.location}: {why}.")

    def _name(self, step: int) -> str:
        return f"step {step} in {self._store.location}"


@contextlib.contextmanager
def _blaming(what: str) -> Iterator[None]:
    """A failure is raised by some later call, so it must say what it is about."""
    try:
        yield
    except Error as error:
        error.args = (f"{what}: {error}",)
        raise
    except OSError as error:
        if error.strerror:
            error.strerror = f"{what}: {error.strerror}"
        else:
            error.args = (f"{what}: {error}",)
        raise
    except Exception as error:
        raise Error(f"{what}: {type(error).__name__}: {error}") from error
