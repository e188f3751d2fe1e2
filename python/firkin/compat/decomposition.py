"""Decompositions, as older releases computed them."""

from typing import Any

import numpy as np
from sklearn.decomposition import (
    NMF,
    PCA,
    DictionaryLearning,
    KernelPCA,
    MiniBatchDictionaryLearning,
    MiniBatchSparsePCA,
    SparseCoder,
    SparsePCA,
)
from sklearn.linear_model import Lasso
from sklearn.utils import check_array

from firkin.compat import Kept
from firkin.compat._rows import validated


class WhitenedRandomizedPCA(Kept, PCA):
    """The `RandomizedPCA` that 0.20 removed whitened a second time on the way back."""

    def inverse_transform(self, X: Any) -> Any:
        if self.whiten:
            X = np.asarray(X) / self.explained_variance_
        return super().inverse_transform(X)


class ShiftedInverseKernelPCA(Kept, KernelPCA):
    """From 0.23 to 0.24.1, the way back added `alpha` along the diagonal of its kernel."""

    def inverse_transform(self, X: Any) -> Any:
        restored = super().inverse_transform(X)
        shift = np.zeros((len(restored), len(self.dual_coef_)))
        shift.flat[:: len(self.dual_coef_) + 1] = self.alpha
        return restored + shift @ self.dual_coef_


class UnscaledNMF(Kept, NMF):
    """The `alpha` that 1.2 removed was not multiplied by the number of rows or columns.

    Before 0.23, NMF also took rows of either precision.
    """

    def transform(self, X: Any) -> Any:
        rows = check_array(X, accept_sparse=("csr", "csc"), dtype=self.components_.dtype)
        return super().transform(X.astype(rows.dtype) if hasattr(X, "columns") else rows)

    def _compute_regularization(self, X: Any) -> Any:
        return super()._compute_regularization(np.empty((1, 1)))


class _BatchScaled(Kept):
    """Before 0.22, rows were not centred, and each code had length 1 over the batch."""

    def fit(self: Any, X: Any, y: Any = None) -> Any:
        super().fit(X, y)  # type: ignore[misc]
        self.mean_ = np.zeros_like(self.mean_)
        return self

    def transform(self, X: Any) -> Any:
        codes = super().transform(X)  # type: ignore[misc]
        lengths = np.linalg.norm(codes, axis=0)
        return codes / np.where(lengths == 0, 1, lengths)


class BatchScaledSparsePCA(_BatchScaled, SparsePCA):
    __doc__ = _BatchScaled.__doc__


class BatchScaledMiniBatchSparsePCA(_BatchScaled, MiniBatchSparsePCA):
    __doc__ = _BatchScaled.__doc__


class _Coarse(Kept):
    """Before 1.8, `transform_algorithm="lasso_cd"` stopped at a tolerance of 1e-4."""

    def _transform(self: Any, X: Any, dictionary: Any) -> Any:
        if self.transform_algorithm != "lasso_cd":
            return super()._transform(X, dictionary)  # type: ignore[misc]
        rows = validated(self, X, dtype=np.float64)
        atoms = np.asarray(dictionary, dtype=np.float64)
        alpha = getattr(self, "alpha", 1) if self.transform_alpha is None else self.transform_alpha
        lasso = Lasso(
            alpha / rows.shape[1],
            fit_intercept=False,
            precompute=atoms @ atoms.T,
            max_iter=self.transform_max_iter,
            tol=1e-4,
            positive=self.positive_code,
        )
        codes = lasso.fit(atoms.T, rows.T).coef_.reshape(len(rows), len(atoms))
        return np.hstack([codes.clip(min=0), (-codes).clip(min=0)]) if self.split_sign else codes


class CoarseDictionaryLearning(_Coarse, DictionaryLearning):
    __doc__ = _Coarse.__doc__


class CoarseMiniBatchDictionaryLearning(_Coarse, MiniBatchDictionaryLearning):
    __doc__ = _Coarse.__doc__


class CoarseSparseCoder(_Coarse, SparseCoder):
    __doc__ = _Coarse.__doc__
