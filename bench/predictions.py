"""Measures native prediction. docs/performance.md describes the method."""

import io
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import firkin
from predict_peers import COMPILED, FIRKIN, LIBRARY, ONNX, RUNTIMES, Predict
from report import Timing, time_text
from targets import MIB, Outcome
from verify import WrongResultError
from workloads import Array, Inputs, eeg, subject_of

_EXECUTABLE = Path(__file__).resolve().parent.parent / "build" / "dev" / "firkin"
_BOOSTERS = ("boost_sklearn", "boost_xgboost", "boost_lightgbm")
_ROUNDS = 15
_PICKLE_AND_PREDICT = """
import pickle, sys, numpy
model = pickle.load(open(sys.argv[1], "rb"))
print(model.predict(numpy.loadtxt(sys.argv[2], delimiter=",", ndmin=2))[0])
"""


Findings: TypeAlias = Iterator[Outcome | Timing | str]
"""Text is a figure that has no target."""


def _rows(inputs: Inputs) -> Array:
    """Shuffled, since neighbouring rows of a recording take the same paths through a tree."""
    return np.random.default_rng(0).permutation(eeg(inputs)[0]).astype(np.float32)


def _race(calls: dict[str, Predict], batches: Sequence[Array]) -> dict[str, float]:
    """Each one's best time for a call, of rounds in which they take turns."""
    best = dict.fromkeys(calls, np.inf)
    for _ in range(_ROUNDS):
        for name, call in calls.items():
            # The last one's threads may still be spinning, and its data is in the caches.
            time.sleep(0.1)
            call(batches[0])
            start, done = time.perf_counter(), 0
            while done < len(batches) and time.perf_counter() - start < 0.2:
                call(batches[done])
                done += 1
            best[name] = min(best[name], (time.perf_counter() - start) / done)
    return best


def _prepared(name: str, inputs: Inputs, threads: int) -> dict[str, Predict]:
    model, X = subject_of(name, inputs).model, _rows(inputs)
    runtimes = [each for each in RUNTIMES if each is not ONNX or name not in _BOOSTERS]
    calls = {each.name: each.prepare(model, threads, inputs.cache) for each in runtimes}
    expected = model.predict_proba(X)[:, 1]
    for runtime, call in calls.items():
        gaps = np.abs(np.reshape(call(X), (len(X), -1))[:, -1] - expected)
        # A peer that rounds its thresholds may send a few rows the other way.
        if (gaps.max() if runtime == FIRKIN.name else gaps.mean() / 1000) > 1e-6:
            raise WrongResultError(f"{runtime} does not give the answers of {name}")
    return calls


def _faster(workload: str, target: str, ours: float, theirs: float, least: float) -> Outcome:
    return Outcome(workload, target, f"{theirs / ours:.2f}x", theirs >= least * ours)


def batches(inputs: Inputs, threads: int) -> Findings:
    X = _rows(inputs)
    for name in ("rf_eeg", *_BOOSTERS):
        for count in sorted({1, threads}):
            found = _race(_prepared(name, inputs, count), [X])
            yield Timing(f"{name}, {len(X):,} rows", count, found)
            ours, work = found[FIRKIN.name], f"{name}, {count} thread{'s' * (count > 1)}"
            if name in _BOOSTERS:
                yield _faster(work, "2x its library", ours, found[LIBRARY.name], 2)
                continue
            peer = min(found[LIBRARY.name], found[ONNX.name])
            yield _faster(work, "3x the faster of scikit-learn and ONNX Runtime", ours, peer, 3)
            yield _faster(work, "no slower than TL2cgen", ours, found[COMPILED.name], 1)


def single_rows(inputs: Inputs, threads: int) -> Findings:
    found = _race(_prepared("rf_eeg", inputs, 1), list(_rows(inputs)[:, None]))
    yield Timing("rf_eeg, one row from Python", 1, found)
    yield _faster("rf_eeg, one row", "2x ONNX Runtime", found[FIRKIN.name], found[ONNX.name], 2)


def _as_csv(X: Array) -> bytes:
    text = io.BytesIO()
    np.savetxt(text, X, "%.2f", ",")
    return text.getvalue()


def first_answer(inputs: Inputs, threads: int) -> Findings:
    model = subject_of("rf_eeg", inputs).model
    with tempfile.TemporaryDirectory() as folder:
        saved, pickled, row = (Path(folder, name) for name in ("firkin", "pickle", "csv"))
        firkin.dump(model, saved, sign=False)
        pickled.write_bytes(pickle.dumps(model, 5))
        row.write_bytes(_as_csv(_rows(inputs)[:1]))
        commands: dict[str, list[Any]] = {
            FIRKIN.name: [_EXECUTABLE, "predict", saved, row],
            LIBRARY.name: [sys.executable, "-c", _PICKLE_AND_PREDICT, pickled, row],
        }
        times: dict[str, list[float]] = {name: [] for name in commands}
        answers = set()
        for _ in range(_ROUNDS):
            for name, command in commands.items():
                start = time.perf_counter()
                answers.add(subprocess.check_output(command).split()[-1])
                times[name].append(time.perf_counter() - start)
    if len(answers) != 1:
        raise WrongResultError("the command does not give scikit-learn's answer")
    found = {name: statistics.median(each) for name, each in times.items()}
    yield Timing("rf_eeg, from process start to an answer", threads, found)
    yield _faster(
        "rf_eeg, first answer",
        "30x Python with pickle",
        found[FIRKIN.name],
        found[LIBRARY.name],
        30,
    )


def long_file(inputs: Inputs, threads: int) -> Findings:
    chunk = _as_csv(_rows(inputs)[:10_000])
    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        saved, output = Path(folder, "firkin"), Path(folder, "csv")
        firkin.dump(subject_of("rf_eeg", inputs).model, saved, sign=False)
        start = time.perf_counter()
        with subprocess.Popen(
            [_EXECUTABLE, "predict", saved, "-o", output], stdin=subprocess.PIPE
        ) as process:
            assert process.stdin is not None
            for rows in range(10_000, 10_000_001, 10_000):
                process.stdin.write(chunk)
                if rows in (100_000, 10_000_000):
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peaks[rows] = [
                        int(status.split(key)[1].split()[0]) * 1024 / MIB
                        for key in ("VmRSS:", "VmHWM:")
                    ]
        seconds = time.perf_counter() - start
        if process.returncode != 0 or output.read_bytes().count(b"\n") != 10_000_001:
            raise WrongResultError("the command did not answer every row")
    (early, early_peak), (late, late_peak) = peaks.values()
    measured = f"{early:.1f} MiB at row 100,000, {late:.1f} MiB at the last"
    met = late < early + 2 and late_peak < early_peak + 2
    yield Outcome("rf_eeg, a CSV of 10 million rows", "memory does not grow", measured, met)
    yield f"The 10 million rows took {time_text(seconds)}, and at most {late_peak:.0f} MiB."


PARTS = (batches, single_rows, first_answer, long_file)


def measure(
    part: Callable[[Inputs, int], Findings], inputs: Inputs, threads: int
) -> list[Outcome | Timing | str]:
    """Give it a process of its own."""
    return list(part(inputs, threads))
