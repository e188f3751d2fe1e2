"""Logistic regression with the choices of `multi_class` that scikit-learn 1.8 removed."""

from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import check_cv
from sklearn.utils import column_or_1d, compute_class_weight, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from firkin.compat import Kept
from firkin.compat._pinned import Array, one_vs_rest


def _fit_each_class(model: Any, base: Any, X: Any, y: Array, weights: Any, **fixed: Any) -> Any:
    """Fits a `base` for each class against the rest, and gives `model` their coefficients."""
    check_classification_targets(y)
    classes = np.unique(y)
    class_weights = [model.class_weight] * len(classes)
    if model.class_weight and model.solver == "liblinear":
        # liblinear weighs a class only in the problem in which it is the positive one.
        own = compute_class_weight(model.class_weight, classes=classes, y=y)
        class_weights = [{False: 1.0, True: weight} for weight in own]
    elif isinstance(model.class_weight, dict) or (model.class_weight and "cv" in fixed):
        # Only "balanced" without a search was worked out anew for each class against the rest.
        by_class = compute_sample_weight(model.class_weight, y)
        weights = by_class if weights is None else by_class * weights
        class_weights = [None] * len(classes)

    resumes = getattr(model, "warm_start", False) and hasattr(model, "coef_")
    members = []
    for index, label in enumerate(classes):
        member = base(**{**model.get_params(False), **fixed, "class_weight": class_weights[index]})
        if resumes:
            member.coef_, member.intercept_ = model.coef_[[index]], model.intercept_[[index]]
        members.append(member.fit(X, y == label, sample_weight=weights))

    model.classes_ = classes
    model.coef_ = np.vstack([member.coef_ for member in members])
    model.intercept_ = np.hstack([member.intercept_ for member in members])
    model.n_iter_ = np.concatenate([member.n_iter_ for member in members])
    model.n_features_in_ = members[0].n_features_in_
    vars(model).pop("feature_names_in_", None)
    if hasattr(members[0], "feature_names_in_"):
        model.feature_names_in_ = members[0].feature_names_in_
    return members


class OvrLogisticRegression(Kept, LogisticRegression):  # type: ignore[misc]
    """`multi_class="ovr"`: a model for each class, whose probabilities are scaled to sum to one."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        y = column_or_1d(y, warn=True)
        if len(np.unique(y)) <= 2:
            return super().fit(X, y, sample_weight)
        _fit_each_class(self, LogisticRegression, X, y, sample_weight)
        return self

    def predict_proba(self, X: Any) -> Array:
        return one_vs_rest(expit(self.decision_function(X)))


class OvrLogisticRegressionCV(Kept, LogisticRegressionCV):  # type: ignore[misc]
    """`multi_class="ovr"`: a model and a strength for each class."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        y = column_or_1d(y, warn=True)
        if len(np.unique(y)) <= 2:
            return super().fit(X, y, sample_weight)
        fixed: dict[str, Any] = {"cv": list(check_cv(self.cv, y, classifier=True).split(X, y))}
        if "use_legacy_attributes" in self.get_params(False):
            fixed["use_legacy_attributes"] = True
        members = _fit_each_class(self, LogisticRegressionCV, X, y, sample_weight, **fixed)
        # From 1.10 the strengths are alphas, and C_ and Cs_ are properties.
        for name in vars(members[0]).keys() & {"Cs_", "_Cs_", "alphas_", "l1_ratios_", "solver_"}:
            setattr(self, name, getattr(members[0], name))
        for name in vars(members[0]).keys() & {"C_", "_C_", "alpha_", "l1_ratio_"}:
            setattr(self, name, np.hstack([getattr(member, name) for member in members]))
        labelled = list(zip(self.classes_, members, strict=True))
        self.scores_ = {label: member.scores_[True] for label, member in labelled}
        self.coefs_paths_ = {label: member.coefs_paths_[True] for label, member in labelled}
        return self

    def predict_proba(self, X: Any) -> Array:
        return one_vs_rest(expit(self.decision_function(X)))


def _softmax(scores: Array) -> Array:
    result: Array = softmax(np.c_[-scores, scores] if scores.ndim == 1 else scores, axis=1)
    return result


def _halve_if_binary(model: Any) -> Any:
    """A softmax over a score and its opposite doubles it, while a binary fit gives the log-odds."""
    if len(model.classes_) == 2:
        model.coef_, model.intercept_ = model.coef_ / 2, model.intercept_ / 2
    return model


class SoftmaxLogisticRegression(Kept, LogisticRegression):  # type: ignore[misc]
    """`multi_class="multinomial"` with two classes, where a score is half the log-odds."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        return _halve_if_binary(super().fit(X, y, sample_weight))

    def predict_proba(self, X: Any) -> Array:
        return _softmax(self.decision_function(X))


class SoftmaxLogisticRegressionCV(Kept, LogisticRegressionCV):  # type: ignore[misc]
    """`multi_class="multinomial"` with two classes, where a score is half the log-odds."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        # The search scores copies of the plain class, so only the final model is halved.
        return _halve_if_binary(super().fit(X, y, sample_weight))

    def predict_proba(self, X: Any) -> Array:
        return _softmax(self.decision_function(X))
