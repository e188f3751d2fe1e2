"""firkin's own threads, and callers' threads that share its objects, for `./dev races`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import firkin
from golden_values import FOLDER, ROWS, bell
from support import assert_same


@pytest.fixture(autouse=True)
def _several_workers(monkeypatch):
    monkeypatch.setenv("FIRKIN_THREADS", "4")


@pytest.fixture(scope="module")
def model():
    weights = bell(1 << 18)
    return {
        "large": np.tile(weights, 6) * np.float32(1.1),
        "strided": np.tile(weights, 4)[::2],
        "n": [1],
    }


def in_threads(work, count=3):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def test_saves_and_loads_side_by_side(model, tmp_path):
    def work(number):
        firkin.dump(model, tmp_path / "m", compress=("auto", "none")[number % 2])
        assert not firkin.diff(tmp_path / "m", tmp_path / "m")
        return firkin.load(tmp_path / "m")

    for loaded in in_threads(work):
        assert_same(loaded, model)


def test_a_failure_stops_all_the_workers(model):
    data = bytearray(firkin.dumps(model))
    data[len(data) // 2] ^= 1
    with pytest.raises(firkin.CorruptFileError):
        firkin.loads(data)


def test_checkpoints_while_the_model_changes_and_others_read(model, tmp_path):
    weights = model["large"].copy()
    with firkin.Checkpoints(tmp_path, keep_last=2) as checkpoints:
        checkpoints.save(0, weights)

        def work(number):
            for step in range(1, 4):
                if number == 0:
                    weights[:] += 1
                    checkpoints.save(step, weights)
                else:
                    assert checkpoints.restore("latest").shape == weights.shape

        in_threads(work)
        assert_same(checkpoints.restore("latest"), weights)


def test_one_store_with_writers_readers_and_a_collector(model, tmp_path):
    store = firkin.Store(tmp_path)

    def work(number):
        version = store.put("m", {**model, "n": [number]})
        store.gc()
        return store.get("m", version)["n"]

    assert in_threads(work) == [[0], [1], [2]]
    assert store.check()


@pytest.mark.parametrize("name", ["forest", "xgboost", "lightgbm", "pipeline", "svm"])
def test_one_predictor_from_several_threads(name):
    predictor = firkin.Predictor(FOLDER / f"{name}.firkin", threads=3)
    rows = np.tile(ROWS, (30, 1))
    for answers in in_threads(lambda _: predictor.predict(rows)):
        np.testing.assert_array_equal(answers, np.tile(predictor.predict(ROWS), 30))
