"""Sparse codes by coordinate descent, as releases before 1.8 found them."""

from typing import Any

import numpy as np
from sklearn.decomposition import DictionaryLearning, MiniBatchDictionaryLearning, SparseCoder
from sklearn.linear_model import Lasso
from sklearn.utils.validation import check_is_fitted

from firkin.compat._naming import NamedAsBase
from firkin.compat._rows import validated


class _Coarse(NamedAsBase):
    """Before 1.8, `transform_algorithm="lasso_cd"` stopped at a tolerance of 1e-4."""

    def _encode(self: Any, X: Any, dictionary: Any) -> Any:
        if self.transform_algorithm != "lasso_cd":
            return self._transform(X, dictionary)
        alpha = getattr(self, "alpha", 1) if self.transform_alpha is None else self.transform_alpha
        rows = validated(self, X, dtype=np.float64)
        atoms = np.asarray(dictionary, dtype=np.float64)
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


class CoarseDictionaryLearning(_Coarse, DictionaryLearning):  # type: ignore[misc]
    __doc__ = _Coarse.__doc__

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._encode(X, self.components_)


class CoarseMiniBatchDictionaryLearning(_Coarse, MiniBatchDictionaryLearning):  # type: ignore[misc]
    __doc__ = _Coarse.__doc__

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._encode(X, self.components_)


class CoarseSparseCoder(_Coarse, SparseCoder):  # type: ignore[misc]
    __doc__ = _Coarse.__doc__

    def transform(self, X: Any, y: Any = None) -> Any:
        return self._encode(X, self.dictionary)
