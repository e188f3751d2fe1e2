"""Nearest centroids as before scikit-learn 1.6."""

from typing import Any, ClassVar, NoReturn

import numpy as np
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestCentroid
from sklearn.utils.validation import check_is_fitted

from firkin.compat import Kept, validated


def _absent(self: object) -> NoReturn:
    raise AttributeError(
        "this NearestCentroid is from before scikit-learn 1.6, which did not record what scores "
        "and probabilities need. Fit a sklearn.neighbors.NearestCentroid to get them."
    )


class PlainNearestCentroid(Kept, NearestCentroid):  # type: ignore[misc]
    """Takes any metric, and only predicts labels, so ensembles go on counting its votes."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **NearestCentroid._parameter_constraints,
        "metric": [str, callable],
    }
    decision_function = predict_proba = predict_log_proba = property(_absent)

    def predict(self, X: Any) -> np.ndarray[Any, Any]:
        check_is_fitted(self)
        X = validated(self, X, accept_sparse="csr", reset=False)
        nearest = pairwise_distances_argmin(X, self.centroids_, metric=self.metric)
        labels: np.ndarray[Any, Any] = self.classes_[nearest]
        return labels
