"""Linear models whose probabilities or spreads changed in scikit-learn 1.9."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import ARDRegression, BayesianRidge, SGDClassifier

from firkin.compat import Kept
from firkin.compat._pinned import Array, Pinned, one_vs_rest


class PinnedSGDClassifier(Pinned, SGDClassifier):  # type: ignore[misc]
    """If every class's probability underflows, they are all equal since 1.9, and NaN before."""

    def _predict_proba_lr(self, X: Any) -> Array:
        all_zero = np.nan if self._answers_as < (1, 9) else 1 / len(self.classes_)
        return one_vs_rest(expit(self.decision_function(X)), all_zero)


def _spread(model: Any, rows: Any, columns: Any) -> Array:
    centred = (np.asarray(rows) - model.X_offset_)[:, columns]
    result: Array = np.sqrt((centred @ model.sigma_ * centred).sum(axis=1) + 1 / model.alpha_)
    return result


class CentredBayesianRidge(Kept, BayesianRidge):  # type: ignore[misc]
    """`return_std` is measured from the training rows' mean, as it is in 1.9."""

    def predict(self, X: Any, return_std: bool = False) -> Any:
        mean = super().predict(X)
        return (mean, _spread(self, X, slice(None))) if return_std else mean


class CentredARDRegression(Kept, ARDRegression):  # type: ignore[misc]
    """`return_std` is measured from the training rows' mean, as it is in 1.9."""

    def predict(self, X: Any, return_std: bool = False) -> Any:
        mean = super().predict(X)
        if not return_std:
            return mean
        return mean, _spread(self, X, self.lambda_ < self.threshold_lambda)
