"""Metrics as they are stored, and the arguments that say which is best and how many are kept."""

import math
import operator
import re
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

Mode: TypeAlias = Literal["auto", "min", "max"]

_NOT_FINITE = ("nan", "inf", "-inf")
_LOWER = re.compile(
    r".*loss(es)?|.*errors?|err|r?ms[el]e?|mae|s?mape|nll|ppl|perplexity|bp[bc]|.*crossentropy|"
    r"cost|deviance|divergence|kld?|regret|wer|cer|fid|brier|hinge"
)
_HIGHER = re.compile(
    r"acc\d*|.*accuracy|auc(pr)?|auroc|auprc|f1|fbeta|fmeasure|precision|recall|r2|m?iou|dice|bleu|"
    r"rouge.?|ndcg|mrr|map\d*|psnr|ssim|rewards?|mcc|kappa|sensitivity|specificity|f1?score"
)


def check_mode(mode: object) -> None:
    if mode not in ("auto", "min", "max"):
        raise ValueError(f'mode must be "auto", "min" or "max", not {mode!r}')


def higher_is_better(monitor: str, mode: Mode) -> bool:
    if mode != "auto":
        return mode == "max"
    spellings = f"{monitor} {re.sub('(?<=[a-z])(?=[A-Z])', ' ', monitor)}"  # For valAcc and mAP.
    words = re.findall(r"[a-z0-9]+", spellings.lower())
    lower, higher = (any(map(kind.fullmatch, words)) for kind in (_LOWER, _HIGHER))
    # A score may be anything, and the other words outweigh it: think of brier_score.
    higher = higher or ("score" in words and not lower)
    if lower == higher or {"neg", "negative"}.intersection(words):
        raise ValueError(
            f"the name {monitor!r} does not tell whether lower or higher is better. Pass "
            'mode="min" or mode="max".'
        )
    return higher


def whole(name: str, value: Any, least: int) -> int:
    """Takes numpy's and the frameworks' integers too."""
    try:
        number = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        number = None
    if number is None:
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not least <= number < 1 << 63:
        raise ValueError(f"{name} must be at least {least} and below 2**63, not {number}")
    return number


def counts(keep_last: int | None, keep_best: int | None) -> tuple[int | None, int | None]:
    best = None if keep_best is None else whole("keep_best", keep_best, 0)
    last = None if keep_last is None else whole("keep_last", keep_last, 0 if best else 1)
    if best == 0 and last is None:
        raise ValueError("keep_best=0 would keep nothing; pass keep_last as well, or neither")
    return last, best


def number(value: Any) -> float | None:
    """A number of Python's, or an array or tensor that holds just one. Else None."""
    try:
        if not hasattr(value, "item") and hasattr(value, "numpy"):
            value = value.numpy()
        value = value.item() if hasattr(value, "item") else value
        return None if isinstance(value, str | bytes) else float(value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


def stored(metrics: Mapping[str, Any] | None) -> dict[str, float | str]:
    """JSON has no NaN or infinity, so those become text."""
    if metrics is not None and not isinstance(metrics, Mapping):
        raise TypeError(f'metrics must be a dict, such as {{"loss": 0.25}}, not {metrics!r}')
    found: dict[str, float | str] = {}
    for name, given in (metrics or {}).items():
        if (value := math.nan if given is None else number(given)) is None:
            raise TypeError(f"the metric {name!r} must be a single number, not {given!r}")
        found[name] = value if math.isfinite(value) else str(value)
    return found


def read(metrics: object) -> dict[str, float]:
    """The inverse of `stored`. What is not a number is left out."""
    items = metrics.items() if isinstance(metrics, dict) else ()
    found = ((name, float(it) if it in _NOT_FINITE else number(it)) for name, it in items)
    return {name: value for name, value in found if value is not None}
