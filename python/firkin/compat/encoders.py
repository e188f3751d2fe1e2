"""The OneHotEncoder that encoded only integers, which 0.22 removed."""

from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.validation import check_is_fitted

from firkin.compat import Kept
from firkin.compat._rows import validated


class IntegerOneHotEncoder(Kept, OneHotEncoder):  # type: ignore[misc]
    """Encodes the columns in `categorical_features`, and puts the others after them.

    Values are cut down to integers. One that is below a feature's `n_values_` but was not seen in
    training gives zeros, and is never an error.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        *,
        n_values: Any = "auto",
        categorical_features: Any = "all",
        dtype: Any = np.float64,
        sparse_output: bool = True,
        handle_unknown: str = "error",
    ) -> None:
        super().__init__(dtype=dtype, sparse_output=sparse_output, handle_unknown=handle_unknown)
        self.n_values = n_values
        self.categorical_features = categorical_features

    def fit(self, X: Any, y: Any = None) -> "IntegerOneHotEncoder":
        rows = validated(self, X, reset=True, dtype=np.float64)
        codes = _codes(rows[:, self._selected(rows.shape[1])])
        needed = codes.max(axis=0) + 1
        automatic = isinstance(self.n_values, str)
        self.n_values_ = needed if automatic else np.full_like(needed, self.n_values)
        if (needed > self.n_values_).any():
            raise ValueError(f"X has a value that is too great for n_values={self.n_values}.")
        self.feature_indices_ = np.concatenate([[0], np.cumsum(self.n_values_)])
        if automatic:
            self.categories_ = [np.unique(column) for column in codes.T]
            self.active_features_ = np.unique(codes + self.feature_indices_[:-1])
        else:
            self.categories_ = [np.arange(count) for count in self.n_values_]
        self._n_features_outs = [len(categories) for categories in self.categories_]
        self.drop_idx_ = self._drop_idx_after_grouping = None
        self._infrequent_enabled = False
        return self

    def transform(self, X: Any) -> Any:
        rows = validated(self, X, dtype=(np.float64, np.float32))
        selected = self._selected(rows.shape[1])
        if not selected.any():
            return rows
        check_is_fitted(self, "categories_")
        blocks = self._encode(_codes(rows[:, selected]))
        if not selected.all():
            blocks.append(scipy.sparse.csr_matrix(rows[:, ~selected].astype(self._rest_dtype)))
        encoded = scipy.sparse.hstack(blocks, format="csr")
        return encoded if self.sparse_output else encoded.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        if input_features is None:
            input_features = getattr(self, "feature_names_in_", None)
        if input_features is None:
            if not hasattr(self, "n_features_in_"):
                raise ValueError("Pass input_features: the encoder did not count its columns.")
            input_features = [f"x{i}" for i in range(self.n_features_in_)]
        names = np.asarray(input_features, dtype=object)
        selected = self._selected(len(names))
        pairs = zip(names[selected], self.categories_, strict=True)
        encoded = [f"{name}_{value}" for name, values in pairs for value in values]
        return np.array([*encoded, *names[~selected]], dtype=object)

    @property
    def _rest_dtype(self) -> Any:
        """0.20 and 0.21 cast the other columns to `dtype` too. Earlier releases left them."""
        return self.dtype if getattr(self, "_casts_rest", False) else np.float64

    def _selected(self, count: int) -> Any:
        if isinstance(self.categorical_features, str):
            return np.ones(count, dtype=bool)
        selected = np.zeros(count, dtype=bool)
        if len(self.categorical_features):
            selected[np.asarray(self.categorical_features)] = True
        return selected

    def _encode(self, codes: Any) -> list[Any]:
        if codes.shape[1] != len(self.categories_):
            raise ValueError(
                f"X has {codes.shape[1]} categorical features, "
                f"but the encoder was fitted on {len(self.categories_)}."
            )
        unknown = codes >= self.n_values_
        if self.handle_unknown == "error" and unknown.any():
            raise ValueError(f"X has unknown categories: {np.unique(codes[unknown])}.")
        blocks = []
        for column, categories in zip(codes.T, self.categories_, strict=True):
            (seen,) = np.nonzero(np.isin(column, categories))
            cells = (seen, np.searchsorted(categories, column[seen]))
            shape = (len(column), len(categories))
            blocks.append(scipy.sparse.csr_matrix((np.ones(len(seen)), cells), shape, self.dtype))
        return blocks


def _codes(columns: Any) -> Any:
    codes = columns.astype(np.int64)
    if (codes < 0).any():
        raise ValueError("X has a negative category, and this encoder takes none.")
    return codes
