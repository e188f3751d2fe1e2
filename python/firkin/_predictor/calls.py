"""Gives the core's results the shapes and types that scikit-learn's have."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from firkin import _core
from firkin._predictor.rows import Reader

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def fitted_attributes(native: _core.Predictor) -> dict[str, object]:
    found: dict[str, object] = {}
    if classes := [_labels(each) for each in native.classes]:
        found["classes_"] = classes[0] if len(classes) == 1 else classes
    if native.features is not None and not native.takes_documents:
        found["n_features_in_"] = native.features
    if native.feature_names:
        found["feature_names_in_"] = _labels(native.feature_names, object)
    return found


def method(native: _core.Predictor, which: int, name: str, threads: int) -> Callable[[Any], Any]:
    run, read, finish = native.run, Reader(native), _finisher(native, name)

    def call(X: Any) -> Any:
        """One row of results for each row of `X`. Raises InputError for rows that do not fit."""
        if type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOATS:
            return finish(run(which, threads, X))
        return finish(run(which, threads, *read(X)))

    call.__name__, call.__qualname__ = name, f"Predictor.{name}"
    return call


def _labels(labels: list[Any], dtype: type | None = None) -> Array:
    # numpy would turn mixed labels into text, and drop a zero at the end of one.
    plain = np.array(labels, dtype) if len(set(map(type, labels))) == 1 else None
    made = plain if plain is not None and plain.tolist() == labels else np.array(labels, object)
    made.flags.writeable = False
    return made


def _finisher(native: _core.Predictor, name: str) -> Callable[[Any], Any]:
    classes = [_labels(each) for each in native.classes]
    if name == "predict" and len(classes) == 1:
        return classes[0].take
    if name == "predict" and classes:
        return lambda made: np.column_stack([it[made[:, i]] for i, it in enumerate(classes)])
    if name == "predict_proba" and len(classes) > 1:
        ends = np.cumsum([len(each) for each in classes])[:-1]
        return lambda made: [each.copy() for each in np.split(made, ends, axis=1)]
    return _matrix


def _matrix(made: Any) -> Any:
    if type(made) is not tuple:
        return made
    try:
        from scipy.sparse import csr_matrix
    except ImportError as error:
        raise ImportError(
            "this model's result is sparse, which needs: pip install scipy"
        ) from error
    return csr_matrix(made[0], shape=made[1])
