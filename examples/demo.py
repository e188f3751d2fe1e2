"""Trains a pipeline on scikit-learn's digits, saves it, and loads it in a new process.

Each format is synced to disk. Times are the best of five, and leave out Python's start-up.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import firkin

Save = Callable[[Any, Path], object]


def synced(save: Save) -> Save:
    def save_and_sync(model: Any, path: Path) -> None:
        save(model, path)
        with open(path, "rb") as file:
            os.fsync(file.fileno())

    return save_and_sync


FORMATS: dict[str, tuple[Save, Callable[[Path], Any]]] = {
    "firkin": (firkin.dump, firkin.load),
    "pickle": (
        synced(lambda model, path: path.write_bytes(pickle.dumps(model, 5))),
        lambda path: pickle.loads(path.read_bytes()),
    ),
    "joblib": (synced(joblib.dump), joblib.load),
    "joblib, compress=3": (synced(lambda model, path: joblib.dump(model, path, 3)), joblib.load),
}
TRAIN_X, TEST_X, TRAIN_Y, TEST_Y = train_test_split(*load_digits(return_X_y=True), random_state=0)


def best_milliseconds(work: Callable[..., object], *args: object) -> float:
    return 1000 * min(timeit.repeat(lambda: work(*args), number=1, repeat=5))


def answers(model: Any) -> str:
    return str(model.predict_proba(TEST_X).tobytes().hex())


def serve(folder: Path) -> None:
    """Runs in the new process."""
    results = {
        name: (best_milliseconds(load, folder / name), answers(load(folder / name)))
        for name, (_, load) in FORMATS.items()
    }
    print(json.dumps(results))


def main(folder: Path) -> int:
    model = make_pipeline(StandardScaler(), RandomForestClassifier(random_state=0))
    accuracy = model.fit(TRAIN_X, TRAIN_Y).score(TEST_X, TEST_Y)
    print(f"Trained a scaler and 100 trees on the digits data: accuracy {accuracy:.3f}\n")

    saving = {
        name: best_milliseconds(save, model, folder / name) for name, (save, _) in FORMATS.items()
    }
    served = json.loads(subprocess.check_output([sys.executable, __file__, folder]))
    print(f"{'':20}{'size':>10}{'save':>11}{'load':>11}   predictions in a new process")
    for name, (loading, answered) in served.items():
        size = (folder / name).stat().st_size / 1000
        verdict = "the same bits" if answered == answers(model) else "DIFFERENT"
        print(f"{name:20}{size:7,.0f} kB{saving[name]:8.1f} ms{loading:8.1f} ms   {verdict}")
    print(f"\nfirkin.audit says: {firkin.audit(folder / 'firkin')}")
    return 0 if served["firkin"][1] == answers(model) else 1


if __name__ == "__main__":
    if len(sys.argv) > 1:
        serve(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(main(Path(scratch)))
