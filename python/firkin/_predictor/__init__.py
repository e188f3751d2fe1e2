"""Predictions in native code, with no import of the library that trained the model."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from firkin import _core, _files, _options

if TYPE_CHECKING:
    from firkin._predictor.calls import Array

_METHODS = ("predict", "predict_proba", "decision_function", "score_samples", "transform")
_FITTED = ("classes_", "n_features_in_", "feature_names_in_")


class Predictor:
    """A saved scikit-learn, XGBoost or LightGBM model that answers natively.

    It has those of the five methods and three attributes below that its model has. Each method
    takes an array, a sparse matrix, a data frame, a dict of columns, a list of rows, or a list of
    texts. It never changes, and releases the GIL, so threads may share one.
    """

    __module__ = "firkin"

    predict: Callable[[Any], Any]
    predict_proba: Callable[[Any], Any]
    decision_function: Callable[[Any], Any]
    score_samples: Callable[[Any], Any]
    transform: Callable[[Any], Any]
    classes_: "Array | list[Array]"
    n_features_in_: int
    feature_names_in_: "Array"

    def __init__(
        self,
        file: _files.Readable,
        *,
        only: str | None = None,
        verify: bool = True,
        threads: int | None = None,
        limits: _core.Limits | None = None,
        storage_options: _files.StorageOptions = None,
    ) -> None:
        """Read a firkin, pickle or joblib file. Nothing in it is run, so it takes no trust.

        Args:
            file: a path, a URL, a binary file object, or the bytes of a file.
            only: the path to the model, if the file holds it in a dict or a list.
            verify: replay the file's stored rows, and raise unless the answers agree.
            threads: the most for one call. By default, FIRKIN_THREADS or else all the cores.

        Raises:
            UnsupportedError: a step has no native form. The message gives its path.
        """
        from firkin._predictor import calls

        _options.check_reading(verify, only)
        if threads is not None and (type(threads) is not int or not 1 <= threads <= 1024):
            raise ValueError(f"threads must be None or a number from 1 to 1024, not {threads!r}")
        with _files.naming(file, "read"):
            opened = _files.open_file(file, limits, storage_options)
            native = _core.Predictor.open(opened, only or "", verify is not False)
        vars(self).update(calls.fitted_attributes(native))
        for which, name in enumerate(_METHODS):
            if native.has(which):
                vars(self)[name] = calls.method(native, which, name, threads or 0)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            if name not in (*_METHODS, *_FITTED):
                raise AttributeError(f"'Predictor' object has no attribute {name!r}")
            raise AttributeError(f"this model has no {name}; it has {self._methods()}")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Predictor cannot be changed")

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Predictor cannot be saved or sent; open its file in each process")

    def __repr__(self) -> str:
        return f"<firkin.Predictor with {self._methods()}>"

    def _methods(self) -> str:
        return ", ".join(name for name in _METHODS if name in vars(self))
