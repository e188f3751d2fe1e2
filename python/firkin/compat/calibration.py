"""Calibration, as it was before scikit-learn 1.10."""

import copy
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV

from firkin.compat import Kept
from firkin.compat._pinned import Array


class _RawScores(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """It has only a decision function, whose result reaches the curves unchanged."""

    def __init__(self, classifier: Any, method: str) -> None:
        self.classifier, self.method, self.classes_ = classifier, method, classifier.classes_

    def decision_function(self, X: Any) -> Any:
        if hasattr(self.classifier, "decision_function"):
            return self.classifier.decision_function(X)
        shares = self.classifier.predict_proba(X)
        return shares[:, 1] if shares.shape[1] == 2 and self.method != "temperature" else shares


class RawScoreCalibratedClassifierCV(Kept, CalibratedClassifierCV):  # type: ignore[misc]
    """Its curves take the decision function, or else the probabilities, and never their logits."""

    _takes_raw_scores = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Any:
        super().fit(X, y, sample_weight, **fit_params)
        self._takes_raw_scores = False
        return self

    def predict_proba(self, X: Any) -> Array:
        model = copy.copy(self)
        if self._takes_raw_scores:
            model.calibrated_classifiers_ = [*map(copy.copy, self.calibrated_classifiers_)]
            for fold in model.calibrated_classifiers_:
                fold.estimator = _RawScores(fold.estimator, fold.method)
        result: Array = CalibratedClassifierCV.predict_proba(model, X)
        return result
