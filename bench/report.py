"""Writes a run's results as Markdown."""

import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import firkin
from measure import Results
from targets import MIB, Outcome, check_targets
from workloads import WORKLOADS, versions

_BEGIN = "<!-- ./dev bench --write replaces everything below this line. -->"
_LIBRARIES = (
    "numpy scikit-learn xgboost xgboost-cpu lightgbm joblib zstandard skops slim-trees safetensors "
    "torch zipnn"
)
_PREDICT_BEGIN = "<!-- ./dev bench predict --write replaces the rest of this section. -->"
_RUNTIMES = "numpy scikit-learn xgboost xgboost-cpu lightgbm onnxruntime skl2onnx treelite tl2cgen"


class Timing(NamedTuple):
    work: str
    threads: int
    seconds: dict[str, float]
    """For each runtime."""


def size_text(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.4g} {unit}"
    return f"{size:g} B"


def time_text(seconds: float) -> str:
    if seconds < 1e-4:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _memory_text(size: int | None) -> str:
    return "unknown" if size is None else f"{size / MIB:.0f} MiB"


def _table(alignment: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---:" if side == "r" else "---" for side in alignment]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))


def _machine(threads: int, names: str = _LIBRARIES) -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    libraries = ", ".join(" ".join(each) for each in versions(names.split()).items())
    return (
        f"Measured on {model[1] if model else platform.machine()} with {os.cpu_count()} cores and "
        f"{threads} threads, under {platform.system()} and Python {platform.python_version()}, "
        f"with firkin {firkin.__version__}, {libraries}."
    )


def _targets(outcomes: Iterable[Outcome]) -> str:
    words = {True: "met", False: "**missed**", None: "not measured"}
    rows = [(o.workload, o.target, o.measured, words[o.met]) for o in outcomes]
    return _table("llrl", ("workload", "target", "measured", "outcome"), rows)


def _sample_cost(results: Results) -> str:
    bare, sampled = (results.figures.get(name) for name in ("firkin", "firkin, defaults"))
    if bare is None or sampled is None or sampled.size == bare.size:
        return ""
    return (
        f"The default's sample rows add {size_text(sampled.size - bare.size)}, and "
        f"{time_text(max(0, sampled.save - bare.save))} to a save."
    )


def workload_section(name: str, results: Results) -> str:
    title = next(workload.title for workload in WORKLOADS if workload.name == name)
    heading = f"### {name}: {title}"
    if results.unavailable:
        return f"{heading}\n\nNot run: {results.unavailable}."
    head = ("", "size", "save", "load", "memory to save", "memory to load", "runs", "result")
    rows = [
        (
            peer,
            size_text(figures.size),
            time_text(figures.save),
            time_text(figures.load),
            _memory_text(figures.save_memory),
            _memory_text(figures.load_memory),
            str(figures.runs),
            figures.verdict,
        )
        for peer, figures in results.figures.items()
    ]
    peers_by_reason: dict[str, list[str]] = {}
    for peer, reason in results.absent.items():
        peers_by_reason.setdefault(reason, []).append(peer)
    absent = "\n".join(f"- {'; '.join(peers)}: {why}." for why, peers in peers_by_reason.items())
    table = _table("lrrrrrrl", head, rows)
    return "\n\n".join(filter(None, (heading, table, _sample_cost(results), absent)))


def markdown(run: Mapping[str, Results], threads: int) -> str:
    sections = (workload_section(name, results) for name, results in run.items())
    targets = _targets(check_targets(run))
    return "\n\n".join((_machine(threads), "### Targets", targets, *sections)) + "\n"


def findings_markdown(found: Sequence[Outcome | Timing | str], threads: int) -> str:
    """For the store, or with timings for prediction."""
    timings = [each for each in found if isinstance(each, Timing)]
    parts = [
        _machine(threads, _RUNTIMES if timings else _LIBRARIES),
        _targets(each for each in found if isinstance(each, Outcome)),
    ]
    if runtimes := list(dict.fromkeys(name for each in timings for name in each.seconds)):
        rows = [
            [work, str(count), *(time_text(times[n]) if n in times else "" for n in runtimes)]
            for work, count, times in timings
        ]
        parts.append(_table("lr" + "r" * len(runtimes), ["work", "threads", *runtimes], rows))
    return "\n\n".join((*parts, " ".join(each for each in found if isinstance(each, str)))) + "\n"


def replace_predictions(page: Path, results: str) -> None:
    before, marker, rest = page.read_text(encoding="utf-8").partition(_PREDICT_BEGIN)
    _, heading, after = rest.partition("\n## ")
    if not heading:
        raise SystemExit(f"{page} has lost the line {_PREDICT_BEGIN}, or the section after it")
    page.write_text(f"{before}{marker}\n\n{results}{heading}{after}", encoding="utf-8")


def replace_results(page: Path, results: str) -> None:
    method, marker, _ = page.read_text(encoding="utf-8").partition(_BEGIN)
    if not marker:
        raise SystemExit(f"{page} has lost the line {_BEGIN}")
    page.write_text(f"{method}{marker}\n\n{results}", encoding="utf-8")
