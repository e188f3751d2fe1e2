"""Ordinary models with one field changed: each is refused before scikit-learn sees it."""

import collections
import copyreg
import functools
import io
import types

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from joblib import Memory
from sklearn.callback import ScoringMonitor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, RepeatedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import firkin
from sklearn_samples import ESTIMATORS, LABELS, TARGET, TEXTS, X, fitted, make
from support import Reduces, needs_of, quiet

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_impossible(model, message):
    data = firkin.dumps({"m": model})
    everything = firkin.inspect(io.BytesIO(data)).names
    with quiet(), pytest.raises(firkin.CorruptFileError, match=rf"model\['m'\].*{message}"):
        firkin.loads(data, trust=everything)


def tree_with(change):
    model, _ = fitted("DecisionTreeClassifier")
    cls, args, state = model.tree_.__reduce__()
    state = {**state, "nodes": state["nodes"].copy()}
    change(state, state["nodes"])
    model.tree_ = Reduces(cls, args, state)
    return model


def put(records, field, index, value):
    records[field][index] = value


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s, n: put(n, "left_child", 0, len(n)), "has child"),
        (lambda s, n: put(n, "right_child", 0, -1), "has child"),
        (lambda s, n: put(n, "left_child", 0, 0), "has child"),
        (lambda s, n: put(n, "right_child", 0, 1), "two parents"),
        (lambda s, n: put(n, "right_child", -1, 0), "is a leaf"),
        (lambda s, n: put(n, "feature", 0, 5), "feature 5"),
        (lambda s, n: put(n, "feature", 0, -1), "feature -1"),
        (lambda s, n: s.update(max_depth=s["max_depth"] - 1), "depth"),
        (lambda s, n: s.update(node_count=len(n) + 1), "shape"),
        (lambda s, n: s.update(values=s["values"][:, :, :2]), "shape"),
        (lambda s, n: s.update(node_count=0, nodes=n[:0], values=s["values"][:0]), "no nodes"),
    ],
)
def test_an_impossible_tree(change, message):
    assert_impossible(tree_with(change), message)


def shorten(owner, name):
    setattr(owner, name, getattr(owner, name)[..., :-1])


IMPOSSIBLE = [
    ("DecisionTreeRegressor", lambda m: setattr(m, "n_features_in_", 4), "4 features"),
    ("RandomForestClassifier", lambda m: setattr(m, "n_features_in_", 4), "given 4"),
    ("BaggingClassifier", lambda m: m.estimators_features_[0].fill(5), "is 5"),
    ("GradientBoostingClassifier", lambda m: shorten(m, "estimators_"), "each stage"),
    ("GradientBoostingClassifier", lambda m: m.init_.fit(X, LABELS % 2), "2 columns"),
    (
        "GradientBoostingRegressor",
        lambda m: m.estimators_[1, 0].fit(np.c_[X, X], TARGET),
        "10 features",
    ),
    (
        "HistGradientBoostingRegressor",
        lambda m: put(m._predictors[0][0].nodes, "left", 0, 99),
        "has child",
    ),
    (
        "HistGradientBoostingRegressor",
        lambda m: put(m._predictors[0][0].nodes, "feature_idx", 0, 5),
        "feature 5",
    ),
    (
        "HistGradientBoostingRegressor",
        lambda m: put(m._predictors[0][0].nodes, "is_categorical", 0, 1),
        "category set",
    ),
    ("HistGradientBoostingRegressor", lambda m: shorten(m._bin_mapper, "is_categorical_"), "shape"),
    ("HistGradientBoostingClassifier", lambda m: m._predictors[1].pop(), "2 trees"),
    *(
        ("SVC", functools.partial(shorten, name=name), "")
        for name in ("_dual_coef_", "_intercept_", "support_", "support_vectors_", "_n_support")
    ),
    ("SVC", lambda m: setattr(m, "_n_support", m._n_support + 1), "support vectors in all"),
    ("SVC", lambda m: setattr(m, "_probA", np.ones(2)), "_probA"),
    ("SVC", lambda m: shorten(m.fit(sp.csr_array(X), LABELS)._dual_coef_, "data"), ""),
    ("SVR", lambda m: m.support_.fill(60), "is 60"),
    ("KNeighborsClassifier", lambda m: m._y.fill(3), "is 3"),
    ("KNeighborsTransformer", lambda m: setattr(m, "n_samples_fit_", 59), "60 points"),
    ("KMeans", lambda m: shorten(m, "cluster_centers_"), "shape"),
    ("MiniBatchKMeans", lambda m: shorten(m, "_counts"), "shape"),
    ("BisectingKMeans", lambda m: shorten(m._bisecting_tree.left, "center"), "shape"),
    ("HDBSCAN", lambda m: put(m._single_linkage_tree_, "left_node", 0, 119), "cluster 119"),
    ("CountVectorizer", lambda m: m.vocabulary_.update(cat=len(m.vocabulary_)), "has column"),
    ("DictVectorizer", lambda m: m.vocabulary_.update(size=-1), "has column"),
    ("OneHotEncoder", lambda m: m._n_features_outs.__setitem__(0, 1), "room for 1"),
]


@pytest.mark.parametrize(
    ("name", "change", "message"), IMPOSSIBLE, ids=[case[0] for case in IMPOSSIBLE]
)
def test_an_impossible_estimator(name, change, message):
    model, _ = fitted(name)
    change(model)
    assert_impossible(model, message)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        (1, lambda order: order + 1, "is 60"),
        (2, lambda nodes: nodes[:-1], "shape"),
        (
            2,
            lambda nodes: np.array([(*node[:2], 0, 0) for node in nodes.tolist()], nodes.dtype),
            "not a leaf",
        ),
        (
            2,
            lambda nodes: np.array([(0, 60, *node[2:]) for node in nodes.tolist()], nodes.dtype),
            "divide",
        ),
        (3, lambda bounds: bounds[..., :-1], "node_bounds"),
        (4, lambda leaf_size: 0, "leaf size"),
        (11, lambda metric: metric.get_metric("seuclidean", V=np.ones(4)), "4 features"),
        (12, lambda weights: np.ones(59), "sample_weight"),
    ],
)
def test_an_impossible_neighbors_tree(part, change, message):
    tree = KNeighborsClassifier(algorithm="ball_tree", leaf_size=10).fit(X, LABELS)._tree
    state = list(tree.__getstate__())
    state[part] = change(state[part])
    assert_impossible(Reduces(copyreg.__newobj__, (type(tree),), tuple(state)), message)


def test_an_impossible_preprocessor_for_histogram_boosting():
    frame = pd.DataFrame({"size": X[:, 0], "kind": pd.Categorical(LABELS)})
    model = make("HistGradientBoostingRegressor").fit(frame, TARGET)
    model._preprocessor.transformers_[1][2][:] = False
    assert_impossible(model, "column 0")


def name_of(model):
    return f"{type(model).__module__}.{type(model).__name__}"


@pytest.mark.parametrize("name", ESTIMATORS)
def test_no_estimator_takes_a_function_under_a_new_key_or_hides_its_class(name):
    for key, value in [
        ("helper", np.exp),
        ("notes", {"f": [np.exp]}),
        ("get_params", 1),
        ("__class__", 1),
    ]:
        model = make(name)
        vars(model)[key] = value
        assert needs_of(model) == (name_of(model),), key


SUSPECT = [
    ("LogisticRegression", "coef_", np.exp),
    ("LogisticRegression", "predict", 1),
    ("LogisticRegression", "_doc_link_template", "{x}"),
    ("FunctionTransformer", "func", LogisticRegression),
    ("FunctionTransformer", "func", collections.deque),
    ("FunctionTransformer", "kw_args", {"key": Ridge}),
    ("Pipeline", "steps", [("fake", types.SimpleNamespace(predict=np.exp))]),
    *(
        (name, "memory", "/tmp/cache")
        for name in ("Pipeline", "OPTICS", "AgglomerativeClustering", "FeatureAgglomeration")
    ),
    *(
        (name, "input", "filename")
        for name in ("CountVectorizer", "TfidfVectorizer", "HashingVectorizer")
    ),
    ("FeatureHasher", "n_features", 0),
    ("StackingClassifier", "stack_method_", ["set_params"]),
    ("ClassifierChain", "chain_method_", "fit"),
    ("FixedThresholdClassifier", "response_method", "fit"),
    ("BaggingClassifier", "estimator_params", ("memory",)),
    ("RFE", "importance_getter", "__class__.__init__"),
    ("RFE", "importance_getter", "__class__.coef_"),
    ("KNeighborsClassifier", "metric_params", {"Y_norm_squared": np.ones(1)}),
    ("KNeighborsClassifier", "_fit_X", X[:, :4]),
    ("SGDRegressor", "coef_", np.ones(4)),
    ("SVC", "kernel", np.add),
    ("DecisionTreeClassifier", "tree_", None),
    ("GradientBoostingRegressor", "init_", make_pipeline(Ridge()).fit(X, TARGET)),
    ("GridSearchCV", "param_grid", {"pipe__memory": ["/tmp/cache"]}),
    ("GridSearchCV", "param_grid", [{"text__input": np.array(["filename"])}]),
    ("GridSearchCV", "param_grid", {"inner__param_grid": [{"memory": ["/tmp/cache"]}]}),
    ("GridSearchCV", "param_grid", {"func": [Ridge]}),
]


@pytest.mark.parametrize(("name", "key", "value"), SUSPECT, ids=[f"{n}.{k}" for n, k, _ in SUSPECT])
def test_what_could_act_on_the_machine_needs_trust(name, key, value):
    model, _ = fitted(name)
    vars(model)[key] = value
    assert needs_of(model) == (name_of(model),)
    loaded = firkin.loads(firkin.dumps(model), trust=[type(model)])
    assert type(vars(loaded)[key]) is type(value)


def test_a_tree_whose_width_is_not_checked_needs_trust():
    model, _ = fitted("DecisionTreeRegressor")
    del model.n_features_in_
    assert needs_of(model) == (name_of(model),)


def test_scorers_and_splitters_call_only_what_they_should():
    scorer, splitter = get_scorer("accuracy"), RepeatedKFold()
    scorer._response_method, splitter.cv = "fit", GridSearchCV
    assert needs_of([scorer, splitter]) == (name_of(scorer), name_of(splitter))


def test_a_cache_or_a_monitor_needs_trust(tmp_path):
    model = make_pipeline(LogisticRegression(), memory=Memory(tmp_path, verbose=0))
    assert "joblib.memory.Memory" in needs_of(model)
    model = make("LogisticRegression")
    model._skl_callbacks = [Reduces(copyreg.__newobj__, (ScoringMonitor,))]
    assert needs_of(model) == (f"{ScoringMonitor.__module__}.ScoringMonitor",)


def test_a_key_is_checked_against_the_installed_class_too(monkeypatch):
    model = make("TfidfVectorizer").fit(TEXTS)
    model.explain = "a note"
    data = firkin.dumps(model)
    assert firkin.loads(data).explain == "a note"
    monkeypatch.setattr(type(model), "explain", lambda self: None, raising=False)
    with pytest.raises(firkin.UntrustedError, match="'explain' would hide"):
        firkin.loads(data)


def test_a_checked_array_is_shared_with_nothing():
    model, _ = fitted("KNeighborsClassifier")
    loaded, labels, view = firkin.loads(firkin.dumps([model, model._y, model._y[1:]]))
    labels[:], view[:] = 10**6, 10**6
    assert np.array_equal(loaded._y, LABELS)
