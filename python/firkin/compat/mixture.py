"""The `GMM` that 0.20 removed."""

from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture

from firkin.compat import Kept


class PerSampleGaussianMixture(Kept, GaussianMixture):  # type: ignore[misc]
    """`score` gives each row's log-likelihood, and `score_samples` adds the responsibilities."""

    def score(self, X: Any, y: Any = None) -> Any:
        return super().score_samples(X)

    def score_samples(self, X: Any) -> tuple[Any, Any]:
        return self.score(X), self.predict_proba(X)

    def aic(self, X: Any) -> Any:
        return 2 * self._n_parameters() - 2 * self.score(X).sum()

    def bic(self, X: Any) -> Any:
        return self._n_parameters() * np.log(len(X)) - 2 * self.score(X).sum()
