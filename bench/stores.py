"""Measures the store and checkpoints. docs/store-performance.md describes the method."""

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import firkin
from peers import as_torch
from report import size_text, time_text
from targets import Outcome
from verify import WrongResultError
from workloads import Inputs, eeg, subject_of

_LAST_BLOCK = ".h.5."
_MEMORY = "/dev/shm"
_FEW = 1_000
_ROUNDS = 51


class Scale(NamedTuple):
    checkpoints: int
    models: int


FULL, QUICK = Scale(20, 100_000), Scale(4, 5_000)

Findings: TypeAlias = Iterator[Outcome | str]
"""Text is a figure that has no target."""


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _at_most(
    workload: str,
    target: str,
    ours: float,
    theirs: float,
    most: float,
    text: Callable[[float], str],
) -> Outcome:
    measured = f"{text(ours)} / {text(theirs)} = {ours / theirs:.2f}x"
    return Outcome(workload, target, measured, ours <= most * theirs)


def _put_again(workload: str, folder: Path, name: str, model: object) -> Outcome:
    before = _bytes_in(folder)
    firkin.Store(folder).put(name, model, sign=False)
    added = _bytes_in(folder) - before
    return Outcome(workload, "the same model again: under 2 KiB", f"{added} bytes", added < 2048)


def gpt2(inputs: Inputs, scale: Scale, folder: Path) -> Findings:
    import torch

    weights = as_torch(subject_of("gpt2_float32", inputs).model)
    block = [tensor for name, tensor in weights.items() if _LAST_BLOCK in f".{name}"]
    noise = torch.Generator().manual_seed(0)
    checkpoints = firkin.Checkpoints(folder / "run")
    ours, theirs, behind = [], [], []
    for step in range(scale.checkpoints):
        for tensor in block:
            tensor += 1e-3 * torch.randn(tensor.shape, generator=noise)
        theirs.append(_seconds(partial(torch.save, weights, folder / "model.pt")))
        (folder / "model.pt").unlink()
        ours.append(_seconds(partial(checkpoints.save, step, weights, sign=False)))
        behind.append(_seconds(checkpoints.wait))
    checkpoints.close()
    restored = checkpoints.restore()
    if not all(torch.equal(restored[name], tensor) for name, tensor in weights.items()):
        raise WrongResultError("the last checkpoint did not come back")

    allowed = sum(each.nbytes for each in (*weights.values(), *block * scale.checkpoints))
    target = f"{scale.checkpoints} checkpoints: at most one model and as many blocks"
    yield _at_most("gpt2", target, _bytes_in(folder / "run"), allowed, 1, size_text)
    peer = statistics.median(theirs)
    for which, held in (("save", statistics.median(ours)), ("the first save", ours[0])):
        target = f"{which} holds up training: at most 0.5x torch.save"
        yield _at_most("gpt2", target, held, peer, 0.5, time_text)
    first, later = time_text(behind[0]), time_text(statistics.median(behind[1:]))
    yield f"In the background, gpt2's first checkpoint took {first} and a later one {later}."
    yield _put_again("gpt2", folder / "run", "checkpoint", weights)


def forest(inputs: Inputs, scale: Scale, folder: Path) -> Findings:
    X, y = eeg(inputs)
    model = subject_of("rf_eeg", inputs).model.set_params(warm_start=True)
    store = firkin.Store(folder / "store")
    for trees in np.linspace(100, 200, 10).round():
        if trees > model.n_estimators:
            model.set_params(n_estimators=int(trees)).fit(X, y)
        store.put("forest", model, sign=False)
    if not np.array_equal(store.get("forest").predict_proba(X), model.predict_proba(X)):
        raise WrongResultError("the grown forest did not come back")
    final = len(firkin.dumps(model, sign=False))
    target = "100 to 200 trees in ten saves: at most 1.3x the final file"
    yield _at_most("rf_eeg", target, _bytes_in(folder / "store"), final, 1.3, size_text)
    yield _put_again("rf_eeg", folder / "store", "forest", model)


class _Runs:
    """Small models that all differ, each under a name of its own."""

    def __init__(self, inputs: Inputs) -> None:
        self._model = subject_of("tiny", inputs).model

    def put(self, store: firkin.Store, number: int) -> None:
        self._model[-1].coef_ = self._weights(number)
        metadata = {"sweep": number // 20, "metrics": {"auc": number * 0.618 % 1}}
        store.put(f"run-{number}", self._model, metadata, sample=False, sign=False)

    def get(self, store: firkin.Store, number: int) -> None:
        if store.get(f"run-{number}")[-1].coef_[0, 0] != number:
            raise WrongResultError(f"run-{number} did not come back")

    def list(self, store: firkin.Store, number: int) -> None:
        found = store.list(where={"sweep": number // 20}, order_by="metrics.auc")
        if len(found) != 20:
            raise WrongResultError(f"sweep {number // 20} was not listed in full")

    def _weights(self, number: int) -> Any:
        return number + np.linspace(0, 1, 12).reshape(3, 4)


def _filled(runs: _Runs, count: int, folder: Path) -> Path:
    """Filling is not what is measured, so it is done in memory, where a sync costs nothing."""
    roomy = os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > count * 12_000
    with tempfile.TemporaryDirectory(dir=_MEMORY if roomy else folder) as scratch:
        store = firkin.Store(scratch)
        for number in range(count):
            runs.put(store, number)
        return Path(shutil.copytree(scratch, folder / str(count)))


def many_models(inputs: Inputs, scale: Scale, folder: Path) -> Findings:
    runs = _Runs(inputs)
    folders = {count: _filled(runs, count, folder) for count in (_FEW, scale.models)}
    os.sync()
    stores = {count: firkin.Store(path) for count, path in folders.items()}
    indexing = _seconds(partial(runs.list, stores[scale.models], 0))
    runs.list(stores[_FEW], 0)
    random = np.random.default_rng(0)
    for name in ("put", "get", "list"):
        times: dict[int, list[float]] = {count: [] for count in stores}
        for turn in range(_ROUNDS):
            for count, store in stores.items():
                number = count + turn if name == "put" else int(random.integers(count))
                times[count].append(_seconds(partial(getattr(runs, name), store, number)))
        many, few = (statistics.median(times[count]) for count in (scale.models, _FEW))
        target = f"{name} among {scale.models:,} models: under 3x among {_FEW:,}"
        yield _at_most("tiny", target, many, few, 3, time_text)
    yield f"Indexing all {scale.models:,} models anew took {time_text(indexing)}."


Part: TypeAlias = Callable[[Inputs, Scale, Path], Findings]
PARTS: tuple[Part, ...] = (gpt2, forest, many_models)


def measure(part: Part, inputs: Inputs, scale: Scale) -> list[Outcome | str]:
    """Give it a process of its own."""
    with tempfile.TemporaryDirectory(dir=inputs.cache) as folder:
        os.environ["XDG_CACHE_HOME"] = folder  # The stores' indexes go with them.
        return list(part(inputs, scale, Path(folder)))
