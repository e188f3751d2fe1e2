"""What firkin aims for, as ratios between figures of one run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from measure import Results

Quantity: TypeAlias = Literal["size", "save", "load"]
MIB = 2**20


@dataclass(frozen=True)
class Outcome:
    workload: str
    target: str
    measured: str
    met: bool | None  # None if a figure that it needs is absent.


@dataclass(frozen=True)
class _Ratio:
    """firkin's figure may be at most `most` times the peer's."""

    quantity: Quantity
    peer: str
    most: float
    ours: str = "firkin"

    def check(self, workload: str, results: Results) -> Outcome:
        subject = self.quantity if self.ours == "firkin" else f"{self.quantity} ({self.ours})"
        gain = self.most < 1
        words = f"at least {1 / self.most:g}x under" if gain else f"at most {self.most:g}x"
        target = f"{subject}: {words} {self.peer}"
        if self.ours not in results.figures or self.peer not in results.figures:
            return Outcome(workload, target, "", None)
        ours, theirs = (getattr(results.figures[n], self.quantity) for n in (self.ours, self.peer))
        digits = 3 if self.quantity == "size" and not gain else 2
        shown = theirs / ours if gain else ours / theirs
        return Outcome(workload, target, f"{shown:.{digits}f}x", ours <= self.most * theirs)


def _forest(smaller: int) -> list[_Ratio]:
    return [
        _Ratio("size", "pickle", 1 / smaller),
        _Ratio("save", "joblib 3", 1 / 4),
        _Ratio("load", "joblib", 1),
    ]


def _beside_pickle(save: float, load: float) -> list[_Ratio]:
    # A small save to disk is mostly the wait for the disk, so it is also compared without one.
    return [
        ratio
        for where in ("", ", in memory")
        for ratio in (
            _Ratio("save", f"pickle{where}", save, f"firkin{where}"),
            _Ratio("load", f"pickle{where}", load, f"firkin{where}"),
        )
    ]


_RATIOS = {
    "rf_eeg": _forest(45),
    "rf_digits": _forest(70),
    "et_eeg": _forest(19),
    "rf_reg": _forest(15),
    "boost": [
        _Ratio("size", "joblib xz", 1 / 1.2),
        _Ratio("save", "joblib 3", 1),
        _Ratio("load", "pickle", 1.25),
    ],
    "gpt2": [
        _Ratio("size", "ZipNN", 1),
        _Ratio("save", "ZipNN", 1),
        _Ratio("load", "ZipNN", 1),
        _Ratio("save", "safetensors, numpy", 1.1, "firkin, none"),
        _Ratio("save", "safetensors, torch", 1.1, "firkin, none"),
        # safetensors copies arrays for numpy and maps them for torch.
        _Ratio("load", "safetensors, numpy", 1.1, "firkin, none"),
        _Ratio("load", "safetensors, torch", 1.1, "firkin, none, mmap"),
    ],
    "plain": [_Ratio("size", "pickle", 1 / 2), *_beside_pickle(1.5, 1.25)],
    "tiny": _beside_pickle(5, 5),
}


def _sizes(name: str, results: Results) -> Iterator[Outcome]:
    if name == "tiny":
        ours = results.figures.get("firkin")
        measured = f"{ours.size} bytes" if ours else ""
        yield Outcome(name, "size: under 2 KiB", measured, ours.size < 2048 if ours else None)
    elif name.startswith("gpt2"):
        raw = results.figures.get("firkin, none")
        extra = raw.size / results.array_bytes - 1 if raw else 0
        target = "size (firkin, none): within 0.1% of raw"
        yield Outcome(name, target, f"{extra:+.4%}" if raw else "", extra <= 0.001 if raw else None)


def _memory(name: str, results: Results) -> Iterator[Outcome]:
    allowed = results.array_bytes / 10 + 64 * MIB
    for ours in ("firkin", "firkin, none"):
        figures = results.figures.get(ours)
        for action, model in (("save", 0), ("load", results.array_bytes)):
            target = f"memory to {action} ({ours}): under {allowed / MIB:.0f} MiB above the model"
            peak = getattr(figures, f"{action}_memory", None)
            if peak is None:
                yield Outcome(name, target, "", None)
            else:
                yield Outcome(
                    name, target, f"{max(0, peak - model) / MIB:.0f} MiB", peak - model < allowed
                )


def _scaling(name: str, large: Results, small: Results) -> Iterator[Outcome]:
    for action in ("save", "load"):
        target = f"{action}: at most 12x a tenth of the model"
        if "firkin" in large.figures and "firkin" in small.figures:
            ratio = getattr(large.figures["firkin"], action) / getattr(
                small.figures["firkin"], action
            )
            yield Outcome(name, target, f"{ratio:.2f}x", ratio <= 12)
        else:
            yield Outcome(name, target, "", None)


def check_targets(run: Mapping[str, Results]) -> Iterator[Outcome]:
    for name, results in run.items():
        yield from _sizes(name, results)
        for ratio in _RATIOS.get(name) or _RATIOS.get(name.partition("_")[0], []):
            yield ratio.check(name, results)
        if name == "scale_bytes_10x":
            yield from _memory(name, results)
        if name.endswith("_10x"):
            yield from _scaling(name, results, run.get(name.replace("_10x", "_1x"), Results()))
