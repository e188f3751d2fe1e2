"""Checks input in the way that the installed release does."""

from typing import Any

import numpy as np
from sklearn.utils import validation


def validated(estimator: Any, rows: Any, *, reset: bool = False, **options: Any) -> Any:
    """Return `rows` as an array, after comparing its columns with those that were fitted."""
    if hasattr(validation, "validate_data"):
        return validation.validate_data(estimator, rows, reset=reset, **options)
    if "ensure_all_finite" in options:
        options["force_all_finite"] = options.pop("ensure_all_finite")
    return estimator._validate_data(rows, reset=reset, **options)


def cast(rows: Any, dtype: Any) -> Any:
    """Return `rows` in another precision. A frame keeps its names, and a sparse matrix its form."""
    return rows.astype(dtype) if hasattr(rows, "astype") else np.asarray(rows, dtype=dtype)
