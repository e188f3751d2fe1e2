"""A store shares trees one by one, and keeps the codecs of forests and boosters."""

import lightgbm
import pytest
import xgboost
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

import firkin
from store_support import bytes_in

X, Y = make_friedman1(1000, noise=1, random_state=0)


def test_a_growing_forest_takes_little_more_than_its_last_file(tmp_path):
    store = firkin.Store(tmp_path / "store")
    forest = RandomForestRegressor(max_features=2, warm_start=True, random_state=0)
    files = []
    for trees in range(110, 201, 10):
        forest.set_params(n_estimators=trees).fit(X, Y)
        store.put("forest", forest, sample=False)
        files.append(firkin.dumps(forest, sample=False))

    assert bytes_in(tmp_path / "store") <= 1.3 * len(files[-1])
    store.remove("forest", [1, 2, 3, 10])
    store.gc()
    for version in (4, 9):
        store.export("forest", tmp_path / "out.firkin", version)
        assert (tmp_path / "out.firkin").read_bytes() == files[version - 1]


@pytest.mark.parametrize(
    ("model", "trees"),
    [
        (RandomForestRegressor(30, random_state=0), "estimators_"),
        (HistGradientBoostingRegressor(max_iter=60), "_predictors"),
    ],
)
def test_trees_are_shared_under_any_name_and_in_any_order(tmp_path, model, trees):
    store = firkin.Store(tmp_path)
    store.put("whole", model.fit(X, Y), sample=False)
    before = bytes_in(tmp_path)

    setattr(model, trees, getattr(model, trees)[:3:-1])
    store.put("pruned", model, sample=False)

    assert bytes_in(tmp_path) - before < before / 5
    assert store.get("pruned").predict(X).tobytes() == model.predict(X).tobytes()


@pytest.mark.parametrize(
    "model", [xgboost.XGBRegressor(n_jobs=1), lightgbm.LGBMRegressor(n_jobs=1, verbose=-1)]
)
def test_a_booster_is_no_larger_than_its_file(tmp_path, model):
    store = firkin.Store(tmp_path)
    for version, rounds in enumerate((60, 70), start=1):
        before = bytes_in(tmp_path)
        model.set_params(n_estimators=rounds).fit(X, Y)
        store.put("booster", model, sample=False)

        assert bytes_in(tmp_path) - before < len(firkin.dumps(model, sample=False)) + 2048
        assert store.get("booster", version).predict(X).tobytes() == model.predict(X).tobytes()
