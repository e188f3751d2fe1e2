"""Which objects are called with rows, and how. Only private copies ever are."""

import contextlib
import functools
import os
import sys
import threading
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from firkin._frameworks import Framework, frameworks_of

_USUAL = ("predict", "predict_proba", "decision_function", "score_samples", "transform")
_OTHERWISE = ("kneighbors", "mahalanobis", "__call__")


class Copy(NamedTuple):
    """A model that was built only to be called."""

    model: Any
    is_foreign: bool
    """Whether its class, or the function that it is, loads only with trust."""
    boosters: list[Any]
    """The objects inside it that are XGBoost's or LightGBM's."""


def is_a(value: object, package: str, *names: str) -> bool:
    """Goes by name, so that it imports nothing."""
    return any(
        base.__name__ in names and base.__module__.partition(".")[0] == package
        for base in type(value).__mro__
    )


def is_of_a_framework(model: object) -> bool:
    return _framework_of(model) is not None


def _framework_of(model: object) -> tuple[Framework, tuple[str, ...]] | None:
    """The one that calls this model, and the methods that it allows."""
    for framework in frameworks_of(type(model)):  # type: ignore[arg-type]
        if (methods := framework.methods(model)) is not None:
            return framework, methods
    return None


def allowed_methods(copy: Copy) -> tuple[str, ...]:
    """A file can make firkin call no method but these."""
    if found := _framework_of(copy.model):
        return found[1]
    return (*_USUAL, *_OTHERWISE) if _may_call(copy) else ()


def _may_call(copy: Copy) -> bool:
    """Other listed types have methods of the same names, and `DataFrame.transform` runs any."""
    model = copy.model
    return (
        is_a(model, "sklearn", "BaseEstimator")
        or is_a(model, "xgboost", "Booster", "XGBModel")
        or is_a(model, "lightgbm", "Booster", "LGBMModel")
        or (copy.is_foreign and not isinstance(model, type | types.ModuleType))
    )


def methods_of(copy: Copy) -> list[str]:
    if found := _framework_of(copy.model):
        return list(found[1])
    if not _may_call(copy):
        return []
    usual = [name for name in _USUAL if hasattr(copy.model, name)]
    return usual or [name for name in _OTHERWISE if hasattr(copy.model, name)]


def call(model: Any, method: str, rows: Any) -> Any:
    if found := _framework_of(model):
        with found[0].steady():
            return found[0].call(model, method, rows)
    if is_a(model, "xgboost", "Booster"):
        matrix = sys.modules["xgboost"].DMatrix(_no_path(rows), enable_categorical=True, nthread=1)
        return model.predict(matrix, validate_features=hasattr(rows, "columns"))
    if is_a(model, "lightgbm", "Booster"):
        return model.predict(rows, num_threads=1)
    output = getattr(model, method)(rows)
    # Which of several equally near points is named is an accident of the search.
    return output[0] if method == "kneighbors" and isinstance(output, tuple) else output


def tolerance_of(model: object) -> float:
    found = _framework_of(model)
    return found[0].tolerance(model) if found else 0.0


def describe(error: BaseException) -> str:
    """Printable, although the message may quote a file."""
    return f"{type(error).__name__}: {ascii(str(error)[:300])[1:-1].rstrip('.')}"


def _no_path(rows: Any) -> Any:
    if isinstance(rows, str | bytes | os.PathLike):
        raise TypeError("a booster would take these rows for the name of a file")
    return rows


def tamed(copy: Copy) -> Copy:
    """Keeps the boosters in `copy` to one thread, and from files, whatever comes before them."""

    def guarded(method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda X, *args, **options: method(_no_path(X), *args, **options)

    for booster in copy.boosters:
        if is_a(booster, "xgboost", "Booster"):
            booster.set_param("nthread", 1)
        for name in _USUAL:
            if hasattr(booster, name):
                vars(booster)[name] = guarded(getattr(booster, name))
    return copy


_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


@functools.lru_cache(maxsize=1)
def _thread_pools(loaded: tuple[bool, ...]) -> Any:
    """Finding the pools takes milliseconds, so it is done again only when there may be more."""
    try:
        import threadpoolctl
    except ImportError:
        return None
    return threadpoolctl.ThreadpoolController()


@contextlib.contextmanager
def silent() -> Iterator[None]:
    # Warning filters, like limits on threads, belong to the whole process.
    with _lock, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@contextlib.contextmanager
def steady() -> Iterator[None]:
    """One thread, no warnings and default settings, so that outputs depend on the model alone."""
    with silent(), np.errstate(all="ignore"), contextlib.ExitStack() as stack:
        libraries = ("sklearn", "scipy.linalg", "xgboost", "lightgbm", "torch")
        if pools := _thread_pools(tuple(name in sys.modules for name in libraries)):
            stack.enter_context(pools.limit(limits=1))
        if sklearn := sys.modules.get("sklearn"):
            defaults = {"assume_finite": False, "transform_output": "default"}
            known = {name: defaults[name] for name in defaults.keys() & sklearn.get_config()}
            stack.enter_context(sklearn.config_context(**known))
        if joblib := sys.modules.get("joblib"):
            stack.enter_context(joblib.parallel_backend("sequential", n_jobs=1))
        yield
