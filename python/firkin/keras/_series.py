"""The files that one pattern names. Each says in its metadata which run wrote it, and as what."""

import glob
import math
import os
import re
import string
from collections.abc import Mapping
from typing import Any, NamedTuple

from firkin import _api, _core, _files, _metrics
from firkin._errors import CorruptFileError, Error

KEY = "keras_checkpoint"

_WILDCARDS = {None: "", "epoch": "[ 0-9]*", "batch": "[ 0-9]*"}


class Place(NamedTuple):
    """Where training goes on."""

    epoch: int
    batch: int
    """So many of that epoch's are done."""
    passes: int | None


class Stamp(NamedTuple):
    """Is stored, under `KEY`."""

    pattern: str
    name: str
    """The file's own. A copy has another, and so is not taken for part of the series."""
    run: str
    number: int
    """Rises with each file of the pattern, from run to run."""
    patience: dict[str, Any]
    next_epoch: int
    next_batch: int
    passes: int | None


class Saved(NamedTuple):
    path: str
    stamp: Stamp
    metrics: dict[str, float]

    def score(self, monitor: str) -> float:
        return self.metrics.get(monitor, math.nan)


class Series:
    def __init__(self, filepath: str) -> None:
        fixed = re.split("[{}]", filepath)[0]
        folder = fixed.removesuffix(os.path.basename(fixed))
        self.is_remote = _files.url_of(folder, None) is not None
        # Names are stored without the folder, so that it can be moved.
        self._folder = (
            folder if self.is_remote else os.path.abspath(os.fsdecode(_files.encoded(folder)))
        )
        self._pattern = filepath.removeprefix(folder)
        parts = list(string.Formatter().parse(self._pattern))
        if not os.path.basename(filepath) or any(field == "" for _, field, *_ in parts):
            example = "run/{epoch:02d}.firkin"
            raise ValueError(f"filepath must be that of a file, as {example!r} is: {filepath!r}")
        self._wild = "".join(glob.escape(text) + _WILDCARDS.get(it, "*") for text, it, *_ in parts)
        self._number = 0
        self.run = ""
        self.own: list[Saved] = []
        """The files of `run`, from the oldest on."""
        self.found: list[Saved] = []
        """As of the last scan, those of every run."""
        self.unreadable: list[Exception] = []
        """Why other files that fit the pattern could not be read."""

    def scan(self) -> None:
        self.found, self.unreadable = [], []
        for name in [] if self.is_remote else sorted(glob.glob(self._wild, root_dir=self._folder)):
            try:
                if saved := self._read(name):
                    self.found.append(saved)
            except (Error, OSError) as error:
                self.unreadable.append(error)
        self.found.sort(key=lambda saved: saved.stamp.number)
        self._number = max([self._number, *(each.stamp.number for each in self.found)])

    def join(self, run: str) -> None:
        self.run, self.own = run, [each for each in self.found if each.stamp.run == run]

    def next_file(
        self, fields: Mapping[str, Any], patience: dict[str, Any], place: Place
    ) -> tuple[str, Stamp]:
        try:
            name = self._pattern.format_map(fields)
        except KeyError as error:
            raise KeyError(
                f"the filepath {self._pattern!r} asks for {error}, but there is only "
                f"{sorted(fields)}"
            ) from None
        path = os.path.join(self._folder, name)
        if not self.is_remote:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        self._number += 1
        stamp = Stamp(self._pattern, name, self.run, self._number, patience, *place)
        return path, stamp

    def add(self, saved: Saved, retention: _core.Retention, monitor: str) -> None:
        """Counts a file that has been written, and deletes those that are no longer kept."""
        self.own = [*(each for each in self.own if each.path != saved.path), saved]
        for position in reversed(retention.expired([each.score(monitor) for each in self.own])):
            self._delete(self.own.pop(position))

    def _delete(self, saved: Saved) -> None:
        """Unless something else has been put in its place."""
        try:
            now = self._read(saved.stamp.name)
            if now is not None and now.stamp == saved.stamp:
                os.unlink(saved.path)
        except (Error, FileNotFoundError):
            return

    def _read(self, name: str) -> Saved | None:
        path = os.path.join(self._folder, name)
        if not os.path.isfile(path):
            return None
        metadata = _api.inspect(path).metadata
        fields = metadata.get(KEY)
        if not isinstance(fields, dict):
            return None
        stamp = Stamp._make(map(fields.get, Stamp._fields))
        if stamp.pattern != self._pattern or stamp.name != name:
            return None
        numbers = (stamp.number, stamp.next_epoch, stamp.next_batch, stamp.passes or 0)
        if (type(stamp.run), type(stamp.patience)) != (str, dict) or not all(
            type(each) is int and 0 <= each < 1 << 31 for each in numbers
        ):
            raise CorruptFileError(f"{path}: its place in the training run is not a possible one.")
        return Saved(path, stamp, _metrics.read(metadata.get("metrics")))
