"""Isolation forests and gradient boosting, where old ones cannot be put in today's terms."""

from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, IsolationForest

from firkin.compat import Kept

Array = np.ndarray[Any, Any]


class ThresholdIsolationForest(Kept, IsolationForest):  # type: ignore[misc]
    """As before 0.22: scores are shifted by a half, and outliers are those below `threshold_`."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "ThresholdIsolationForest":
        super().fit(X, y, sample_weight=sample_weight)
        boundary: float = self.offset_  # type: ignore[has-type]
        self.offset_ = -0.5
        self.threshold_ = boundary - self.offset_
        return self

    def predict(self, X: Any) -> Array:
        return np.where(self.decision_function(X) < self.threshold_, -1, 1)


class FirstGuessGradientBoostingClassifier(Kept, GradientBoostingClassifier):  # type: ignore[misc]
    """Makes scores of the init estimator's answers as the release that grew the trees did.

    `_first_guess` names the way, and `_first_guess_margin` keeps probabilities from 0 and 1. A fit
    from scratch drops both, since its trees are grown in the installed release's way.
    """

    def _init_state(self) -> None:
        self.__dict__.pop("_first_guess", None)
        self.__dict__.pop("_first_guess_margin", None)
        super()._init_state()

    def _raw_predict_init(self, X: Any) -> Array:
        if not hasattr(self, "_first_guess"):
            usual: Array = super()._raw_predict_init(X)
            return usual
        X = self.estimators_[0, 0]._validate_X_predict(X, check_input=True)
        scores = self.init_.predict(X) if self._first_guess == "scores" else self._link(X)
        # Native code adds the trees' values without looking at the shape.
        shape = (X.shape[0], self.estimators_.shape[1])
        return np.array(scores, dtype=np.float64, order="C").reshape(shape)

    def _link(self, X: Any) -> Array:
        margin = float(self._first_guess_margin)
        shares = np.clip(np.asarray(self.init_.predict_proba(X), np.float64), margin, 1 - margin)
        if self.estimators_.shape[1] == 1:
            odds: Array = np.log(shares[:, 1] / (1 - shares[:, 1]))
            return odds / 2 if self.loss == "exponential" else odds
        scores: Array = np.log(shares)
        if self._first_guess == "centred logarithms":
            scores -= scores.mean(axis=1, keepdims=True)
        return scores
