"""Fits every scikit-learn estimator on small data, for the sweep and for drafting the catalog."""

import inspect
import warnings

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.experimental import enable_halving_search_cv, enable_iterative_imputer  # noqa: F401
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators, get_tags

ESTIMATORS = dict(all_estimators())
METHODS = (
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "transform",
    "score_samples",
    "mahalanobis",
    "kneighbors",
    "apply",
)

_rng = np.random.default_rng(0)
LABELS = np.arange(60) % 3
X = np.abs(_rng.normal(size=(60, 5)) + LABELS[:, None]) + 0.1
TARGET = X @ np.arange(1.0, 6.0) + _rng.random(60)
TEXTS = ["the cat purrs", "a dog barks", "the engine roars loudly"] * 20

_GRID = {"C": [0.1, 1.0]}
_CLASSIFIERS = [("linear", LogisticRegression()), ("tree", DecisionTreeClassifier(random_state=0))]
_REGRESSORS = [("linear", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]
_PARAMETERS = {
    "ColumnTransformer": {"transformers": [("a", StandardScaler(), [0, 1]), ("b", "drop", [2])]},
    "FeatureUnion": {"transformer_list": [("a", StandardScaler()), ("b", "passthrough")]},
    "Pipeline": {"steps": [("scale", StandardScaler()), ("model", LogisticRegression())]},
    "GridSearchCV": {"param_grid": _GRID},
    "HalvingGridSearchCV": {"param_grid": _GRID},
    "RandomizedSearchCV": {"param_distributions": _GRID, "n_iter": 2},
    "HalvingRandomSearchCV": {"param_distributions": _GRID},
    "StackingClassifier": {"estimators": _CLASSIFIERS},
    "VotingClassifier": {"estimators": _CLASSIFIERS, "voting": "soft"},
    "StackingRegressor": {"estimators": _REGRESSORS},
    "VotingRegressor": {"estimators": _REGRESSORS},
    "SparseCoder": {"dictionary": np.eye(5)},
    "OrthogonalMatchingPursuitCV": {"max_iter": 4},
    "SelectKBest": {"k": 2},
    "TSNE": {"perplexity": 5, "max_iter": 250},
    "LocalOutlierFactor": {"novelty": True},
    "SpectralBiclustering": {"n_clusters": 2, "n_components": 3, "n_best": 2},
    "GaussianRandomProjection": {"n_components": 2},
    "SparseRandomProjection": {"n_components": 2},
    "FeatureHasher": {"n_features": 16},
    "HashingVectorizer": {"n_features": 16},
}
# The defaults take long and show nothing more.
_SMALL = {"n_estimators": 5, "max_iter": 30, "random_state": 0}


def make(name, **overrides):
    cls = ESTIMATORS[name]
    accepted = inspect.signature(cls).parameters
    parameters = {key: value for key, value in _SMALL.items() if key in accepted}
    if "estimator" in accepted and (
        accepted["estimator"].default is inspect.Parameter.empty
        or name.endswith("Chain")
        or name == "SelfTrainingClassifier"
    ):
        parameters["estimator"] = Ridge() if "Regressor" in name else LogisticRegression()
    if name == "FrozenEstimator":
        parameters["estimator"].fit(X, LABELS)
    return cls(**{**parameters, **_PARAMETERS.get(name, {}), **overrides})


def data_for(model):
    """The arguments of `fit`. The first is also what the model's methods take."""
    name, tags = type(model).__name__, get_tags(model)
    if name in ("CountVectorizer", "TfidfVectorizer", "HashingVectorizer"):
        return (TEXTS,)
    if name in ("DictVectorizer", "FeatureHasher"):
        return ([{"size": row[0], "kind": f"k{i % 3}"} for i, row in enumerate(X)],)
    if name in ("LabelEncoder", "LabelBinarizer"):
        return (LABELS,)
    if name == "MultiLabelBinarizer":
        return ([text.split() for text in TEXTS],)
    if name == "IsotonicRegression":
        return X[:, 0], TARGET
    if name == "PatchExtractor":
        return (np.resize(X, (3, 10, 10)),)
    features = X @ X.T if tags.input_tags.pairwise else X
    if tags.input_tags.categorical:
        features = features.astype(int)
    if name in ("MultiOutputClassifier", "ClassifierChain"):
        return features, np.c_[LABELS == 0, LABELS == 1].astype(int)
    if not tags.target_tags.single_output or name in ("CCA", "PLSCanonical", "PLSSVD"):
        return features, np.c_[TARGET, X[:, 0] ** 2]
    if is_classifier(model) and not tags.classifier_tags.multi_class:
        return features, LABELS % 2
    return features, TARGET if is_regressor(model) else LABELS


def fitted(name, **overrides):
    model = make(name, **overrides)
    data = data_for(model)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(*data), data


def outputs(model, rows):
    return {name: getattr(model, name)(rows) for name in METHODS if hasattr(model, name)}
