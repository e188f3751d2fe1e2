"""Gaussian process regression with the shapes of scikit-learn before 1.1."""

from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor

from firkin.compat._pinned import Pinned


class PinnedGaussianProcessRegressor(Pinned, GaussianProcessRegressor):  # type: ignore[misc]
    """Before 1.1, a model that was fitted on a column predicted one."""

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        result = super().predict(X, return_std=return_std, return_cov=return_cov)
        if self._answers_as >= (1, 1) or np.shape(getattr(self, "y_train_", ()))[1:] != (1,):
            return result
        if return_std or return_cov:
            return result[0][:, None], result[1]
        return result[:, None]

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Any:
        # Today's code expects a covariance for each column, so it is given no column.
        plain = GaussianProcessRegressor()
        vars(plain).update(vars(self))
        samples = plain.sample_y(X, n_samples, random_state)
        return samples[:, None] if samples.ndim == 2 and self.predict(X).ndim == 2 else samples
