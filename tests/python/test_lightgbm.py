import copy
import hashlib
import pathlib
import re
import types

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import firkin
from support import assert_same, needs_of, round_trip, run_python

ROWS = 120
rng = np.random.default_rng(0)
X = rng.random((ROWS, 3))
AMOUNT = X[:, 0] + rng.random(ROWS) / 4 + 0.1
FLAG = (AMOUNT > 0.7).astype(int)
CLASS = np.digitize(AMOUNT, [0.5, 0.9])
X[rng.random(X.shape) < 0.1] = np.nan
FRAME = pd.DataFrame(
    {"kind é": pd.Categorical(np.array(["é", "b", "c"])[CLASS]), "x=1": X[:, 1], "flat": 0.0}
)
SMALL = {"verbose": -1, "n_jobs": 1, "min_child_samples": 5, "num_leaves": 4}
BOOSTER = "lightgbm.basic.Booster"
SEARCH = "sklearn.model_selection._search.GridSearchCV"


def train(rows=X, label=AMOUNT, group=None, **parameters):
    return lgb.train({**SMALL, **parameters}, lgb.Dataset(rows, label, group=group), 3)


def squared_error(guess, data):
    return guess - data.get_label(), np.ones_like(guess)


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"objective": name}
            for name in ["l2", "l1", "huber", "fair", "poisson", "quantile", "mape", "gamma"]
        ),
        *({"objective": name, "label": FLAG} for name in ["binary", "xentropy", "xentlambda"]),
        {"objective": "tweedie"},
        {"objective": squared_error},
        {"objective": "multiclass", "num_class": 4, "label": CLASS},
        {"objective": "multiclassova", "num_class": 3, "label": CLASS},
        {"objective": "lambdarank", "label": CLASS, "group": [20] * 6, "eval_at": (1, 3)},
        {"objective": "rank_xendcg", "label": CLASS, "group": [20] * 6},
        {"reg_sqrt": True},
        {"boosting": "dart"},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6},
        {"data_sample_strategy": "goss"},
        {"linear_tree": True, "num_leaves": 40},
        {"use_quantized_grad": True},
        {"min_gain_to_split": 1e9},
        {"monotone_constraints": np.array([1, 0, -1]), "interaction_constraints": [[0], [1, 2]]},
        {"rows": FRAME},
        {"rows": np.where(np.isnan(X), np.inf, X)},
    ],
)
def test_booster_loads_with_no_trust(options):
    booster = train(**options)
    rows = options.get("rows", X)

    loaded = round_trip(booster)

    assert_same(loaded.predict(rows), booster.predict(rows))
    assert_same(loaded.params, booster.params)
    assert loaded.dump_model() == booster.dump_model()
    # Neither is the text that training wrote, since LightGBM drops some statistics as it loads.
    for again in (loaded, copy.copy(loaded)):
        assert_same(round_trip(again).predict(rows), booster.predict(rows))


def test_booster_refits_and_trains_on_after_loading():
    booster = train()
    loaded = round_trip(booster)

    assert_same(loaded.refit(X, FLAG).predict(X), booster.refit(X, FLAG).predict(X))
    longer = lgb.train(SMALL, lgb.Dataset(X, AMOUNT), 2, init_model=loaded)
    assert round_trip(longer).num_trees() == 5


def test_booster_that_is_still_training_loads():
    data = lgb.Dataset(X, AMOUNT)
    booster = lgb.train(SMALL, data, 2, valid_sets=[data], keep_training_booster=True)
    booster.update(fobj=squared_error)

    assert_same(round_trip(booster).predict(X), booster.predict(X))


def test_cross_validation_result_and_callbacks_load():
    result = lgb.cv(SMALL, lgb.Dataset(X, FLAG), 2, nfold=2, return_cvbooster=True)
    result["callbacks"] = [lgb.early_stopping(2), lgb.log_evaluation(), lgb.record_evaluation({})]

    assert_same(round_trip(result)["cvbooster"].predict(X), result["cvbooster"].predict(X))
    assert_same(round_trip(result)["callbacks"], result["callbacks"])


@pytest.mark.parametrize(
    ("cls", "y", "fit_options"),
    [
        (lgb.LGBMClassifier, np.array(["low", "middle", "high"])[CLASS], {}),
        (lgb.LGBMRegressor, AMOUNT, {}),
        (lgb.LGBMRanker, CLASS, {"group": [20] * 6}),
    ],
)
def test_wrapper_predicts_and_refits_the_same(cls, y, fit_options):
    model = cls(n_estimators=4, random_state=0, **SMALL)
    model.notes = "auc=0.9"
    unfitted = round_trip(model)
    expected = model.fit(FRAME, y, **fit_options).predict(FRAME)
    reordered = FRAME.copy()
    reordered["kind é"] = FRAME["kind é"].cat.reorder_categories(["é", "c", "b"])

    loaded = round_trip(model)

    assert loaded.notes == "auc=0.9"
    assert_same(loaded.predict(reordered), expected)
    assert_same(loaded.feature_importances_, model.feature_importances_)
    assert_same(loaded.fit(FRAME, y, **fit_options).predict(FRAME), expected)
    assert_same(unfitted.fit(FRAME, y, **fit_options).predict(FRAME), expected)


def test_early_stopping_keeps_its_history():
    model = lgb.LGBMClassifier(n_estimators=200, **SMALL)
    model.set_params(random_state=np.random.RandomState(0), class_weight={0: 1, 1: 2})
    stop = lgb.early_stopping(2, verbose=False)
    model.fit(X[:80], FLAG[:80], eval_X=X[80:], eval_y=FLAG[80:], callbacks=[stop])

    loaded = round_trip(model)

    assert 0 < loaded.best_iteration_ == model.best_iteration_ < 200
    assert (loaded.evals_result_, loaded.best_score_) == (model.evals_result_, model.best_score_)
    assert_same(loaded.predict_proba(X), model.predict_proba(X))


def test_search_over_a_pipeline_loads_with_no_trust():
    pipeline = make_pipeline(StandardScaler(), lgb.LGBMClassifier(n_estimators=3, **SMALL))
    grid = {
        "standardscaler": [StandardScaler(with_mean=False), "passthrough"],
        "lgbmclassifier__max_depth": range(1, 2),
        "lgbmclassifier__boosting_type": np.array(["dart"]),
        "lgbmclassifier__class_weight": [{0: 1, 1: 2}],
    }
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, FLAG)

    assert_same(round_trip(search).predict_proba(X), search.predict_proba(X))


def test_search_over_distributions_loads_with_no_trust():
    space = {"learning_rate": scipy.stats.loguniform(0.01, 1), "num_leaves": np.arange(2, 5)}
    model = lgb.LGBMRegressor(n_estimators=2, **SMALL)
    search = RandomizedSearchCV(model, space, n_iter=2, cv=2, random_state=0).fit(X, AMOUNT)

    assert_same(round_trip(search).predict(X), search.predict(X))


def digest_of_a_fitted_model():
    model = lgb.LGBMClassifier(n_estimators=3, metric=["multi_error", "auc_mu"], **SMALL)
    model.fit(FRAME, CLASS, eval_X=FRAME, eval_y=CLASS)
    return hashlib.sha256(firkin.dumps(model)).hexdigest()


def test_same_bytes_in_another_process():
    code = "import test_lightgbm; print(test_lightgbm.digest_of_a_fitted_model())"

    assert run_python(code, env={"PYTHONHASHSEED": "1"}).strip() == digest_of_a_fitted_model()


MODELS = {
    "plain": lambda: train(num_leaves=2),
    "categories": lambda: train(FRAME, num_leaves=2),
    "classes": lambda: train(label=CLASS, objective="multiclass", num_class=3),
    "linear": lambda: train(linear_tree=True, num_leaves=3),
}


def with_line(text, key, value):
    """Sets the last line with this key, and keeps the trees' sizes right unless it is them."""
    start = text.rindex(f"\n{key}=") + len(key) + 2
    end = text.index("\n", start)
    text = text[:start] + (value(text[start:end]) if callable(value) else value) + text[end:]
    if key == "tree_sizes":
        return text
    sizes = " ".join(str(len(tree)) for tree in re.findall(r"Tree=.*?\n\n\n", text, re.DOTALL))
    return with_line(text, "tree_sizes", sizes)


@pytest.fixture
def save_with(monkeypatch):
    """Saves a booster with parts of its state replaced. LightGBM must then never see it."""

    def save(booster, **changes):
        state = booster.__getstate__() | changes
        monkeypatch.setattr(lgb.Booster, "__getstate__", lambda _: dict(state))
        monkeypatch.setattr(lgb.Booster, "__setstate__", lambda *_: pytest.fail("LightGBM saw it"))
        return firkin.dumps(booster)

    return save


@pytest.mark.parametrize(
    ("model", "key", "value", "reason"),
    [
        ("plain", "left_child", "1", "child 1, but the tree has 1 splits"),
        ("plain", "left_child", "0", "already in the tree"),
        ("plain", "right_child", "-3", "child -3"),
        ("plain", "split_feature", "3", "feature 3 is used, but the model has 3"),
        ("plain", "split_feature", "-1", "feature -1"),
        ("plain", "num_leaves", "3", "has 1 values, not 2"),
        ("plain", "num_leaves", "0", "num_leaves is 0"),
        ("plain", "leaf_value", "0.5", "leaf_value has 1 values"),
        ("plain", "leaf_weight", "1 2 3", "leaf_weight has 3 values"),
        ("plain", "threshold", "x", "threshold cannot hold"),
        ("plain", "decision_type", "1", "no category sets"),
        ("plain", "max_feature_idx", "3", "feature_names has 3 values, not 4"),
        ("plain", "feature_infos", "none none [", "feature_infos"),
        ("plain", "num_tree_per_iteration", "0", "num_tree_per_iteration is 0"),
        ("plain", "num_tree_per_iteration", "2", "a round has 2 trees"),
        ("plain", "objective", "multiclass num_class:2", "objective has 2 outputs"),
        ("plain", "objective", "", "has no name"),
        ("plain", "tree_sizes", lambda sizes: sizes + " 1", "3 trees, not 4"),
        ("plain", "tree_sizes", lambda sizes: "1" + sizes, "tree_sizes says"),
        ("categories", "threshold", "1", "categorical split is 1"),
        ("categories", "cat_boundaries", "0 2", "cat_threshold has 1 values, not 2"),
        ("categories", "cat_boundaries", "-1 1", "does not rise from 0"),
        ("classes", "objective", "multiclass num_class:4", "objective has 4 outputs"),
        ("classes", "tree_sizes", lambda sizes: sizes.rpartition(" ")[0], "whole rounds"),
        ("linear", "leaf_features", lambda used: "3" + used[1:], "feature 3 is used"),
        ("linear", "leaf_features", lambda used: used[1:], "leaf_features has"),
        ("linear", "num_features", "-1 1 1", "a leaf has -1 terms"),
        ("linear", "leaf_const", "0 0 1e-320", "too small"),
    ],
)
def test_impossible_booster_is_refused_first(model, key, value, reason, save_with):
    booster = MODELS[model]()
    file = save_with(booster, _handle=with_line(booster.model_to_string(), key, value))

    with pytest.raises(firkin.CorruptFileError, match=reason):
        firkin.loads(file, trust=[BOOSTER])


def assert_needs_trust(file, reason):
    with pytest.raises(firkin.UntrustedError, match=reason) as refusal:
        firkin.loads(file)
    assert refusal.value.needs == (BOOSTER,)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"_handle": 1234}, "_handle"),
        ({"_handle": None}, "_handle"),
        ({"_network": True}, "cluster"),
        ({"train_set": {}}, "train_set"),
        ({"params": {"forced_splits": "splits.json"}}, "names a file"),
        ({"params": {"max_leaf": 2}}, "larger than its parameters allow"),
    ],
)
def test_booster_state_that_acts_on_the_process_needs_trust(changes, reason, save_with):
    assert_needs_trust(save_with(MODELS["linear"](), **changes), reason)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("[machines: ]", "[machines: 127.0.0.1:1]", "network addresses"),
        ("[parser_config_file: ]", "[parser_config_file: parser.json]", "names a file"),
        ("[boosting: gbdt]", "[boosting: gbdt fs=splits.json]", "could set other parameters"),
        ("\npandas_categorical", "\nparser:\n{}\nend of parser\n\npandas_categorical", "plugin"),
        ("version=v4", "version=v5", "v5"),
    ],
)
def test_model_text_that_names_a_file_or_address_needs_trust(old, new, reason, save_with):
    booster = train()
    text = booster.model_to_string().replace(old, new)

    assert_needs_trust(save_with(booster, _handle=text), reason)


def test_model_trained_with_forced_splits_loads_once_trusted(tmp_path):
    splits = tmp_path / "splits.json"
    splits.write_text('{"feature": 1, "threshold": 0.5}')
    model = lgb.LGBMRegressor(n_estimators=2, forcedsplits_filename=str(splits), **SMALL)
    needs = needs_of(model.fit(X, AMOUNT))

    assert needs == (BOOSTER, "lightgbm.sklearn.LGBMRegressor")
    assert_same(round_trip(model, trust=needs).predict(X), model.predict(X))


@pytest.mark.parametrize(
    "parameters",
    [
        {"machines": "127.0.0.1:1"},
        {"workers": ["127.0.0.1:1"]},
        {"mlist": pathlib.Path("machines.txt")},
        {"forcedbins_filename": 7},
        {"boosting_type": "gbdt fs=splits.json"},
        {"boosting_type": np.str_("gbdt fs=splits.json")},
        {"boosting_type": pathlib.Path("gbdt fs=splits.json")},
        {"metric": np.array(["l1", "l2 fs=splits.json"])},
        {"metric": [types.SimpleNamespace(a=1, fs="splits.json ")]},
        {"a fs": "splits.json"},
        {"'fs'": "splits.json"},
    ],
)
def test_parameter_that_could_open_a_file_or_socket_needs_trust(parameters):
    assert needs_of(lgb.LGBMRegressor(**parameters)) == ("lightgbm.sklearn.LGBMRegressor",)
    grid = {name: [value] for name, value in parameters.items()}
    assert needs_of(GridSearchCV(lgb.LGBMRegressor(), grid)) == (SEARCH,)


@pytest.mark.parametrize("name", ["other_params", "_other_params", "__dict__", "param_grid"])
def test_search_that_would_replace_the_other_parameters_needs_trust(name):
    search = GridSearchCV(lgb.LGBMRegressor(), {name: [{"fs": "splits.json"}]})

    assert needs_of(search) == (SEARCH,)
