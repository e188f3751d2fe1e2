"""Times firkin.load beside the library that wrote the file, on the reference forest."""

import argparse
import pickle
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import joblib

import firkin
from workloads import WORKLOADS, Inputs

ROUNDS = 15


def compare(path: Path, own: Callable[[Path], object]) -> None:
    """Goes by the CPU time of all threads, which other work on the machine disturbs least."""
    times: dict[Callable[[Path], object], list[float]] = {own: [], firkin.load: []}
    for _ in range(ROUNDS):
        for load, taken in times.items():
            start = time.process_time()
            model = load(path)
            taken.append(time.process_time() - start)
            del model
    medians = (f"{statistics.median(taken) * 1e3:.0f} ms" for taken in times.values())
    print(f"| {path.name} | {path.stat().st_size / 1e6:.1f} MB | {' | '.join(medians)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eeg", type=Path, help="the EEG data as CSV (default: from OpenML)")
    eeg = parser.parse_args().eeg
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workload = next(each for each in WORKLOADS if each.name == "rf_eeg")
        forest = workload.make(Inputs(cache=folder, eeg_csv=eeg)).model
        print("| file | size | joblib or pickle | firkin |\n|---|---|---|---|")
        for label, compress in {"joblib": 0, "joblib, zlib": 3, "joblib, lz4": "lz4"}.items():
            joblib.dump(forest, folder / label, compress=compress)
            compare(folder / label, joblib.load)
        (folder / "pickle").write_bytes(pickle.dumps(forest, 5))
        compare(folder / "pickle", unpickle)


def unpickle(path: Path) -> object:
    with path.open("rb") as file:
        return pickle.load(file)


if __name__ == "__main__":
    main()
