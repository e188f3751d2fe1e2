"""The tree engines give their libraries' very bits, on thresholds and in batches of any size."""

import random

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import xgboost as xgb
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeRegressor

import firkin
from predictor_support import FULL, assert_agrees, assert_close, draw, native

pytestmark = pytest.mark.filterwarnings("ignore")
SEEDS = range(300 if FULL else 24)
BOTH = [False, True]

_numbers = np.random.default_rng(0)
X = np.round(_numbers.normal(size=(600, 4)) * [1, 100, 1e-3, 3], 5)
X[:, 3] = np.round(X[:, 3])
Y = np.sin(X[:, 0]) + X[:, 1] / 100 + X[:, 2] * 1e3 + (X[:, 3] == 0) + _numbers.random(600)
HOLED = np.where(_numbers.random(X.shape) < [0.1, 0, 0.1, 0.1], np.nan, X)


def splits_of(model):
    """The feature and the threshold of each."""
    if isinstance(model, xgb.XGBModel):
        table = model.get_booster().trees_to_dataframe().query("Feature != 'Leaf'")
        return zip(table["Feature"].str[1:].astype(int), np.float32(table["Split"]), strict=True)
    if isinstance(model, lgb.LGBMModel):
        table = model.booster_.trees_to_dataframe().dropna(subset="split_feature")
        return zip(table["split_feature"].str[7:].astype(int), table["threshold"], strict=True)
    if hasattr(model, "_predictors"):
        nodes = np.concatenate([tree.nodes for trees in model._predictors for tree in trees])
        return nodes[nodes["is_leaf"] == 0][["feature_idx", "num_threshold"]].tolist()
    trees = [each.tree_ for each in np.ravel(np.array(model.estimators_, object))]
    return [pair for it in trees for pair in zip(it.feature, it.threshold, strict=True)]


def rows_on_thresholds(model, specials):
    rows = np.repeat(X, 3, axis=0)
    for feature in range(4):
        cuts = np.array([cut for at, cut in splits_of(model) if at == feature and abs(cut) < 1e30])
        near = [
            np.nextafter(cuts.astype(t), t(way))
            for t in (np.float32, np.float64)
            for way in (-1e9, 1e9)
        ]
        choices = np.concatenate([cuts, np.float32(cuts), *near, np.resize(specials, len(cuts))])
        rows[:, feature] = np.random.default_rng(feature).choice(choices, len(rows))
    return rows


@pytest.mark.parametrize(
    ("model", "data", "specials"),
    [
        (RandomForestRegressor(9, random_state=0), HOLED, [np.nan]),
        (RandomForestRegressor(40, max_depth=5, random_state=0), HOLED, [np.nan]),
        (RandomForestRegressor(5, random_state=0), X, [np.nan]),
        (ExtraTreesRegressor(9, random_state=0), X, []),
        (GradientBoostingRegressor(n_estimators=50, random_state=0), X, []),
        (HistGradientBoostingRegressor(max_iter=50), HOLED, [np.nan, np.inf, -np.inf]),
        (xgb.XGBRegressor(n_estimators=50), HOLED, [np.nan]),
        (xgb.XGBRegressor(n_estimators=20, tree_method="exact", missing=0), X, [np.nan]),
        (lgb.LGBMRegressor(n_estimators=50, verbose=-1), HOLED, [np.nan, np.inf, -np.inf]),
        (lgb.LGBMRegressor(n_estimators=20, zero_as_missing=True, verbose=-1), HOLED, [np.nan]),
    ],
)
def test_values_on_and_beside_thresholds_go_the_same_way(model, data, specials):
    predictor = native(model.fit(data, Y))
    rows = rows_on_thresholds(model, [0.0, -0.0, 1e-36, -1e-36, 1e-44, *specials])
    for given in (rows, rows.astype(np.float32)):
        expected = model.predict(given)
        for size in (len(rows), 513, 300, 33, 9, 1):
            found = [predictor.predict(given[at : at + size]) for at in range(0, len(rows), size)]
            np.testing.assert_array_equal(np.concatenate(found), expected, strict=True)


def test_a_tree_of_many_nodes_and_a_model_of_many_columns():
    numbers = np.random.default_rng(0)
    tall = numbers.random((40_000, 2))
    assert_agrees(
        DecisionTreeRegressor().fit(tall, numbers.random(len(tall))), tall[:3000] * 0.99, 0
    )
    wide = sp.random(300, 50_000, 0.002, "csr", random_state=0)
    assert_agrees(RandomForestClassifier(5, random_state=0).fit(wide, np.arange(300) % 3), wide, 0)


def test_threads_change_nothing():
    model = RandomForestClassifier(30, random_state=0).fit(X, Y > 1)
    for threads in (1, 2, 7):
        assert_agrees(model, np.tile(X, (20, 1)), 0, native(model, threads=threads))


def categorical_frame(seed, count, kinds):
    numbers = np.random.default_rng(seed)
    frame = pd.DataFrame(HOLED[:count], columns=["a b", "c", "d", "e"])
    words = np.array([f"kind {i}" for i in range(kinds)] + [None], object)
    frame["kind"] = pd.Categorical(numbers.choice(words, count))
    frame["size"] = pd.Categorical(numbers.choice([10, 20, 35, 70], count))
    return frame


def targets(frame, dice, classifies):
    y = Y[: len(frame)] + (frame["kind"].cat.codes % 3 if hasattr(frame, "iloc") else 0)
    y = np.asarray(y)
    return np.digitize(y, dice.choice([[1.0], [0.0, 1.0, 2.0]])) if classifies else np.abs(y) + 0.1


def training_data(seed, classifies, forms=("frame", "array", "sparse")):
    """Rows, targets, and new rows whose categories are listed in another order."""
    dice = random.Random(f"data {seed}")
    form = dice.choice(forms)
    if form != "frame":
        rows = HOLED if form == "array" else sp.csr_matrix(np.where(np.isnan(HOLED), 0, HOLED))
        return rows[:400], targets(HOLED[:400], dice, classifies), rows[dice.choice([400, 590]) :]
    frame = categorical_frame(seed, 600, dice.choice([3, 40]))
    new = frame[400:].copy()
    new["size"] = new["size"].cat.reorder_categories([70, 10, 35, 20])
    return frame[:400], targets(frame[:400], dice, classifies), new


@pytest.mark.parametrize("seed", SEEDS)
def test_xgboost_with_random_parameters(seed):
    classifies = seed % 2 == 0
    rows, y, new = training_data(seed, classifies)
    space = {
        "n_estimators": [3, 25],
        "max_depth": [2, 6, 12],
        "booster": ["gbtree", "gbtree", "dart"],
        "num_parallel_tree": [1, 2],
        "max_cat_to_onehot": [1, 8],
        "early_stopping_rounds": [None, 1],
        "learning_rate": [0.3, 1.0],
    }
    if not classifies:
        space["objective"] = ["reg:squarederror", "reg:gamma", "count:poisson", "reg:absoluteerror"]
    kind = xgb.XGBClassifier if classifies else xgb.XGBRegressor
    model = kind(**draw(seed, space), enable_categorical=True, n_jobs=1)
    model.fit(rows[:300], y[:300], eval_set=[(rows[300:], y[300:])], verbose=False)
    assert_agrees(model, new)
    expected = model.get_booster().predict(xgb.DMatrix(new, enable_categorical=True))
    assert_close(native(model.get_booster()).predict(new), expected, 1e-6)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (xgb.XGBRegressor(booster="gblinear"), Y),
        (xgb.XGBRegressor(), np.c_[Y, -Y]),
        (xgb.XGBRegressor(multi_strategy="multi_output_tree"), np.c_[Y, -Y]),
        (xgb.XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.9, 0.2]), Y),
        (xgb.XGBClassifier(), np.c_[Y > 0, Y > 1]),
        (xgb.XGBClassifier(objective="multi:softmax"), np.digitize(Y, [0, 1])),
        (xgb.XGBClassifier(objective="binary:hinge"), Y > 1),
        (xgb.XGBClassifier(objective="binary:logitraw"), Y > 1),
        (xgb.XGBRFClassifier(), Y > 1),
        (xgb.XGBRFRegressor(), Y),
    ],
)
def test_other_kinds_of_xgboost_model(model, y):
    assert_agrees(model.set_params(n_estimators=8, n_jobs=1).fit(HOLED, y), HOLED)


@pytest.mark.parametrize("seed", SEEDS)
def test_lightgbm_with_random_parameters(seed):
    classifies = seed % 2 == 0
    rows, y, new = training_data(seed, classifies)
    space = {
        "n_estimators": [3, 25],
        "num_leaves": [4, 300],
        "min_child_samples": [1, 20],
        "boosting_type": ["gbdt", "dart", "rf"],
        "zero_as_missing": BOTH,
        "use_missing": [True, True, False],
        "min_data_per_group": [3],
    }
    if not classifies:
        space |= {"objective": ["l2", "huber", "poisson", "tweedie"], "linear_tree": BOTH}
    kind = lgb.LGBMClassifier if classifies else lgb.LGBMRegressor
    drawn = draw(seed, space)
    drawn["zero_as_missing"] &= not drawn.get("linear_tree")
    model = kind(**drawn, subsample=0.7, subsample_freq=1, n_jobs=1, verbose=-1)
    model.fit(rows, np.array(["b", "a", "d", "c"])[y] if classifies else y)
    assert_agrees(model, new)
    assert_close(native(model.booster_).predict(new), model.booster_.predict(new), 1e-9)


def test_lightgbm_stops_at_its_best_round():
    model = lgb.LGBMRegressor(learning_rate=1, verbose=-1)
    model.fit(X[:300], Y[:300], eval_set=[(X[300:], Y[300:])], callbacks=[lgb.early_stopping(3)])
    assert 0 < model.best_iteration_ < 100
    assert_agrees(model, X, 0)


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_histogram_boosting_with_categories(seed):
    rows, y, new = training_data(seed, True, ["frame"])
    model = HistGradientBoostingClassifier(max_iter=20, min_samples_leaf=3).fit(rows, y)
    new["kind"] = new["kind"].cat.rename_categories({"kind 1": "never seen"})
    assert_agrees(model, new)


def test_a_category_that_xgboost_never_saw_is_named():
    rows, y, new = training_data(0, False, ["frame"])
    predictor = native(xgb.XGBRegressor(n_estimators=2, enable_categorical=True).fit(rows, y))
    new["kind"] = new["kind"].cat.rename_categories({"kind 1": "other"})
    with pytest.raises(
        firkin.InputError, match=r"row \d+, column 'kind': 'other' is not a category"
    ):
        predictor.predict(new)
