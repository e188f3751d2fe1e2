"""Times the peers on one workload."""

import contextlib
import ctypes
import gc
import importlib
import os
import re
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import verify
from peers import Peer, as_torch, peers_for
from workloads import WORKLOADS, Inputs, Subject, UnavailableError, Workload

# A peer is timed again until it has used half a second. One that a target is about gets five runs,
# unless those would take over five seconds. The large scaling workloads get three in any case.
_LEAST_SECONDS, _MOST_SECONDS = 0.5, 5
_LEAST_RUNS, _MOST_RUNS = 5, 200
_IN_A_TARGET = re.compile(
    r"firkin(, none.*)?|pickle|.*, in memory|joblib( 3)?|safetensors.*|ZipNN|firkin, defaults"
)


@dataclass
class Figures:
    """Bytes and seconds. Memory is the peak above what the process held before."""

    size: int
    save: float
    load: float
    save_memory: int | None
    load_memory: int | None
    verdict: str
    runs: int = 1


@dataclass
class Results:
    figures: dict[str, Figures] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # For each other peer, the reason.
    array_bytes: int = 0
    unavailable: str = ""  # Why the workload could not be run at all.


def _resident(line: str) -> int:
    match = re.search(rf"{line}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert match is not None
    return int(match[1]) * 1024


def _with_peak(work: Callable[[], tuple[float, Any]]) -> tuple[float, Any, int | None]:
    """Adds the peak of resident memory to the result, where Linux can tell it."""
    gc.collect()
    # Freed memory that the allocator kept would hide new use.
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return *work(), None
    before = _resident("VmRSS")
    return *work(), max(0, _resident("VmHWM") - before)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _array_bytes(workload: Workload, subject: Subject) -> int:
    arrays = subject.model.values() if workload.kind == "tensors" else ()
    return sum(array.nbytes for array in arrays)


class _Trial:
    """One peer at work on one model."""

    def __init__(self, peer: Peer, workload: Workload, subject: Subject, path: Path) -> None:
        self.peer = peer
        self._tensors = workload.kind == "tensors"
        self._model = subject.model
        self._array_bytes = _array_bytes(workload, subject)
        self._scaled = workload.firkin_only and peer.name == "firkin"
        self._path = path
        for module in peer.modules:
            importlib.import_module(module)
        # The collector should not make a load pay for the libraries that other peers imported.
        gc.collect()
        gc.freeze()

        model = self._prepare()
        save, _, save_memory = _with_peak(lambda: self._save(model))
        self._loader = peer.loader(path)
        self._warm_memory()
        load, loaded, load_memory = _with_peak(self._load)
        self._spent = save + load
        verdict = verify.verdict(workload.kind, subject, loaded)
        self.figures = Figures(path.stat().st_size, save, load, save_memory, load_memory, verdict)
        path.unlink()

    def wants_more(self) -> bool:
        if self.figures.runs < _LEAST_RUNS and _IN_A_TARGET.fullmatch(self.peer.name):
            return self._spent < _MOST_SECONDS or (self._scaled and self.figures.runs < 3)
        return self.figures.runs < _MOST_RUNS and self._spent < _LEAST_SECONDS

    def repeat(self) -> None:
        save = self._save(self._prepare())[0]
        self._warm_memory()
        load = self._load()[0]
        self.figures.save = min(self.figures.save, save)
        self.figures.load = min(self.figures.load, load)
        self.figures.runs += 1
        self._spent += save + load
        self._path.unlink()

    def _prepare(self) -> Any:
        # Whatever the file system still owes for the last peer is not this one's to wait for.
        _sync(self._path.parent)
        model = as_torch(self._model) if self._tensors and self.peer.wants_torch else self._model
        self._warm_memory()
        return model

    def _warm_memory(self) -> None:
        """A virtual machine may hand idle memory to its host, and is then slow to get it back."""
        np.empty(self._array_bytes * 5 // 4, np.uint8)[::4096] = 1

    def _save(self, model: Any) -> tuple[float, None]:
        start = time.perf_counter()
        saved = self.peer.save(model, self._path)
        if self.peer.on_disk and not self.peer.is_firkin:
            _sync(self._path)
            _sync(self._path.parent)
        seconds = time.perf_counter() - start
        if isinstance(saved, bytes):
            self._path.write_bytes(saved)
        return seconds, None

    def _load(self) -> tuple[float, Any]:
        start = time.perf_counter()
        loaded = self._loader()
        if self._tensors:
            verify.read_every_byte(loaded)
        return time.perf_counter() - start, loaded


def _one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:200]


def measure(name: str, inputs: Inputs, excused: Mapping[str, str]) -> Results:
    """Run in a process of its own. `excused` gives the reason for each peer that is not to run."""
    workload = next(each for each in WORKLOADS if each.name == name)
    warnings.simplefilter("ignore")
    try:
        subject = workload.subject(inputs)
    except UnavailableError as error:
        return Results(unavailable=str(error))
    results = Results(array_bytes=_array_bytes(workload, subject))
    trials = []
    with tempfile.TemporaryDirectory(dir=inputs.cache) as folder:
        for number, peer in enumerate(peers_for(workload)):
            if peer.kinds is not None and workload.kind not in peer.kinds:
                results.absent[peer.name] = peer.limitation
            elif peer.name in excused:
                results.absent[peer.name] = excused[peer.name]
            else:
                try:
                    trials.append(_Trial(peer, workload, subject, Path(folder, f"model{number}")))
                except Exception as error:  # A peer may fail in any way, and that is a result.
                    results.absent[peer.name] = f"failed with {_one_line(error)}"
        # Taking turns spreads the machine's slow moments over all of them.
        while pending := [trial for trial in trials if trial.wants_more()]:
            for trial in pending:
                trial.repeat()
    results.figures = {trial.peer.name: trial.figures for trial in trials}
    return results
