import math
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import firkin

RUNS = [
    ("a", {"owner": "ann", "params": {"depth": 3}, "id": "7"}, {"auc": 0.9}),
    ("b", {"owner": "bob", "params": {"depth": 10}, "id": 7}, {"auc": 0.75}),
    ("a", {"owner": "o'hara", "done": True, "id": 2**53 + 1}, {"auc": math.nan}),
    ("c", {"done": None, "id": 2**53}, None),
    ("a", {"owner": "ann", "params": {"depth": 3.0}, "done": 1}, {"auc": 1}),
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = firkin.Store(tmp_path_factory.mktemp("runs"))
    for number, (name, metadata, metrics) in enumerate(RUNS):
        store.put(name, number, {**metadata, "n": number}, metrics=metrics)
    return store


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, [0, 1, 2, 3, 4]),
        ({"name": "a"}, [0, 2, 4]),
        ({"name": "absent"}, []),
        ({"where": "metrics.auc>=0.9"}, [0, 4]),
        ({"where": ("metrics.auc", "<", np.float64(0.9))}, [1]),
        ({"where": ["owner = ann", ("metrics.auc", "<", 1)]}, [0]),
        ({"where": ("owner=ann", "n>0", "n<9")}, [4]),
        ({"where": "owner!=ann"}, [1, 2]),
        ({"where": {"owner": "o'hara"}}, [2]),
        ({"where": {"owner": "' OR 1=1 --"}}, []),
        ({"where": {"params.depth": 3}}, [0, 4]),
        ({"where": {"params": {"depth": 10}}}, [1]),
        ({"where": {"id": "7"}}, [0]),
        ({"where": "id=7"}, [1]),
        ({"where": {"id": 2**53 + 1}}, [2]),
        ({"where": {"done": True}}, [2]),
        ({"where": {"done": None}}, [3]),
        ({"where": {"metrics.auc": "nan"}}, [2]),
        ({"order_by": "params.depth"}, [0, 4, 1, 2, 3]),
        ({"order_by": "metrics.auc"}, [1, 0, 4, 2, 3]),
        ({"order_by": "metrics.auc", "descending": True}, [4, 0, 1, 2, 3]),
        ({"name": "a", "order_by": "metrics.auc", "limit": 1}, [0]),
        ({"descending": True, "limit": 2}, [4, 3]),
        ({"order_by": "n; DROP TABLE versions"}, [0, 1, 2, 3, 4]),
        ({"limit": 0}, []),
    ],
)
def test_list_filters_and_sorts(store, query, expected):
    assert [each.metadata["n"] for each in store.list(**query)] == expected


@pytest.mark.parametrize(
    ("where", "error"),
    [
        ("auc", ValueError),
        ("auc=>1", ValueError),
        (("auc", "~", 1), TypeError),
        (("auc", ">", math.nan), ValueError),
        ({"tags": ["a"]}, TypeError),
        (0, TypeError),
        (lambda run: True, TypeError),
    ],
)
def test_a_wrong_filter_is_refused(store, where, error):
    with pytest.raises(error):
        store.list(where=where)


def test_metrics_come_back_as_numbers(store):
    assert [str(each.metrics) for each in store.list("a")[1:]] == ["{'auc': nan}", "{'auc': 1.0}"]


def test_the_index_is_rebuilt_from_the_store_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    store = firkin.Store(tmp_path / "store")
    for number in range(80):
        store.put("run", number, {"n": number})
    expected = store.list(where="n>=70")
    assert len(expected) == 10
    del store

    for spoil in (lambda path: path.write_bytes(os.urandom(9000)), Path.unlink):
        [index] = tmp_path.glob("cache/**/*.sqlite")
        spoil(index)
        assert firkin.Store(tmp_path / "store").list(where="n>=70") == expected
    shutil.copytree(tmp_path / "store", tmp_path / "moved")
    assert firkin.Store(tmp_path / "moved").list(where="n>=70") == expected
    shutil.rmtree(tmp_path / "store")
    assert firkin.Store(tmp_path / "store").list() == []


def test_a_list_that_may_lack_versions_says_so(tmp_path):
    for number in range(3):
        firkin.Store(tmp_path).put(f"run{number}", number)
    sorted(tmp_path.glob("log/*"))[-2].write_bytes(b"lost")

    with pytest.warns(UserWarning, match="versions may be missing"):
        assert [each.name for each in firkin.Store(tmp_path).list()] == ["run0", "run2"]
    assert firkin.Store(tmp_path).check().problems
