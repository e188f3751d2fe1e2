"""Draws size against load time."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from measure import Results
from report import size_text, time_text

_PANELS = {"rf_eeg": "Random forest (EEG data)", "gpt2_bfloat16": "distilgpt2 weights (bfloat16)"}
_OURS, _THEIRS = "#c2410c", "#475569"
# Where a label may go: its offset in points, its alignment and its angle.
_LEVEL = [(7, 0, "left", "center", 0), (-7, 0, "right", "center", 0)]
_STACKED = [(0, 6, "center", "bottom", 0), (0, -7, "center", "top", 0)]
_UPRIGHT = [
    (dx, dy, "center", side, 90)
    for dx in (0, 6, -6, 11, -11)
    for dy, side in ((8, "bottom"), (-8, "top"))
]


def _label(
    axes: Any, text: str, point: tuple[float, float], crowded: bool, taken: list[Any]
) -> None:
    """Writes `text` in the first place that is inside the axes and covers the least."""
    frame = axes.get_window_extent()
    ours = text.startswith("firkin")
    style = {"color": _OURS if ours else _THEIRS, "weight": "bold" if ours else "normal"}
    labels = [
        axes.annotate(
            text, point, (dx, dy), textcoords="offset points", ha=ha, va=va, rotation=angle, **style
        )
        for dx, dy, ha, va, angle in (_UPRIGHT if crowded else _LEVEL + _STACKED + _UPRIGHT)
    ]

    def faults(label: Any) -> tuple[bool, int]:
        box = label.get_window_extent()
        inside = frame.contains(box.x0, box.y0) and frame.contains(box.x1, box.y1)
        return not inside, box.count_overlaps(taken)

    best = min(labels, key=faults)
    taken.append(best.get_window_extent())
    for label in labels:
        if label is not best:
            label.remove()


def _panel(axes: Any, title: str, results: Results) -> None:
    from matplotlib.ticker import LogLocator, NullLocator
    from matplotlib.transforms import Bbox

    points = {
        name if figures.verdict == "exact" else f"{name} (lossy)": (figures.load, figures.size)
        for name, figures in results.figures.items()
        if name not in ("firkin, defaults", "firkin, max")
    }
    for name, point in points.items():
        ours = name.startswith("firkin")
        axes.scatter(
            *point, color=_OURS if ours else _THEIRS, s=55 if ours else 28, zorder=3 + ours
        )

    sizes = [size for _, size in points.values()]
    axes.set(title=title, xscale="log", xlabel="time to load", ylabel="file size")
    axes.margins(x=0.2, y=0.15)
    if max(sizes) > 10 * min(sizes):
        axes.set_yscale("log")
    else:
        axes.set_ylim(0, 1.9 * max(sizes))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(lambda seconds, _: time_text(seconds))
    axes.yaxis.set_major_formatter(lambda size, _: size_text(size))
    axes.grid(color="#e2e8f0", linewidth=0.6)
    axes.spines[["top", "right"]].set_visible(False)

    axes.autoscale_view()
    dots = [axes.transData.transform(point) for point in points.values()]
    taken = [Bbox([dot, dot]).padded(4) for dot in dots]
    # Those that do not compress lie in one row, where level labels would not fit.
    crowded = {
        name: sum(abs(other / size - 1) < 0.01 for other in sizes) > 4
        for name, (_, size) in points.items()
    }
    for name in sorted(points, key=lambda name: (not crowded[name], -len(name))):
        _label(axes, name, points[name], crowded[name], taken)


def draw(run: Mapping[str, Results], path: Path) -> bool:
    """Returns False if the run has none of the workloads that the chart shows."""
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    shown = {
        title: run[name] for name, title in _PANELS.items() if name in run and run[name].figures
    }
    if not shown:
        return False
    # A fixed salt and no date, so that the same figures give the same file.
    matplotlib.rcParams.update({"font.size": 9, "svg.hashsalt": "firkin"})
    figure = Figure(figsize=(5.2 * len(shown), 4), facecolor="white")
    FigureCanvasAgg(figure)
    figure.subplots_adjust(left=0.15 / len(shown), right=0.98, top=0.92, bottom=0.13, wspace=0.22)
    for axes, (title, results) in zip(
        figure.subplots(1, len(shown), squeeze=False)[0], shown.items(), strict=True
    ):
        _panel(axes, title, results)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
    return True
