"""An estimator's values are its fitted attributes."""

import ast
import copy
import inspect
import re
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from firkin._frameworks import Array, Framework, Learned
from firkin._proof import calling, synthetic
from firkin._values.contents import attribute_step
from firkin._values.possible import require_possible

# Caches, and records of how a fit went, whose shapes vary. No answer depends on them.
_NOT_VALUES = frozenset(
    (
        *("loss_curve_", "validation_scores_", "lower_bounds_", "costs_", "loglike_"),
        "cv_results_",
        *("_stop_words_id", "_sklearn_output_config", "_metadata_request"),
    )
)
# A helper function sets these for every estimator.
_ABOUT_THE_INPUT = ("n_features_in_", "feature_names_in_")
_ATTRIBUTE = re.compile(r"\.(\w+)(?:\[(.+)\])?")
_FIT_FIRST = "it is not fitted, and {}. Fit it on any data of the same shape first"


class Sklearn(Framework):
    def parts(self, obj: Any) -> Iterator[tuple[str, object]] | None:
        if not calling.is_a(obj, "sklearn", "BaseEstimator"):
            return None
        if calling.is_a(obj, "sklearn", "FrozenEstimator"):
            # It passes attributes through, so a frozen model has the paths of its source.
            return iter([("", obj.estimator)])
        settings = _parameters(obj)
        return (
            (attribute_step(name), value if name in settings else Learned(value))
            for name, value in vars(obj).items()
            if name not in _NOT_VALUES
            and not (name in settings and isinstance(value, np.ndarray | np.random.RandomState))
        )

    def adopt(self, obj: Any, values: Mapping[str, Array]) -> Callable[[], None] | None:
        if not calling.is_a(obj, "sklearn", "BaseEstimator") or _is_fitted(obj):
            return None
        # What lies under a parameter, such as a pipeline's steps, is another estimator's to make.
        if any(re.split(r"\W", path)[1] in _parameters(obj) for path in values):
            return None
        attributes = _attributes(obj, values)
        trial = copy.copy(obj)
        vars(trial).update(copy.deepcopy(attributes))
        _require_working(trial)
        return lambda: vars(obj).update(attributes)

    def sealed(self, obj: Any) -> object:
        if not calling.is_a(obj, "sklearn", "BaseEstimator") or not hasattr(obj, "fit"):
            return None
        if calling.is_a(obj, "sklearn", "FrozenEstimator"):
            return obj
        try:
            from sklearn.frozen import FrozenEstimator
        except ImportError:
            return None
        return FrozenEstimator(obj)


def _parameters(estimator: Any) -> set[str]:
    return set(inspect.signature(type(estimator).__init__).parameters)


def _is_fitted(estimator: Any) -> bool:
    learned = vars(estimator).keys() - _parameters(estimator)
    return any(name.endswith("_") and not name.startswith("__") for name in learned)


def _attributes(estimator: Any, values: Mapping[str, Array]) -> dict[str, Any]:
    """With no fit to compare with, only arrays, scalars, and lists and dicts of them are made."""
    known = {*_names_in_methods(type(estimator)), *_ABOUT_THE_INPUT} - _parameters(estimator)
    attributes: dict[str, Any] = {}
    keyed: dict[str, dict[object, Any]] = {}
    for path, array in values.items():
        match = _ATTRIBUTE.fullmatch(path)
        try:
            name, key = match[1], match[2] and ast.literal_eval(match[2])  # type: ignore[index]
        except (TypeError, ValueError, SyntaxError):
            raise ValueError(_FIT_FIRST.format(f"only a fit can make what holds {path}")) from None
        if name not in known or inspect.isroutine(getattr(type(estimator), name, None)):
            raise ValueError(f"{type(estimator).__name__} has no fitted attribute {name!r}")
        is_python = array.dtype.kind in "bUO" or array.dtype in (int, float)
        value = array if array.ndim else array.item() if is_python else array[()]
        if key is None:
            attributes[name] = value
        else:
            keyed.setdefault(name, {})[key] = value
    for name, items in keyed.items():
        if items.keys() == set(range(len(items))):
            attributes[name] = [items[index] for index in range(len(items))]
        elif all(isinstance(key, str) for key in items):
            attributes[name] = items
        else:
            raise ValueError(_FIT_FIRST.format(f"the values do not show what {name} is"))
    return attributes


def _names_in_methods(cls: type) -> Iterator[str]:
    for base in cls.__mro__:
        for member in vars(base).values():
            function = inspect.unwrap(member) if isinstance(member, types.FunctionType) else None
            yield from getattr(getattr(function, "__code__", None), "co_names", ())


def _require_working(estimator: Any) -> None:
    """A value that is missing or has the wrong shape shows when the estimator is used."""
    require_possible(estimator)
    methods = calling.methods_of(calling.Copy(estimator, False, []))
    why = "no rows can be made up to check the values with"
    with calling.steady():
        for rows in synthetic.candidates(estimator) if methods else ():
            try:
                for method in methods:
                    calling.call(estimator, method, rows.fresh())
                return
            except Exception as error:
                why = f"with these values alone it raises {calling.describe(error)}"
    raise ValueError(_FIT_FIRST.format(why))


FRAMEWORK = Sklearn()
