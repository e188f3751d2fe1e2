"""Support vector machines with the decision functions that they had before scikit-learn 0.21."""

from typing import Any

import numpy as np
from sklearn.svm import SVC, NuSVC, OneClassSVM

from firkin.compat import Kept

Array = np.ndarray[Any, Any]


def _one_vs_rest(model: Any, rows: Any) -> Array:
    """Votes, plus the margins scaled so that the largest in this call is just under a half."""
    pairwise: Array = model._decision_function(rows)
    classes = len(model.classes_)
    if model.decision_function_shape != "ovr" or classes <= 2:
        return pairwise
    first, second = (np.eye(classes)[side] for side in np.triu_indices(classes, 1))
    votes: Array = (pairwise >= 0) @ first + (pairwise < 0) @ second
    # 0.18.0 counted each margin for the wrong class.
    margins = getattr(model, "_margin_sign", 1) * pairwise @ (first - second)
    if margins.max() == margins.min():
        return votes
    scores: Array = votes + margins * ((0.5 - np.finfo(float).eps) / np.abs(margins).max())
    return scores


class BatchScaledSVC(Kept, SVC):  # type: ignore[misc]
    """A row's one-vs-rest scores depend on the other rows in the call."""

    def decision_function(self, X: Any) -> Array:
        return _one_vs_rest(self, X)


class BatchScaledNuSVC(Kept, NuSVC):  # type: ignore[misc]
    """A row's one-vs-rest scores depend on the other rows in the call."""

    def decision_function(self, X: Any) -> Array:
        return _one_vs_rest(self, X)


class ColumnOneClassSVM(Kept, OneClassSVM):  # type: ignore[misc]
    """The decision function has shape (rows, 1), as before 0.20."""

    def decision_function(self, X: Any) -> Array:
        column: Array = super().decision_function(X)[:, None]
        return column

    def score_samples(self, X: Any) -> Array:
        scores: Array = super().decision_function(X) + self.offset_
        return scores
