"""Parameters that bring other objects into a model, such as splitters, scorers and kernels."""

import functools
import inspect

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from scipy import stats
from sklearn import metrics, model_selection
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.covariance import OAS
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFE, SelectKBest, chi2, f_classif, mutual_info_classif
from sklearn.gaussian_process import kernels
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import BallTree, KDTree
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sklearn_samples import LABELS, TARGET, TEXTS, X, fitted, make, outputs
from support import assert_same, round_trip

pytestmark = pytest.mark.filterwarnings("ignore")

KERNELS = [
    kernels.RBF([1.0] * 5) * kernels.ConstantKernel() + kernels.WhiteKernel(),
    kernels.Matern(nu=2.5) ** 2,
    kernels.RationalQuadratic() + kernels.DotProduct(),
    kernels.ExpSineSquared(periodicity=1e3) + kernels.WhiteKernel(),
    kernels.PairwiseKernel(metric="laplacian"),
]
OPTIONS = [
    *(
        ("GaussianProcessRegressor", {"kernel": each, "optimizer": None, "alpha": 1})
        for each in KERNELS
    ),
    *(
        ("GradientBoostingRegressor", {"loss": loss})
        for loss in ("absolute_error", "huber", "quantile")
    ),
    *(
        ("GradientBoostingRegressor", {"init": init})
        for init in ("zero", LinearRegression(), RandomForestRegressor(2))
    ),
    *(
        ("GradientBoostingClassifier", {"init": init})
        for init in ("zero", LogisticRegression(), DecisionTreeClassifier())
    ),
    ("GradientBoostingClassifier", {"n_iter_no_change": 1, "subsample": 0.5}),
    *(
        ("HistGradientBoostingRegressor", {"loss": loss, "quantile": 0.3})
        for loss in ("gamma", "poisson", "quantile")
    ),
    (
        "HistGradientBoostingClassifier",
        {"early_stopping": True, "scoring": "accuracy", "max_bins": 8},
    ),
    *(
        ("SGDClassifier", {"loss": loss, "average": True})
        for loss in (
            "log_loss",
            "modified_huber",
            "squared_hinge",
            "huber",
            "epsilon_insensitive",
            "squared_epsilon_insensitive",
        )
    ),
    *(
        ("SVC", {"kernel": kernel, "probability": True})
        for kernel in (
            "linear",
            "poly",
            "precomputed",
            np.str_("rbf"),
            metrics.pairwise.chi2_kernel,
            kernels.RBF(),
        )
    ),
    ("SVR", {"epsilon": 1e3}),
    *(
        ("KNeighborsClassifier", {"algorithm": "ball_tree", "metric": metric, "leaf_size": 3})
        for metric in ("chebyshev", "canberra", "jaccard")
    ),
    (
        "KNeighborsClassifier",
        {"metric": "seuclidean", "metric_params": {"V": np.ones(5)}, "algorithm": "ball_tree"},
    ),
    (
        "KNeighborsClassifier",
        {"metric": "mahalanobis", "metric_params": {"VI": np.eye(5)}, "algorithm": "ball_tree"},
    ),
    ("KNeighborsClassifier", {"p": 3, "metric_params": {"w": np.ones(5)}, "weights": "distance"}),
    ("KNeighborsRegressor", {"metric": metrics.DistanceMetric.get_metric("manhattan")}),
    ("KNeighborsClassifier", {"metric": "precomputed"}),
    *(
        ("CalibratedClassifierCV", {"method": method, "ensemble": False})
        for method in ("isotonic", "temperature")
    ),
    *(("MLPClassifier", {"solver": solver, "early_stopping": True}) for solver in ("sgd", "lbfgs")),
    (
        "RandomForestClassifier",
        {
            "oob_score": metrics.balanced_accuracy_score,
            "class_weight": "balanced",
            "ccp_alpha": 0.01,
            "max_leaf_nodes": 5,
        },
    ),
    (
        "BaggingClassifier",
        {"estimator": SVC(), "max_features": 0.5, "random_state": np.random.RandomState(1)},
    ),
    ("IsolationForest", {"max_features": 0.5}),
    ("LinearDiscriminantAnalysis", {"solver": "eigen", "covariance_estimator": OAS()}),
    ("Birch", {"n_clusters": make("KMeans", n_clusters=2), "branching_factor": 3}),
    ("BisectingKMeans", {"algorithm": "elkan"}),
    ("KBinsDiscretizer", {"strategy": "kmeans"}),
    ("IterativeImputer", {"sample_posterior": True, "add_indicator": True, "max_iter": 2}),
    ("SimpleImputer", {"strategy": np.max}),
    ("FeatureAgglomeration", {"pooling_func": np.median}),
    ("TransformedTargetRegressor", {"func": np.log, "inverse_func": np.exp}),
    ("FunctionTransformer", {"func": functools.partial(np.clip, a_min=0, a_max=1)}),
    ("FunctionTransformer", {"func": np.asarray, "kw_args": {"dtype": np.float32}}),
    ("SelectKBest", {"score_func": mutual_info_classif}),
    (
        "SelectFromModel",
        {"estimator": make_pipeline(Ridge()), "importance_getter": "named_steps.ridge.coef_"},
    ),
    ("TfidfVectorizer", {"stop_words": ["the"], "tokenizer": str.split, "dtype": np.float32}),
    ("CountVectorizer", {"vocabulary": ["cat", "dog"], "stop_words": "english"}),
    ("ClassifierChain", {"chain_method": ["predict_proba", "predict"], "cv": 2}),
    ("StackingClassifier", {"estimators": [("a", SVC()), ("b", "drop")], "passthrough": True}),
    (
        "LogisticRegressionCV",
        {"cv": model_selection.ShuffleSplit(2), "scoring": "f1_macro", "Cs": 2},
    ),
    ("GridSearchCV", {"scoring": ["accuracy", "f1_macro"], "refit": "accuracy"}),
    (
        "GridSearchCV",
        {
            "cv": [(np.arange(30), np.arange(30, 60))],
            "scoring": {"f": metrics.make_scorer(metrics.fbeta_score, beta=2, average="macro")},
            "refit": "f",
        },
    ),
    ("RandomizedSearchCV", {"param_distributions": {"C": stats.loguniform(0.1, 10)}}),
]


def without_addresses(model):
    vars(model).pop("_stop_words_id", None)
    return model


@pytest.mark.parametrize(("name", "parameters"), OPTIONS, ids=[name for name, _ in OPTIONS])
def test_option(name, parameters):
    model, data = fitted(name, **parameters)
    loaded = round_trip(model)
    assert_same(outputs(loaded, data[0]), outputs(model, data[0]))
    if name != "RandomizedSearchCV":
        assert_same(without_addresses(loaded), without_addresses(model))


SPLITTERS = [
    name
    for name in model_selection.__all__
    if hasattr(getattr(model_selection, name), "split") and not name.startswith("Base")
]


@pytest.mark.parametrize("name", SPLITTERS)
def test_splitter(name):
    cls = getattr(model_selection, name)
    given = {"p": 1, "n_groups": 2, "test_fold": LABELS, "random_state": 0, "shuffle": True}
    splitter = cls(**{key: given[key] for key in inspect.signature(cls).parameters if key in given})
    folds = [
        list(each.split(X, LABELS, np.arange(60) % 6)) for each in (round_trip(splitter), splitter)
    ]
    assert_same(*folds)


def test_every_named_scorer():
    scorers = {name: metrics.get_scorer(name) for name in metrics.get_scorer_names()}
    assert_same(round_trip(scorers), scorers)


def test_kernels_on_their_own():
    for kernel in [*KERNELS, kernels.CompoundKernel(KERNELS[1:3])]:
        assert_same(round_trip(kernel)(X), kernel(X))


@pytest.mark.parametrize("cls", [KDTree, BallTree])
def test_neighbors_tree_on_its_own(cls):
    tree = cls(X, leaf_size=4, sample_weight=TARGET)
    loaded = round_trip(tree)
    assert_same(loaded.query(X, k=3), tree.query(X, k=3))
    assert_same(loaded.kernel_density(X, h=1), tree.kernel_density(X, h=1))


@pytest.mark.parametrize("drop", [None, "first", "if_binary"])
@pytest.mark.parametrize("min_frequency", [None, 3])
def test_frame_pipeline_with_categories_and_missing_values(drop, min_frequency):
    frame = pd.DataFrame(
        {
            "size": np.where(LABELS == 0, np.nan, X[:, 0]),
            "kind": ["a", "b", None, "c"] * 14 + list("wxyz"),
            "flag": pd.Categorical(["yes", "no"] * 30),
        }
    )
    encoder = OneHotEncoder(drop=drop, min_frequency=min_frequency, sparse_output=False)
    columns = ColumnTransformer(
        [
            ("numbers", SimpleImputer(), make_column_selector(dtype_include=np.number)),
            ("text", encoder, slice(1, 3)),
        ]
    )
    model = make_pipeline(columns.set_output(transform="pandas"), LogisticRegression()).fit(
        frame, LABELS
    )
    assert_same(outputs(round_trip(model), frame), outputs(model, frame))


def test_histogram_boosting_with_categories():
    frame = pd.DataFrame({"size": X[:, 0], "kind": pd.Categorical(LABELS)})
    model = make("HistGradientBoostingRegressor", min_samples_leaf=2).fit(frame, TARGET)
    assert any(tree.nodes["is_categorical"].any() for (tree,) in model._predictors)
    assert_same(round_trip(model).predict(frame), model.predict(frame))


def test_search_over_whole_steps():
    pipeline = Pipeline([("scale", None), ("pick", SelectKBest(k=2)), ("model", SVC())])
    grid = [
        {"scale": [MinMaxScaler(), "passthrough"], "pick__score_func": [chi2, f_classif]},
        {
            "model": [RandomForestClassifier(2)],
            "model__max_depth": np.arange(1, 3),
            "memory": [None],
        },
    ]
    search = model_selection.GridSearchCV(pipeline, grid, cv=2).fit(X, LABELS)
    assert_same(round_trip(search).predict(X), search.predict(X))


def test_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        inner = LogisticRegression().set_fit_request(sample_weight=True)
        scorer = metrics.get_scorer("accuracy").set_score_request(sample_weight=False)
        search = model_selection.GridSearchCV(inner, {"C": [1]}, scoring=scorer, cv=2)
        loaded = round_trip(search.fit(X, LABELS, sample_weight=TARGET))
        assert_same(
            loaded.fit(X, LABELS, sample_weight=TARGET).predict_proba(X), search.predict_proba(X)
        )


def test_models_that_users_have_touched():
    model = LogisticRegression().fit(X, LABELS).sparsify()
    model.notes = {
        "owner": "risk",
        "trained": pd.Timestamp("2024-01-01"),
        "columns": pd.Index(["a"]),
    }
    forest = make("RandomForestClassifier").fit(X, np.c_[LABELS, LABELS % 2])
    forest.estimators_ += forest.estimators_[:2]
    pruned = DecisionTreeClassifier().fit(X, LABELS)
    pruned.tree_.children_left[pruned.tree_.children_right[0]] = -1
    pruned.tree_.children_right[pruned.tree_.children_right[0]] = -1
    sparse = SVC(probability=True).fit(sp.csr_array(X), LABELS)
    selector = RFE(
        make_pipeline(StandardScaler(), Ridge()), importance_getter="named_steps.ridge.coef_"
    )
    for each in (model, forest, pruned, sparse, selector.fit(X, TARGET)):
        assert_same(outputs(round_trip(each), X), outputs(each, X))


def test_text_pipeline():
    model = make_pipeline(
        make("TfidfVectorizer"), FunctionTransformer(np.sqrt), LogisticRegression()
    )
    model.fit(TEXTS, LABELS)
    assert_same(round_trip(model).predict_proba(TEXTS), model.predict_proba(TEXTS))
