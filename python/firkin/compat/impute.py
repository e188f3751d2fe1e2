"""Imputers, as older releases computed them."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.utils.validation import check_is_fitted

from firkin.compat import Kept
from firkin.compat._rows import validated


class NumericImputer(Kept, SimpleImputer):  # type: ignore[misc]
    """The `Imputer` that 0.22 removed. It works on floats, by column or, with `axis=1`, by row."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        *,
        missing_values: float = np.nan,
        strategy: str = "mean",
        axis: int = 0,
        copy: bool = True,
    ) -> None:
        super().__init__(missing_values=missing_values, strategy=strategy, copy=copy)
        self.axis = axis

    def __sklearn_is_fitted__(self) -> bool:
        return self.axis == 1 or hasattr(self, "statistics_")

    def fit(self, X: Any, y: Any = None) -> "NumericImputer":
        if self.axis == 0:
            self.statistics_ = self._statistics(self._floats(X, reset=True))
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        rows = self._floats(X, reset=False)
        if self.axis == 0:
            usable = np.flatnonzero(~np.isnan(self.statistics_))
            return self._filled(rows[:, usable], self.statistics_[usable])
        statistics = self._statistics(rows.T)
        if np.isnan(statistics).any():
            raise ValueError(f"Rows {np.flatnonzero(np.isnan(statistics))} have no values.")
        return self._filled(rows.T, statistics).T

    def _floats(self, X: Any, *, reset: bool) -> Any:
        options = {"accept_sparse": "csc", "ensure_all_finite": False, "copy": True}
        rows = validated(self, X, reset=reset, dtype=(np.float64, np.float32), **options)
        return rows.toarray() if scipy.sparse.issparse(rows) and self.missing_values == 0 else rows

    def _missing(self, values: Any) -> Any:
        return np.isnan(values) if np.isnan(self.missing_values) else values == self.missing_values

    def _statistics(self, columns: Any) -> Any:
        gaps = self._filled(columns.copy(), np.full(columns.shape[1], np.nan))
        return SimpleImputer(strategy=self.strategy).fit(gaps).statistics_

    def _filled(self, columns: Any, statistics: Any) -> Any:
        if not scipy.sparse.issparse(columns):
            return np.where(self._missing(columns), statistics.astype(columns.dtype), columns)
        columns = columns.tocsc()
        missing = self._missing(columns.data)
        columns.data[missing] = np.repeat(statistics, np.diff(columns.indptr))[missing]
        return columns


class UnfilteredKNNImputer(Kept, KNNImputer):  # type: ignore[misc]
    """Before 1.6, a uniform mean counted neighbours that share no feature with the row."""

    def _calc_impute(self, distances: Any, count: int, values: Any, missing: Any) -> Any:
        if self.weights not in ("uniform", None):
            return super()._calc_impute(distances, count, values, missing)
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        return values[nearest].mean(axis=1)
