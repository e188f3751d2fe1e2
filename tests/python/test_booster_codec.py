import lzma
import pickle

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb

import firkin
from support import round_trip

ROWS = 1500
rng = np.random.default_rng(0)
X = np.c_[rng.normal(size=(ROWS, 5)), rng.integers(0, 12, ROWS)]
AMOUNT = np.sin(3 * X[:, 0]) * X[:, 1] + X[:, 5] % 3 + rng.normal(size=ROWS) / 3
FLAG = AMOUNT > 1
CLASS = np.digitize(AMOUNT, [0, 1, 2])
X[:, :5][rng.random((ROWS, 5)) < 0.05] = np.nan

BINARY = {"objective": "binary:logistic"}
XGBOOST = {
    "binary": (FLAG, BINARY),
    "regression": (AMOUNT, {}),
    "classes": (CLASS, {"objective": "multi:softprob", "num_class": 4, "max_depth": 4}),
    "best first": (FLAG, {**BINARY, "grow_policy": "lossguide", "max_leaves": 40, "max_depth": 0}),
    "pruned": (AMOUNT, {"tree_method": "exact", "gamma": 0.5}),
    "refitted leaves": (AMOUNT, {"objective": "reg:absoluteerror"}),
    "vector leaves": (np.c_[AMOUNT, FLAG], {"multi_strategy": "multi_output_tree"}),
    "forest": (FLAG, {**BINARY, "num_parallel_tree": 2, "subsample": 0.6}),
}
LIGHTGBM = {
    "binary": (FLAG, {"objective": "binary"}),
    "regression": (AMOUNT, {}),
    "classes": (CLASS, {"objective": "multiclass", "num_class": 4, "num_leaves": 12}),
    "exponents": (AMOUNT * 1e-7, {}),
    "linear": (AMOUNT, {"linear_tree": True}),
    "dart": (FLAG, {"objective": "binary", "boosting": "dart"}),
}


def xgboost_booster(label, parameters):
    # Neither the exact method nor vector leaves can split on categories.
    kinds = None if {"tree_method", "multi_strategy"} & set(parameters) else [*"qqqqqc"]
    data = xgb.DMatrix(X, label, feature_types=kinds, enable_categorical=True, nthread=1)
    return xgb.train({"nthread": 1, **parameters}, data, 35)


def lightgbm_booster(label, parameters):
    data = lgb.Dataset(X, label, categorical_feature=[5])
    return lgb.train({"num_threads": 1, "verbose": -1, **parameters}, data, 35)


def blob_of(booster):
    state = booster.__getstate__()
    return state["handle"] if isinstance(booster, xgb.Booster) else state["_handle"]


def assert_exact_and_smaller_than_xz(booster):
    blob = blob_of(booster)
    assert round_trip(blob) == blob
    saved = firkin.dumps(booster)
    assert blob_of(firkin.loads(saved)) == blob_of(pickle.loads(pickle.dumps(booster)))
    assert len(saved) < len(lzma.compress(pickle.dumps(booster)))


@pytest.fixture(scope="module", params=["xgboost", "lightgbm"])
def blob(request):
    if request.param == "xgboost":
        return bytes(blob_of(xgboost_booster(*XGBOOST["binary"])))
    return blob_of(lightgbm_booster(*LIGHTGBM["binary"])).encode()


@pytest.mark.parametrize("name", XGBOOST)
def test_xgboost_comes_back_exactly_from_less_than_xz_takes(name):
    assert_exact_and_smaller_than_xz(xgboost_booster(*XGBOOST[name]))


@pytest.mark.parametrize("name", LIGHTGBM)
def test_lightgbm_comes_back_exactly_from_less_than_xz_takes(name):
    assert_exact_and_smaller_than_xz(lightgbm_booster(*LIGHTGBM[name]))


def test_a_blob_of_many_chunks_gives_one_file_whatever_the_thread_count(blob, monkeypatch):
    long = blob * (3_000_000 // len(blob))
    files = set()
    for threads in "13":
        monkeypatch.setenv("FIRKIN_THREADS", threads)
        files.add(firkin.dumps(long))
    (saved,) = files
    assert firkin.loads(saved) == long
    assert len(saved) < len(long) / 3


def test_bytes_that_only_start_like_a_blob_come_back(blob):
    random = np.random.default_rng(1)
    damaged = np.frombuffer(blob, np.uint8).copy()
    damaged[random.integers(64, len(blob), 2000)] = random.integers(0, 256, 2000)
    for fake in (damaged.tobytes(), blob[:64] + random.bytes(200_000), blob[:64] + bytes(200_000)):
        assert round_trip(fake) == fake


def test_the_most_compression_is_no_larger(blob):
    saved = firkin.dumps(blob, compress="max")
    assert firkin.loads(saved) == blob
    assert len(saved) <= len(firkin.dumps(blob))
