"""Decompositions, as older releases computed them."""

from typing import Any

import numpy as np
from sklearn.decomposition import (
    NMF,
    PCA,
    KernelPCA,
    MiniBatchSparsePCA,
    SparsePCA,
)
from sklearn.utils.validation import check_is_fitted

from firkin.compat._naming import NamedAsBase
from firkin.compat._rows import cast


class WhitenedRandomizedPCA(NamedAsBase, PCA):  # type: ignore[misc]
    """The `RandomizedPCA` that 0.20 removed whitened a second time on the way back."""

    def inverse_transform(self, X: Any) -> Any:
        if self.whiten:
            X = np.asarray(X) / self.explained_variance_
        return super().inverse_transform(X)


class ShiftedInverseKernelPCA(NamedAsBase, KernelPCA):  # type: ignore[misc]
    """From 0.23 to 0.24.1, the way back added `alpha` along the diagonal of its kernel."""

    def inverse_transform(self, X: Any) -> Any:
        restored = super().inverse_transform(X)
        shift = np.zeros((len(restored), len(self.dual_coef_)))
        shift.flat[:: len(self.dual_coef_) + 1] = self.alpha
        return restored + shift @ self.dual_coef_


class UnscaledNMF(NamedAsBase, NMF):  # type: ignore[misc]
    """The `alpha` that 1.2 removed was not multiplied by the number of rows or columns.

    Before 0.23, NMF also took rows of either precision.
    """

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return super().transform(cast(X, self.components_.dtype))

    def _compute_regularization(self, X: Any) -> Any:
        return super()._compute_regularization(np.empty((1, 1)))


class _BatchScaled(NamedAsBase):
    """Before 0.22, rows were not centred, and each code had length 1 over the batch."""

    def fit(self: Any, X: Any, y: Any = None) -> Any:
        super().fit(X, y)  # type: ignore[misc]
        self.mean_ = np.zeros_like(self.mean_)
        return self

    def transform(self, X: Any) -> Any:
        codes = super().transform(X)  # type: ignore[misc]
        lengths = np.linalg.norm(codes, axis=0)
        return codes / np.where(lengths == 0, 1, lengths)


class BatchScaledSparsePCA(_BatchScaled, SparsePCA):  # type: ignore[misc]
    __doc__ = _BatchScaled.__doc__


class BatchScaledMiniBatchSparsePCA(_BatchScaled, MiniBatchSparsePCA):  # type: ignore[misc]
    __doc__ = _BatchScaled.__doc__
