"""One part of a model with its rows and outputs, and how those compare with today's."""

from typing import Any, NamedTuple

import numpy as np

from firkin import _core
from firkin._proof import calling, outputs
from firkin._proof.rows import Rows
from firkin._verification import Comparison, Status


class Check(NamedTuple):
    path: str
    rows: Rows
    outputs: dict[str, list[Any]]
    """For each method, in the order of the calls, the parts of its output."""

    def as_data(self) -> dict[str, object]:
        return {
            "path": self.path,
            "form": self.rows.form,
            "rows": self.rows.data,
            "outputs": self.outputs,
        }


class Answer(NamedTuple):
    """What one method gives now."""

    parts: list[Any] | None
    """None if it failed, or if the model has no such method."""
    failure: str = ""
    tolerance: float = 0.0
    """What the model's own precision calls for."""


def compare(check: Check, model: Any) -> list[Comparison]:
    """Calls `model` as it was called for `check`."""
    return [judge(check, method, ask(model, method, check.rows)) for method in check.outputs]


def ask(model: Any, method: str, rows: Rows) -> Answer:
    is_there = hasattr(type(model), method) or hasattr(model, method)
    try:
        parts = outputs.parts_of(calling.call(model, method, rows.fresh()))
    except MemoryError:
        raise
    except Exception as error:
        return Answer(None, calling.describe(error) if is_there else "")
    return Answer(parts, tolerance=calling.tolerance_of(model))


def judge(check: Check, method: str, answer: Answer) -> Comparison:
    def result(status: Status, size: float, text: str) -> Comparison:
        return Comparison(f"model{check.path}", method, status, size, text)

    parts, recorded = answer.parts, check.outputs[method]
    if parts is None and answer.failure:
        return result("different", np.inf, f"now raises {answer.failure}")
    if parts is None:
        # An older release may lack a lesser method, which then gives no answer that could be wrong.
        status: Status = "different" if method == next(iter(check.outputs)) else "unchecked"
        size = np.inf if status == "different" else 0.0
        return result(status, size, "is not a method of the installed class")
    least = max(_core.rounding_tolerance(_narrowest_float(check.rows.fresh())), answer.tolerance)
    if len(parts) != len(recorded):
        return result("different", np.inf, f"gives {len(parts)} arrays instead of {len(recorded)}")

    gaps = [outputs.gap(*pair, least) for pair in zip(recorded, parts, strict=True)]
    wrong = [gap for gap in gaps if gap.beyond_rounding.any()]
    if wrong and method == "predict" and _only_ties_differ(check, gaps):
        return result("rounding", 0.0, "differs only where two classes tie")
    worst = max(wrong or gaps, key=lambda gap: gap.size)
    if wrong:
        return result("different", worst.size, worst.text)
    if worst.size:
        return result(
            "rounding", worst.size, f"differs by up to {worst.size:.3g}, which is rounding"
        )
    return result("identical", 0.0, "is identical")


def _narrowest_float(rows: Any) -> int:
    if isinstance(rows, tuple | list | dict):
        inputs = rows.values() if isinstance(rows, dict) else rows
        return min((_narrowest_float(x) for x in inputs if hasattr(x, "dtype")), default=8)
    dtypes = rows.dtypes if hasattr(rows, "columns") else [getattr(rows, "dtype", None)]
    floats = [each for each in dtypes if isinstance(each, np.dtype) and each.kind == "f"]
    # Nothing computes in half precision merely because its input is.
    return max(4, min((each.itemsize for each in floats), default=8))


def _only_ties_differ(check: Check, gaps: list[outputs.Gap]) -> bool:
    """The scores are compared in their own right, so a real change still shows there."""
    scores = check.outputs.get("decision_function") or check.outputs.get("predict_proba") or []
    if len(gaps) != 1 or len(scores) != 1 or not isinstance(scores[0], np.ndarray):
        return False
    wrong = gaps[0].beyond_rounding
    if scores[0].dtype.kind != "f" or scores[0].ndim > 2 or wrong.shape != scores[0].shape[:1]:
        return False
    return bool(outputs.ties(scores[0])[wrong].all())
