"""For the classes whose answers changed more than once, or in both directions."""

from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from firkin.compat import Kept

Array = np.ndarray[Any, Any]


class Pinned(Kept):
    """Answers as the scikit-learn release `_answers_as` did, under any other.

    A clone has no release of its own, and answers as the newest one.
    """

    _answers_as: tuple[int, ...] = (99, 0)


def if_base_has(method: str) -> Any:
    """Decorates the override of a method that only some instances have."""
    return available_if(lambda model: hasattr(super(Kept, model), method))


def shares(scores: Array, all_zero: float = np.nan) -> Array:
    """Each row over its sum. A row of zeros has no shares, and is filled with `all_zero`."""
    sums = scores.sum(axis=1, keepdims=True)
    result: Array = np.divide(scores, sums, out=np.full_like(scores, all_zero), where=sums != 0)
    return result


def one_vs_rest(positive: Array, all_zero: float = np.nan) -> Array:
    """Class probabilities from those of each binary model, or of the only one."""
    if positive.ndim == 1:
        return np.column_stack([1 - positive, positive])
    return shares(positive, all_zero)
