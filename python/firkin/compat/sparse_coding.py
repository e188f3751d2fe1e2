"""Sparse codes by coordinate descent, as releases before 1.8 found them."""

from typing import Any

import numpy as np
from sklearn.decomposition import DictionaryLearning, MiniBatchDictionaryLearning, SparseCoder

from firkin.compat._naming import NamedAsBase
from firkin.compat._rows import validated

_TOLERANCE = 1e-4


class _Coarse(NamedAsBase):
    """Before 1.8, `transform_algorithm="lasso_cd"` stopped well short of the exact codes."""

    def _transform(self: Any, X: Any, dictionary: Any) -> Any:
        if self.transform_algorithm != "lasso_cd":
            return super()._transform(X, dictionary)  # type: ignore[misc]
        alpha = getattr(self, "alpha", 1) if self.transform_alpha is None else self.transform_alpha
        rows = validated(self, X, dtype=np.float64)
        atoms = np.asarray(dictionary, dtype=np.float64)
        codes = _descend(rows, atoms, alpha, self.transform_max_iter, self.positive_code)
        return np.hstack([codes.clip(min=0), (-codes).clip(min=0)]) if self.split_sign else codes


class CoarseDictionaryLearning(_Coarse, DictionaryLearning):
    __doc__ = _Coarse.__doc__


class CoarseMiniBatchDictionaryLearning(_Coarse, MiniBatchDictionaryLearning):
    __doc__ = _Coarse.__doc__


class CoarseSparseCoder(_Coarse, SparseCoder):
    __doc__ = _Coarse.__doc__


def _descend(rows: Any, atoms: Any, alpha: float, sweeps: int, positive: bool) -> Any:
    """Solve the lasso for all rows at once.

    Today's `Lasso` takes other steps at the same tolerance, and so stops at another point.
    """
    gram = atoms @ atoms.T
    all_targets, energies = rows @ atoms.T, (rows**2).sum(axis=1)
    all_codes = np.zeros_like(all_targets)
    running = np.arange(len(rows))
    for _ in range(sweeps):
        if not len(running):
            break
        codes, targets = all_codes[running], all_targets[running]
        for atom in np.flatnonzero(gram.diagonal()):
            codes[:, atom] = 0
            pull = targets[:, atom] - codes @ gram[atom]
            shrunk = pull - pull.clip(-np.inf if positive else -alpha, alpha)
            codes[:, atom] = shrunk / gram[atom, atom]
        change, size = np.abs(codes - all_codes[running]).max(axis=1), np.abs(codes).max(axis=1)
        gaps = _duality_gaps(codes, targets, energies[running], gram, alpha, positive)
        settled = (size == 0) | ((change < _TOLERANCE * size) & (gaps < _TOLERANCE * energies[running]))
        all_codes[running] = codes
        running = running[~settled]
    return all_codes


def _duality_gaps(
    codes: Any, targets: Any, energies: Any, gram: Any, alpha: float, positive: bool
) -> Any:
    reached = codes @ gram
    slopes = targets - reached
    steepest = (slopes if positive else np.abs(slopes)).max(axis=1)
    scale = np.divide(alpha, steepest, out=np.ones_like(steepest), where=steepest > alpha)
    explained = (codes * targets).sum(axis=1)
    residual = energies + (codes * reached).sum(axis=1) - 2 * explained
    penalty = alpha * np.abs(codes).sum(axis=1)
    return residual * (1 + scale**2) / 2 + penalty - scale * (energies - explained)
