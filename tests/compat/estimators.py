"""Finds the installed release's estimators, and lists the cases for each. Runs under Python 2.7.

A case is an expression that makes a model, and the words for its data. Every estimator gets its
defaults on each kind of data; the files in cases/ add the parameters. A line there is
`EXPRESSION [@ WORDS, WORDS...]`, and `<a|b>` in it stands for both choices.
"""

import glob
import importlib
import inspect
import io
import os
import pkgutil
import re

import numpy as np
import scipy.stats
import sklearn
from sklearn.base import BaseEstimator, is_classifier, is_regressor

from datasets import TARGETS

_HERE = os.path.dirname(os.path.abspath(__file__))
_EXPERIMENTAL = ("hist_gradient_boosting", "iterative_imputer", "halving_search_cv")
_NOT_MODELS = ("tests", "externals", "setup", "conftest", "datasets", "utils", "base", "metrics")
_SUBMODULES = ("feature_extraction.text", "feature_extraction.image", "gaussian_process.kernels")
# These hold earlier classes under names that are also used elsewhere.
_SUPERSEDED = ("grid_search", "cross_validation", "learning_curve")

# The defaults take long and show nothing more.
_SMALL = {"n_estimators": 3, "random_state": 0, "n_init": 1, "n_alphas": 4, "Cs": 3}
_MOST_ITERATIONS = 25


def _import(name):
    try:
        return importlib.import_module("sklearn." + name)
    except ImportError:
        return None


def _public_names():
    """Maps each public name to its module's name and its value."""
    for feature in _EXPERIMENTAL:
        _import("experimental.enable_" + feature)
    listed = [name for _, name, _ in pkgutil.iter_modules(sklearn.__path__)]
    modules = [name for name in listed if name[0] != "_" and name not in _NOT_MODELS]
    found = {}
    for module_name in modules + list(_SUBMODULES):
        module = _import(module_name)
        for name in dir(module):
            value = getattr(module, name)
            home = str(getattr(value, "__module__", ""))
            if name[0] != "_" and (home + ".").startswith("sklearn." + module_name + "."):
                prefix = module_name + "_" if module_name in _SUPERSEDED else ""
                found[prefix + name] = (module_name.partition(".")[0], value)
    return found


def _is_estimator(name, value):
    concrete = inspect.isclass(value) and not inspect.isabstract(value) and "Base" not in name
    concrete = concrete and name != "MultiOutputEstimator"
    return concrete and issubclass(value, BaseEstimator) and hasattr(value, "fit")


def _parameters(cls):
    """Maps the constructor's parameters to their defaults."""
    init = getattr(cls.__init__, "deprecated_original", cls.__init__)
    if hasattr(inspect, "signature"):
        parameters = inspect.signature(init).parameters
    else:
        parameters = (
            _import("utils.fixes").signature(init).parameters if cls._get_param_names() else {}
        )
    return {name: parameter.default for name, parameter in parameters.items()}


def _maker(cls):
    def make(*args, **given):
        accepted = _parameters(cls)
        small = dict(_SMALL)
        if "deprecated" in str(accepted.get("n_alphas")):
            small["alphas"] = small.pop("n_alphas")
        for name in ("max_iter", "n_iter"):
            default = accepted.get(name)
            if isinstance(default, int) and default > _MOST_ITERATIONS and "TSNE" not in str(cls):
                small[name] = _MOST_ITERATIONS
        if cls.__name__.startswith("MiniBatch") and accepted.get("max_iter", 0) is None:
            small["max_iter"] = 3
        if accepted.get("n_components") in (100, 256):
            small["n_components"] = 5
        small = {name: value for name, value in small.items() if name in accepted}
        return cls(*args, **dict(small, **given))

    return make


PUBLIC = _public_names()
ESTIMATORS = {name: home for name, (home, value) in PUBLIC.items() if _is_estimator(name, value)}
_NAMESPACE = {
    name: _maker(value) if name in ESTIMATORS else value for name, (_, value) in PUBLIC.items()
}
_NAMESPACE.update(np=np, stats=scipy.stats, metrics=_import("metrics"))


def build(expression, data):
    return eval(expression, dict(_NAMESPACE, fitted=data.fit))


def _expand(line):
    choice = re.search("<([^<>]*)>", line)
    if not choice:
        return [line]
    before, after = line[: choice.start()], line[choice.end() :]
    return [each for word in choice.group(1).split("|") for each in _expand(before + word + after)]


def _read(path):
    with io.open(path, encoding="ascii") as file:
        lines = [str(line.strip()) for line in file]
    for line in lines:
        for each in _expand(line) if line and line[0] != "#" else ():
            expression, _, descriptions = each.partition("@")
            for description in descriptions.split(","):
                yield expression.strip(), description.split()


def _listed(pattern):
    cases = {}
    for path in sorted(glob.glob(os.path.join(_HERE, pattern))):
        for expression, words in _read(path):
            cases.setdefault(expression.partition("(")[0], []).append((expression, words))
    return cases


_DEFAULTS = _listed("defaults.txt")
_VARIANTS = _listed("cases/*.txt")


def _kinds(model):
    common = ["", "unfitted", "sparse", "frame float32", "nan"]
    if is_classifier(model):
        return common + ["two-strings", "strings weights", "multilabel", "outputs"]
    return common + (["reals", "weights"] if is_regressor(model) else [])


def _completed(words, model):
    """Later words choose the target over earlier ones. Regressors need one that is real."""
    targets = [word for word in words if word in TARGETS.split()]
    target = targets[-1:] or (["real"] if is_regressor(model) else [])
    return " ".join(sorted(set(words) - set(targets)) + target)


def cases(name, data):
    """Yields the expression and the data of each case that this release can construct."""
    defaults = _DEFAULTS.get(name, [(name + "()", [])])
    seen = set()
    for index, (expression, words) in enumerate(defaults + _VARIANTS.get(name, [])):
        try:
            model = build(expression, data)
        except (TypeError, NameError, AttributeError, ValueError):
            continue
        for kind in _kinds(model) if index < len(defaults) else [""]:
            case = expression, _completed(words + kind.split(), model)
            if case not in seen:
                seen.add(case)
                yield case
