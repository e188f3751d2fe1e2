import hashlib
import io
import pathlib
import pickle
from functools import reduce
from operator import getitem

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import firkin
import ubjson
from support import Reduces, adapted, needs_of, round_trip, run_python

SEARCH = "sklearn.model_selection._search.GridSearchCV"
ROWS = 120
rng = np.random.default_rng(0)
X = rng.random((ROWS, 3))
AMOUNT = X[:, 0] + rng.random(ROWS) / 4 + 0.1
FLAG = (AMOUNT > 0.7).astype(int)
CLASS = np.digitize(AMOUNT, [0.5, 0.9])
TARGETS = np.c_[AMOUNT, FLAG]
QUERY = np.repeat(np.arange(6), 20)
X[rng.random(X.shape) < 0.1] = np.nan
FRAME = pd.DataFrame(
    {
        "kind": pd.Categorical(np.array(["a", "b", "c"])[CLASS]),
        "x": X[:, 1],
        "size": pd.Categorical(rng.choice([-7, 900], ROWS)),
    }
)
ACCENTED = FRAME.assign(kind=FRAME["kind"].cat.rename_categories(["é", "日本", ""]))


def matrix(rows=X, label=AMOUNT, **info):
    return xgb.DMatrix(rows, label, enable_categorical=True, nthread=1, **info)


def train(data=None, rounds=3, **parameters):
    return xgb.train({"nthread": 1, "max_depth": 3, **parameters}, data or matrix(), rounds)


def snapshot_of(booster):
    return bytes(booster.__getstate__()["handle"])


def booster_from(snapshot, state=None):
    return adapted(xgb.Booster, "xgboost.booster", state, snapshot=bytes(snapshot))


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


OBJECTIVES = [
    *(
        ({"objective": name}, matrix())
        for name in [
            "reg:squarederror",
            "reg:squaredlogerror",
            "reg:pseudohubererror",
            "reg:absoluteerror",
            "reg:gamma",
            "reg:tweedie",
            "count:poisson",
            "survival:cox",
        ]
    ),
    *(
        ({"objective": name}, matrix(label=FLAG))
        for name in ["reg:logistic", "binary:logistic", "binary:logitraw", "binary:hinge"]
    ),
    ({"objective": "multi:softmax", "num_class": 3}, matrix(label=CLASS)),
    ({"objective": "multi:softprob", "num_class": 3}, matrix(label=CLASS)),
    ({"objective": "rank:pairwise"}, matrix(label=FLAG, qid=QUERY)),
    ({"objective": "rank:map", "eval_metric": "map@3-"}, matrix(label=FLAG, qid=QUERY)),
    ({"objective": "rank:ndcg", "lambdarank_unbiased": True}, matrix(label=FLAG, qid=QUERY)),
    ({"objective": "reg:quantileerror", "quantile_alpha": np.array([0.1, 0.9])}, matrix()),
    ({"objective": "survival:aft"}, matrix(label_lower_bound=AMOUNT, label_upper_bound=AMOUNT + 1)),
]
METHODS = [
    ({"tree_method": "approx"}, matrix(FRAME)),
    ({"tree_method": "exact", "gamma": 0.1, "max_depth": 6}, matrix()),
    ({"booster": "dart", "rate_drop": 0.5}, matrix(FRAME)),
    ({"booster": "gblinear", "max_depth": None}, matrix(label=TARGETS)),
    ({"booster": "gblinear", "max_depth": None, "updater": "coord_descent"}, matrix()),
    ({"num_parallel_tree": 3, "subsample": 0.5}, matrix(label=TARGETS)),
    ({"multi_strategy": "multi_output_tree"}, matrix(label=TARGETS)),
    ({"grow_policy": "lossguide", "max_leaves": 9}, matrix(FRAME)),
    ({"monotone_constraints": (1, 0, -1), "interaction_constraints": "[[0], [1, 2]]"}, matrix()),
    ({"rounds": 0}, matrix()),
]


@pytest.mark.filterwarnings("ignore:.*(dart|gblinear).*")
@pytest.mark.parametrize(("parameters", "data"), OBJECTIVES + METHODS)
def test_booster_loads_with_no_trust_and_trains_on(parameters, data):
    booster = train(data, **parameters)

    loaded = round_trip(booster)

    assert_same_bits(loaded.predict(data), booster.predict(data))
    assert snapshot_of(loaded) == snapshot_of(pickle.loads(pickle.dumps(booster)))
    longer = xgb.train({}, data, 2, xgb_model=loaded)
    assert longer.num_boosted_rounds() == booster.num_boosted_rounds() + 2


def test_booster_keeps_its_attributes_even_in_a_cycle():
    booster = train(matrix(ACCENTED))
    booster.set_attr(owner="Zoë")
    booster.notes = {"auc": 0.9}

    loaded, again = round_trip([booster, booster])

    assert loaded is again
    assert (loaded.attr("owner"), loaded.notes) == ("Zoë", {"auc": 0.9})
    assert loaded.feature_names == ["kind", "x", "size"]
    booster.notes["model"] = booster
    loaded = round_trip(booster, trust=["xgboost.core.Booster"])
    assert loaded.notes["model"] is loaded


def test_booster_that_was_never_configured_is_unsavable():
    with pytest.raises(firkin.UnsavableError, match=r"model\['empty'\]"):
        firkin.dumps({"empty": xgb.Booster()})


WRAPPERS = [
    (xgb.XGBClassifier, CLASS, {}),
    (xgb.XGBRegressor, TARGETS, {}),
    (xgb.XGBRanker, FLAG, {"qid": QUERY}),
    (xgb.XGBRFClassifier, FLAG, {}),
    (xgb.XGBRFRegressor, AMOUNT, {}),
    (xgb.XGBModel, AMOUNT, {}),
]


@pytest.mark.parametrize(("cls", "y", "fit_options"), WRAPPERS)
def test_wrapper_predicts_and_refits_the_same(cls, y, fit_options):
    model = cls(n_estimators=4, enable_categorical=True, n_jobs=1, random_state=0, max_bin=16)
    unfitted = round_trip(model)
    expected = model.fit(FRAME, y, **fit_options).predict(FRAME)

    loaded = round_trip(model)

    assert_same_bits(loaded.predict(FRAME), expected)
    assert_same_bits(loaded.feature_importances_, model.feature_importances_)
    assert_same_bits(loaded.fit(FRAME, y, **fit_options).predict(FRAME), expected)
    assert_same_bits(unfitted.fit(FRAME, y, **fit_options).predict(FRAME), expected)


def test_categories_are_still_matched_by_name():
    model = xgb.XGBRegressor(n_estimators=4, enable_categorical=True, n_jobs=1).fit(FRAME, AMOUNT)
    reordered = FRAME.assign(kind=FRAME["kind"].cat.reorder_categories(["c", "a", "b"]))

    assert_same_bits(round_trip(model).predict(reordered), model.predict(FRAME))


def test_early_stopping_keeps_its_history_and_callbacks(capsys):
    model = xgb.XGBRegressor(
        n_estimators=60,
        n_jobs=1,
        eval_metric=["rmse", mean_absolute_error],
        random_state=np.random.RandomState(0),
        callbacks=[xgb.callback.EarlyStopping(rounds=2), xgb.callback.EvaluationMonitor()],
    )
    model.fit(X[:80], AMOUNT[:80], eval_set=[(X[80:], AMOUNT[80:])], verbose=False)

    loaded = round_trip(model)

    assert loaded.best_iteration == model.best_iteration < 59
    assert loaded.evals_result() == model.evals_result()
    assert vars(loaded.callbacks[0]) == vars(model.callbacks[0])
    assert_same_bits(loaded.predict(X), model.predict(X))
    capsys.readouterr()
    loaded.set_params(n_estimators=1, callbacks=loaded.callbacks[1:])
    loaded.fit(X[:80], AMOUNT[:80], eval_set=[(X[80:], AMOUNT[80:])], verbose=False)
    assert "validation_0-mean_absolute_error" in capsys.readouterr().out


def test_search_over_a_pipeline_loads_with_no_trust():
    pipeline = make_pipeline(StandardScaler(), xgb.XGBClassifier(n_estimators=3, n_jobs=1))
    grid = {"xgbclassifier__max_depth": [1, 2], "xgbclassifier__device": np.array(["cpu"])}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, CLASS)

    assert_same_bits(round_trip(search).predict_proba(X), search.predict_proba(X))


def digest_of_a_fitted_model():
    model = xgb.XGBClassifier(n_estimators=3, enable_categorical=True, n_jobs=1)
    model.fit(FRAME, CLASS, eval_set=[(FRAME, CLASS)], verbose=False)
    return hashlib.sha256(firkin.dumps(model)).hexdigest()


def test_same_bytes_in_another_process():
    code = "import test_xgboost; print(test_xgboost.digest_of_a_fitted_model())"

    assert run_python(code, env={"PYTHONHASHSEED": "1"}).strip() == digest_of_a_fitted_model()


LEARNER = ("Model", "learner")
FOREST = (*LEARNER, "gradient_booster", "model")
TREE = (*FOREST, "trees", 0)
ENCODER = (*FOREST, "cats")
SETTINGS = ("Config", "learner")
TRAINING = (*SETTINGS, "gradient_booster")
MODELS = {
    "plain": lambda: train(matrix(FRAME), max_depth=1),
    "accented": lambda: train(matrix(ACCENTED)),
    "classes": lambda: train(matrix(label=CLASS), objective="multi:softprob", num_class=3),
    "vector": lambda: train(matrix(label=TARGETS), max_depth=1, multi_strategy="multi_output_tree"),
    "linear": lambda: train(booster="gblinear", max_depth=None),
    "dart": lambda: train(booster="dart", rate_drop=0.5),
    "pruned": lambda: train(tree_method="exact", gamma=0.1, max_depth=6),
}


def shorter(values):
    return values[:-1]


def altered(model, path, change):
    document = ubjson.decode(snapshot_of(MODELS[model]()))
    holder = reduce(getitem, path[:-1], document)
    holder[path[-1]] = change(holder[path[-1]]) if callable(change) else change
    return ubjson.encode(document)


def without_last_weight(booster):
    holder = booster if "weight_drop" in booster else booster["model"]
    holder["weight_drop"].pop()
    return booster


@pytest.fixture
def library_is_never_called(monkeypatch):
    monkeypatch.setattr(xgb.Booster, "__setstate__", lambda *_: pytest.fail("XGBoost saw it"))


@pytest.mark.filterwarnings("ignore:.*(dart|gblinear).*")
@pytest.mark.parametrize(
    ("model", "path", "change", "reason"),
    [
        ("plain", (*TREE, "left_children", 0), 3, "child 3, but the tree has 3 nodes"),
        ("plain", (*TREE, "right_children", 0), 0, "node 0 has child 0"),
        ("plain", (*TREE, "right_children", 1), 0, "leaf 1 has a right child"),
        ("plain", (*TREE, "parents", 1), 3, "does not belong"),
        ("plain", (*TREE, "split_indices", 0), 3, "feature 3, but the model has 3"),
        ("plain", (*TREE, "split_indices", 0), -1, "feature -1"),
        ("plain", (*TREE, "split_type"), shorter, "split_type has 2 values"),
        ("plain", (*TREE, "split_type", 1), 1, "has no categories"),
        ("plain", (*TREE, "sum_hessian"), shorter, "sum_hessian has 2 values"),
        ("plain", (*TREE, "categories", 0), -1, "category -1"),
        ("plain", (*TREE, "categories", 0), 2**24, "category 16777216"),
        ("plain", (*TREE, "categories_sizes", 0), lambda size: size + 1, "categories from"),
        ("plain", (*TREE, "categories_segments", 0), 1, "from position 1"),
        ("plain", (*TREE, "tree_param", "num_nodes"), "4", "has 3 values, not 4"),
        ("plain", (*TREE, "tree_param", "num_feature"), "2", "there are 2 features"),
        ("plain", (*TREE, "tree_param", "size_leaf_vector"), "2", "a leaf has 2 values"),
        ("plain", (*TREE, "id"), 1, "in tree 0, the id is 1"),
        ("plain", (*FOREST, "trees"), shorter, "num_trees is 3"),
        ("plain", (*FOREST, "iteration_indptr", 3), 4, "starts at tree 4 of 3"),
        ("plain", (*FOREST, "iteration_indptr"), [], "do not cover"),
        ("plain", (*FOREST, "gbtree_model_param", "num_parallel_tree"), "0", "has 0 trees"),
        ("plain", (*ENCODER, "sorted_idx", 0), 3, "category 3 of feature 0"),
        ("plain", (*ENCODER, "feature_segments", 1), 4, "does not fit"),
        ("plain", (*ENCODER, "enc", 0, "offsets", 3), 4, "to 4 of 3"),
        ("plain", (*ENCODER, "enc", 2, "values"), shorter, "does not fit"),
        ("plain", (*SETTINGS, "learner_train_param", "objective"), "rank:map", "objectives"),
        ("plain", (*TRAINING, "name"), "gblinear", "kinds of booster"),
        ("classes", (*FOREST, "tree_info", 0), 3, "output 3, but the model has 3"),
        ("classes", (*LEARNER, "learner_model_param", "base_score"), "[0,0]", "has 2 values"),
        (
            "classes",
            (*LEARNER, "objective", "softmax_multiclass_param", "num_class"),
            "4",
            "4 classes",
        ),
        ("vector", (*TREE, "right_children", 1), 2, "row 2 of leaf_weights"),
        ("vector", (*TREE, "leaf_weights"), shorter, "leaf_weights has 3 values"),
        ("vector", (*TREE, "base_weights"), shorter, "base_weights has 5 values"),
        ("vector", (*FOREST, "tree_info", 0), 1, "adds to output 1"),
        ("vector", ("Model", "version"), [3, 1, 0], "there are leaf_weights"),
        ("linear", (*FOREST, "weights"), shorter, "3 weights, but needs 4"),
        ("dart", (*LEARNER, "gradient_booster"), without_last_weight, "2 dropout weights"),
        ("pruned", (*TREE, "tree_param", "num_deleted"), "0", "num_deleted is 0"),
    ],
)
def test_impossible_booster_is_refused_first(model, path, change, reason, library_is_never_called):
    file = firkin.dumps(booster_from(altered(model, path, change)))

    with pytest.raises(firkin.CorruptFileError, match=reason):
        firkin.loads(file, trust=["xgboost.core.Booster"])


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ((*SETTINGS, "generic_param", "cache_path"), "cache"),
        ((*SETTINGS, "generic_param", "device"), "cuda:" + "0" * 300),
        ((*SETTINGS, "metrics"), [{"name": "plugin"}]),
        ((*TRAINING, "gbtree_train_param", "updater"), "prune,plugin"),
        ((*TRAINING, "tree_train_param", "interaction_constraints"), "[[[0]]]"),
        ((*TRAINING, "tree_train_param", "interaction_constraints"), "[[3]]"),
        ((*TREE, "offsets"), np.array([9], "i4")),
    ],
)
def test_what_firkin_does_not_know_needs_trust(path, change, library_is_never_called):
    file = firkin.dumps(booster_from(altered("plain", path, change)))

    with pytest.raises(firkin.UntrustedError) as refusal:
        firkin.loads(file)
    assert refusal.value.needs == ("xgboost.core.Booster",)


def test_trust_loads_a_booster_with_an_unknown_field():
    snapshot = altered("plain", (*TREE, "offsets"), np.array([9], "i4"))

    loaded = round_trip(booster_from(snapshot), trust=["xgboost.core.Booster"])

    assert loaded.get_dump() == MODELS["plain"]().get_dump()


def test_file_cannot_supply_a_handle():
    snapshot = snapshot_of(train())
    pickled = Reduces(object.__new__, (xgb.Booster,), {"handle": bytearray(snapshot)})

    assert not firkin.audit(io.BytesIO(firkin.dumps(pickled))).safe
    for name in ["handle", "predict"]:
        with pytest.raises(firkin.IncompatibleError, match=f"'{name}' would hide"):
            round_trip(booster_from(snapshot, {name: 1234}))


@pytest.mark.filterwarnings("ignore:.*(dart|older version).*")
@pytest.mark.parametrize(
    ("model", "saved", "installed", "part"),
    [
        ("plain", [3, 1, 0], "3.0.5", "intercept"),
        ("vector", [3, 2, 0], "3.1.3", "vector leaves"),
        ("dart", [3, 4, 1], "3.3.0", "dropout weights"),
        ("accented", [3, 4, 1], "3.3.0", "category names"),
    ],
)
def test_release_that_would_misread_a_booster_is_refused(
    model, saved, installed, part, monkeypatch, library_is_never_called
):
    forged = booster_from(altered(model, ("Model", "version"), saved))
    monkeypatch.setattr(xgb, "__version__", installed)

    with pytest.raises(firkin.IncompatibleError, match=f"would misread its {part}"):
        round_trip(forged)


def test_plain_booster_from_another_release_loads():
    loaded = round_trip(booster_from(altered("plain", ("Model", "version"), [3, 99, 0])))

    assert loaded.get_dump() == MODELS["plain"]().get_dump()


def test_unknown_layout_from_a_later_release_needs_trust_and_is_not_called_corrupt():
    document = ubjson.decode(altered("plain", (*TREE, "parents"), [-1, 0, 0]))
    document["Model"]["version"] = [3, 99, 0]

    assert needs_of(booster_from(ubjson.encode(document))) == ("xgboost.core.Booster",)


def test_checkpoint_callback_needs_trust(tmp_path):
    model = xgb.XGBRegressor(callbacks=[xgb.callback.TrainingCheckPoint(tmp_path)])

    assert needs_of(model) == ("xgboost.callback.TrainingCheckPoint",)


@pytest.mark.parametrize(
    "parameters",
    [
        {"interaction_constraints": "[" * 100_000},
        {"base_score": pathlib.PurePath("[" * 100_000)},
        {"quantile_alpha": np.str_("[" * 100_000)},
        {"base_score\0": "[" * 100_000},
        {"device": "cuda:" + "0" * 100_000},
        {"objective": StandardScaler},
        {"eval_metric": [StandardScaler]},
    ],
)
def test_parameter_that_could_crash_or_call_anything_needs_trust(parameters):
    assert needs_of(xgb.XGBRegressor(**parameters)) == ("xgboost.sklearn.XGBRegressor",)
    grid = {name: [value] for name, value in parameters.items()}
    assert needs_of(GridSearchCV(xgb.XGBRegressor(), grid)) == (SEARCH,)
