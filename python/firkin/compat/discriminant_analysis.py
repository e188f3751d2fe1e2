"""Discriminant analysis with the probabilities of another scikit-learn release."""

from typing import Any

import numpy as np
from scipy.special import expit, log_softmax, softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from firkin.compat._naming import NamedAsBase
from firkin.compat._pinned import Array, Pinned, one_vs_rest


class PinnedLinearDiscriminantAnalysis(Pinned, NamedAsBase, LinearDiscriminantAnalysis):  # type: ignore[misc]
    """Probabilities were one-vs-rest before 0.21, and their logarithms had no floor before 0.24."""

    def predict_proba(self, X: Any) -> Any:
        if self._answers_as < (0, 21):
            return one_vs_rest(expit(self.decision_function(X)))
        return super().predict_proba(X)

    def predict_log_proba(self, X: Any) -> Any:
        if self._answers_as < (0, 24):
            return np.log(self.predict_proba(X))
        return super().predict_log_proba(X)


class PinnedQuadraticDiscriminantAnalysis(Pinned, QuadraticDiscriminantAnalysis):  # type: ignore[misc]
    """Before 1.6, the logarithm of a probability that underflows was minus infinity."""

    def predict_proba(self, X: Any) -> Array:
        probabilities: Array = softmax(self._decision_function(X), axis=1)
        return probabilities

    def predict_log_proba(self, X: Any) -> Any:
        if self._answers_as < (1, 6):
            return np.log(self.predict_proba(X))
        return log_softmax(self._decision_function(X), axis=1)
