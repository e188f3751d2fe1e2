"""Dummy estimators with the shapes of scikit-learn before 0.22."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from firkin.compat import Kept


class _Column(Kept):
    output_2d_: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        self.output_2d_ = np.shape(y)[1:] == (1,)
        return super().fit(X, y, sample_weight)  # type: ignore[misc]


class ColumnDummyRegressor(_Column, DummyRegressor):  # type: ignore[misc]
    """Predicts a column if it was fitted on one."""

    def predict(self, X: Any, return_std: bool = False) -> Any:
        mean, spread = super().predict(X, return_std=True)
        if self.output_2d_:
            mean, spread = mean[:, None], spread[:, None]
        return (mean, spread) if return_std else mean


class ColumnDummyClassifier(_Column, DummyClassifier):  # type: ignore[misc]
    """Treats a column as the only one of several outputs."""

    def predict(self, X: Any) -> Any:
        # The base's `predict` calls `predict_proba`, and needs the plain one.
        plain = DummyClassifier()
        vars(plain).update(vars(self))
        labels = plain.predict(X)
        return labels.reshape(-1, 1) if self.output_2d_ else labels

    def predict_proba(self, X: Any) -> Any:
        probabilities = super().predict_proba(X)
        return [probabilities] if self.output_2d_ else probabilities
