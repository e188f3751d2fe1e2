"""Trains a pipeline with a class of its own, for rebuild.py and sandbox.py to receive.

usage: python examples/custom_transformer.py FILE
"""

import sys

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import firkin


class Clip(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Holds each column within the range of most of the training rows."""

    def fit(self, X: NDArray[np.float64], y: object = None) -> "Clip":
        self.low_, self.high_ = np.quantile(X, [0.05, 0.95], axis=0)
        return self

    def transform(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.clip(X, self.low_, self.high_))


if __name__ == "__main__":
    iris = load_iris()
    model = make_pipeline(Clip(), LogisticRegression(max_iter=500))
    firkin.dump(model.fit(iris.data, iris.target_names[iris.target]), sys.argv[1], sample=iris.data)
