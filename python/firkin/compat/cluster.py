"""Clustering, as older releases computed it."""

from typing import Any

from sklearn.cluster import KMeans, MiniBatchKMeans

from firkin.compat._naming import NamedAsBase
from firkin.compat._rows import cast


class _Casting(NamedAsBase):
    """Before 0.23, k-means took rows of either precision, whichever it was fitted on."""

    cluster_centers_: Any

    def _check_test_data(self, X: Any) -> Any:
        rows = super()._check_test_data(X)  # type: ignore[misc]
        return rows.astype(self.cluster_centers_.dtype, copy=False)


class CastingKMeans(_Casting, KMeans):  # type: ignore[misc]
    __doc__ = _Casting.__doc__


class CastingMiniBatchKMeans(_Casting, MiniBatchKMeans):  # type: ignore[misc]
    __doc__ = _Casting.__doc__

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        if hasattr(self, "cluster_centers_"):
            X = cast(X, self.cluster_centers_.dtype)
        return super().partial_fit(X, y, sample_weight)
