"""Measures firkin beside other serializers. docs/performance.md describes the method."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import chart
import predictions
import report
import stores
from measure import Results, measure
from peers import OTHERS, Peer, peers_for
from predict_peers import RUNTIMES, Runtime
from verify import WrongResultError
from workloads import WORKLOADS, Inputs, UnavailableError, Workload, versions

ROOT = Path(__file__).resolve().parent.parent

_OTHER_PAGES = ("store", "predict")

# Each of these alone would take a large part of the run, and no target is about it.
_SLOW = {
    "et_eeg": ("joblib xz",),
    "rf_reg": ("joblib xz",),
    "gpt2_float32": ("joblib 3", "joblib xz"),
    "gpt2_bfloat16": ("joblib xz",),
    "plain": ("joblib xz", "skops"),
}


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    names = " ".join((*(workload.name for workload in WORKLOADS), *_OTHER_PAGES))
    parser.add_argument("names", nargs="*", help=f"workloads, or how their names start: {names}")
    parser.add_argument(
        "--eeg",
        type=Path,
        default=os.environ.get("FIRKIN_EEG_CSV"),
        help="the EEG data as CSV (default: $FIRKIN_EEG_CSV, or else fetch it from OpenML)",
    )
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    parser.add_argument("--threads", type=int, default=min(usable, 16), help="for every peer")
    parser.add_argument("--slow", action="store_true", help="add the slowest cases")
    parser.add_argument("--quick", action="store_true", help="measure the store on a smaller scale")
    parser.add_argument("--write", action="store_true", help="update the results and chart in docs")
    arguments = parser.parse_args()
    for start in arguments.names:
        if start not in _OTHER_PAGES and not any(
            workload.name.startswith(start) for workload in WORKLOADS
        ):
            parser.error(f"no workload is called {start}; choose from {names}")
    if arguments.write and (arguments.quick or not set(arguments.names) <= set(_OTHER_PAGES)):
        parser.error(
            "--write replaces a page of results, so it needs a full run, `store` or `predict`"
        )
    if arguments.eeg is not None and not arguments.eeg.is_file():
        parser.error(f"there is no file {arguments.eeg}")
    return arguments


def _say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def _install_peers(peers: Iterable[Peer | Runtime]) -> dict[str, str]:
    """One at a time, so that a failure costs one peer. Returns the reason for each failure."""
    failures = {}
    for peer in peers:
        names = [requirement.partition("==")[0] for requirement in peer.requirements]
        if len(versions(names)) == len(names):
            continue
        _say(f"installing {' '.join(peer.requirements)}")
        command = [sys.executable, "-m", "pip", "install", "-q", *peer.requirements]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            errors = [line for line in done.stderr.splitlines() if line.lower().startswith("error")]
            reason = errors[-1] if errors else f"pip exited with {done.returncode}"
            failures[peer.name] = f"it could not be installed ({reason})"
    return failures


def _measure_apart(workload: Workload, inputs: Inputs, excused: dict[str, str]) -> Results:
    """A new process for each workload, so that none inherits another's heap."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(measure, workload.name, inputs, excused).result()
        except BrokenProcessPool:
            return Results(unavailable="its process crashed or ran out of memory")


def _firkin_failed(workload: Workload, results: Results) -> bool:
    return any(
        peer.name not in results.figures or results.figures[peer.name].verdict != "exact"
        for peer in peers_for(workload)
        if peer.is_firkin
    )


def _measure_parts(
    measure_part: Callable[..., list[Any]], parts: Iterable[Any], *given: object
) -> tuple[list[Any], bool]:
    """Their findings, and whether every one could be measured."""
    found, complete = [], True
    for part in parts:
        start = time.perf_counter()
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                found += pool.submit(measure_part, part, *given).result()
            _say(f"{part.__name__}: {time.perf_counter() - start:.0f} s")
        except (UnavailableError, ImportError, BrokenProcessPool, WrongResultError) as error:
            _say(f"{part.__name__}: {error}")
            complete = False
    return found, complete


def _measure_store(arguments: argparse.Namespace, inputs: Inputs) -> bool:
    _install_peers(peer for peer in OTHERS if peer.name == "torch.save")
    scale = stores.QUICK if arguments.quick else stores.FULL
    found, complete = _measure_parts(stores.measure, stores.PARTS, inputs, scale)
    text = report.findings_markdown(found, arguments.threads)
    print(text)
    if arguments.write and complete:
        report.replace_results(ROOT / "docs" / "store-performance.md", text)
    return complete


def _measure_predictions(arguments: argparse.Namespace, inputs: Inputs) -> bool:
    _install_peers(RUNTIMES)
    found, complete = _measure_parts(
        predictions.measure, predictions.PARTS, inputs, arguments.threads
    )
    text = report.findings_markdown(found, arguments.threads)
    print(text)
    if arguments.write and complete:
        report.replace_predictions(ROOT / "docs" / "performance.md", text)
    return complete


def _measure_files(arguments: argparse.Namespace, inputs: Inputs) -> bool:
    """Returns whether firkin has an exact result for every workload."""
    not_installed = _install_peers(OTHERS)
    run: dict[str, Results] = {}
    incomplete = []
    for workload in WORKLOADS:
        if not workload.name.startswith(tuple(arguments.names) or ""):
            continue
        slow = () if arguments.slow else _SLOW.get(workload.name, ())
        excused = dict.fromkeys(slow, "it is so slow here that only `--slow` runs it")
        start = time.perf_counter()
        results = run[workload.name] = _measure_apart(workload, inputs, excused | not_installed)
        _say(f"{workload.name}: {results.unavailable or f'{time.perf_counter() - start:.0f} s'}")
        if _firkin_failed(workload, results):
            incomplete.append(workload.name)

    text = report.markdown(run, arguments.threads)
    print(text)
    write = arguments.write and not incomplete
    picture = (ROOT / "docs" if write else inputs.cache) / "size-vs-load.svg"
    if chart.draw(run, picture):
        _say(f"drew {picture.relative_to(ROOT)}")
    if write:
        report.replace_results(ROOT / "docs" / "performance.md", text)
    if incomplete:
        _say(f"firkin has no exact result for {', '.join(incomplete)}, so docs is left as it was")
    return not incomplete


def main() -> int:
    arguments = _parse_arguments()
    for variable in ("FIRKIN_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[variable] = str(arguments.threads)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    inputs = Inputs(ROOT / "build" / "bench", arguments.eeg)
    inputs.cache.mkdir(parents=True, exist_ok=True)
    complete = []
    if not arguments.names or set(arguments.names) - set(_OTHER_PAGES):
        complete.append(_measure_files(arguments, inputs))
    for name, measure_page in zip(
        _OTHER_PAGES, (_measure_store, _measure_predictions), strict=True
    ):
        if name in arguments.names or not arguments.names:
            complete.append(measure_page(arguments, inputs))
    return 0 if all(complete) else 1


if __name__ == "__main__":
    sys.exit(main())
