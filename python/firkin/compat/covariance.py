"""Covariance estimators, as older releases computed them."""

from typing import Any

from sklearn.covariance import EllipticEnvelope

from firkin.compat import Kept


class CubeRootEllipticEnvelope(Kept, EllipticEnvelope):  # type: ignore[misc]
    """Before 0.20, the decision function compared distances raised to the power 0.33."""

    def decision_function(self, X: Any) -> Any:
        distances = -self.score_samples(X)
        return (-self.offset_) ** 0.33 - distances**0.33
