"""Scalers and discretizers, as older releases computed them."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.preprocessing import KBinsDiscretizer, Normalizer, QuantileTransformer

from firkin.compat import Kept
from firkin.compat._rows import validated

_FLOATS = (np.float64, np.float32)


class SignedMaxNormalizer(Kept, Normalizer):  # type: ignore[misc]
    """Before 0.23, `norm="max"` divided a row by its greatest value, whatever its sign."""

    def transform(self, X: Any, copy: bool | None = None) -> Any:
        if self.norm != "max":
            return super().transform(X, copy=copy)
        rows = validated(self, X, accept_sparse="csr", dtype=_FLOATS, copy=True)
        sparse = scipy.sparse.issparse(rows)
        greatest = rows.max(axis=1).toarray().ravel() if sparse else rows.max(axis=1)
        greatest[greatest == 0] = 1
        if not sparse:
            return rows / greatest[:, None]
        rows.data /= np.repeat(greatest, np.diff(rows.indptr))
        return rows


class ClippedQuantileTransformer(Kept, QuantileTransformer):  # type: ignore[misc]
    """Before 0.21, a uniform output snapped values to a nearby bound, and stayed off 0 and 1."""

    def _transform_col(self, X_col: Any, quantiles: Any, inverse: bool) -> Any:
        if self.output_distribution != "uniform":
            return super()._transform_col(X_col, quantiles, inverse)
        margin = 1e-7
        ends = (quantiles[0], quantiles[-1])
        source, target = ((0, 1), ends) if inverse else (ends, (0, 1))
        mapped = super()._transform_col(X_col.copy(), quantiles, inverse)
        mapped[X_col + margin > source[1]] = target[1]
        mapped[X_col - margin < source[0]] = target[0]
        inset = margin - np.spacing(1)
        return mapped if inverse else np.clip(mapped, inset, 1 - inset)


class TolerantKBinsDiscretizer(Kept, KBinsDiscretizer):  # type: ignore[misc]
    """Before 1.1, a value that was close to an edge went into the bin above it."""

    def transform(self, X: Any) -> Any:
        all_edges = self.bin_edges_
        bins = validated(self, X, dtype=self.dtype or _FLOATS, copy=True)
        for values, edges in zip(bins.T, all_edges, strict=True):
            raised = values + (1e-8 + 1e-5 * np.abs(values))
            values[:] = np.searchsorted(edges[1:-1], raised, side="right")
        if self.encode == "ordinal":
            return bins
        return self._encoder.transform(bins).astype(bins.dtype)
