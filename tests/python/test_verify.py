"""Stored outputs are replayed, and a model whose answers have changed is refused."""

import io
import os
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
import xgboost
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import container
import firkin
from commands import firkin_command, json_lines
from sklearn_samples import LABELS, TARGET, TEXTS, X, fitted
from support import quiet

pytestmark = pytest.mark.filterwarnings("error::firkin.UncheckedWarning")


def alter(monkeypatch, cls, method, change):
    """Stands for a release in which the method gives something else."""
    original = getattr(cls, method)
    monkeypatch.setattr(cls, method, lambda self, X: change(original(self, X)))


def aged(data):
    """The file as if it had been saved beside another numpy."""
    return container.replaced(data, f'"{np.__version__}"'.encode(), b'"1.26.0"')


def with_checks(model, checks):
    inner = firkin.dumps(checks, compress="none", sample=False)
    data = firkin.dumps(model, sample=False)
    return container.with_section(data, container.SAMPLE, [container.Chunk(inner)])


def check(**changes):
    outputs = {"predict": [np.zeros(2)]}
    return {"path": "", "form": "value", "rows": X[:2], "outputs": outputs, **changes}


@pytest.fixture
def ridge():
    return firkin.dumps(fitted("Ridge")[0], compress="none")


def test_rows_are_replayed_when_a_version_has_changed_or_on_request(ridge, monkeypatch):
    assert firkin.loads(aged(ridge)).coef_.shape == (5,)
    alter(monkeypatch, Ridge, "predict", lambda y: y + 0.25)
    firkin.loads(ridge)
    firkin.loads(aged(ridge), verify=False)
    with pytest.raises(firkin.PredictionMismatchError, match=r"by up to 0\.25"):
        firkin.loads(ridge, verify=True)
    with pytest.raises(firkin.PredictionMismatchError, match=r"numpy was 1\.26\.0") as raised:
        firkin.loads(aged(ridge))
    assert raised.value.verification.difference == pytest.approx(0.25)
    assert pickle.loads(pickle.dumps(raised.value)).verification == firkin.verify(ridge)


@pytest.mark.filterwarnings("ignore")
def test_a_release_newer_than_firkin_knows_is_guarded(ridge, monkeypatch):
    monkeypatch.setattr(sklearn, "__version__", "9.0.0")
    firkin.loads(ridge)
    alter(monkeypatch, Ridge, "predict", np.negative)
    with pytest.raises(firkin.PredictionMismatchError, match=r"and is 9\.0\.0"):
        firkin.loads(ridge)


@pytest.mark.filterwarnings("ignore")
def test_a_file_from_an_unknown_release_loads_only_if_its_rows_are_replayed(ridge):
    version = sklearn.__version__.encode()
    newer = container.replaced(ridge, version, b"9" + version[1:])
    assert firkin.loads(newer).coef_.shape == (5,)
    inner = container.Chunk(firkin.dumps([check(form="tensor")], compress="none"))
    unusable = container.with_section(newer, container.SAMPLE, [inner])
    for data, verify in ((newer, False), (unusable, "auto")):
        with pytest.raises(firkin.IncompatibleError):
            firkin.loads(data, verify=verify)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda y: y.tolist(), "identical"),
        (pd.Series, "identical"),
        (lambda y: y * (1 + 1e-12), "rounding"),
        (lambda y: y.astype("f4"), "rounding"),
        (lambda y: y * (1 + 1e-5), "different"),
        (lambda y: np.r_[y[:-1], np.nan], "different"),
        (lambda y: np.r_[y[:-1], np.inf], "different"),
        (lambda y: y[:, None], "different"),
        (lambda y: (y, y), "different"),
        (lambda y: y.astype(int), "different"),
        (lambda y: None, "different"),
        (lambda y: y.no_such_attribute, "different"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_rounding_passes_and_anything_else_does_not(ridge, monkeypatch, change, status):
    alter(monkeypatch, Ridge, "predict", change)
    found = firkin.verify(ridge)
    assert (found.status, bool(found)) == (status, status != "different")


def test_a_release_may_lack_a_method_other_than_the_first(monkeypatch):
    data = firkin.dumps(fitted("LogisticRegression")[0])
    monkeypatch.delattr(LogisticRegression, "predict_proba")
    found = firkin.verify(data)
    assert [each.status for each in found.comparisons] == ["identical", "unchecked", "identical"]
    assert found.status == "identical"


def test_a_large_column_does_not_hide_a_change_in_a_small_one(monkeypatch):
    data = firkin.dumps(FunctionTransformer().fit(X), sample=X * [1, 1, 1, 1, 1e9])
    alter(monkeypatch, FunctionTransformer, "transform", lambda y: y + np.eye(5)[0] / 100)
    assert firkin.verify(data).status == "different"


def test_a_label_may_change_only_where_classes_tie(monkeypatch):
    model = LogisticRegression(fit_intercept=False).fit(X, np.array(["no", "yes"])[LABELS % 2])
    tied, clear = (firkin.dumps(model, sample=rows) for rows in (np.r_[0 * X[:1], X[:3]], X[:4]))
    flipped = {"no": "yes", "yes": "no"}
    alter(monkeypatch, LogisticRegression, "predict", lambda y: [flipped[y[0]], *y[1:]])
    assert firkin.verify(tied).status == "rounding"
    assert "predict differs in 1 of 4 values" in repr(firkin.verify(clear))


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda y: y.toarray(), "identical"),
        (lambda y: y.tocsc() * (1 + 1e-12), "rounding"),
        (lambda y: y * 2, "different"),
        (lambda y: y.toarray() + (y.toarray() == 0), "different"),
    ],
    ids=["dense", "rounded", "scaled", "filled"],
)
def test_sparse_outputs_are_compared_by_their_values(monkeypatch, change, status):
    model, _ = fitted("TfidfVectorizer")
    data = firkin.dumps(model, sample=TEXTS)
    alter(monkeypatch, type(model), "transform", change)
    assert firkin.verify(data).status == status


def test_a_wide_output_is_compared_in_part(monkeypatch):
    model, _ = fitted("RBFSampler", n_components=500)
    data = firkin.dumps(model)
    assert len(data) - len(firkin.dumps(model, sample=False)) < 5000
    alter(monkeypatch, type(model), "transform", np.abs)
    assert firkin.verify(data).status == "different"


@pytest.mark.parametrize(
    "form",
    [np.asarray, np.asfortranarray, np.ndarray.tolist, pd.DataFrame, scipy.sparse.coo_matrix],
    ids=lambda each: each.__name__,
)
def test_only_a_few_of_the_rows_that_are_given_are_stored(form):
    rows = np.random.default_rng(0).random((2000, 5))
    data = firkin.dumps(fitted("Ridge")[0], sample=form(rows), compress="none")
    assert firkin.verify(data).status == "identical"
    assert sum(value.tobytes() in data for value in rows[:, 0]) == 32


def test_your_own_code_is_checked_with_your_rows_under_the_usual_trust(monkeypatch):
    def shift(x):
        return x + float(os.environ.get("FIRKIN_TEST_SHIFT", 0))

    pipeline = make_pipeline(FunctionTransformer(shift), Ridge()).fit(X, TARGET)
    files = [firkin.dumps(model, sample=X) for model in (shift, pipeline)]
    for data in files:
        with pytest.raises(firkin.UntrustedError):
            firkin.verify(data)
        assert firkin.verify(data, firkin.audit(data).needs).status == "identical"
    monkeypatch.setenv("FIRKIN_TEST_SHIFT", "1")
    assert [firkin.verify(d, firkin.audit(d).needs).status for d in files] == ["different"] * 2


def test_a_replay_leaves_the_loaded_model_as_it_was_saved():
    model, _ = fitted("DummyClassifier", strategy="uniform", random_state=np.random.RandomState(1))
    loaded = firkin.loads(firkin.dumps(model), verify=True)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("model", "sample", "error", "why"),
    [
        ("Ridge", X[:, :2], firkin.UnsavableError, "predict raised ValueError.*5 features"),
        ("Ridge", X[:0], ValueError, "no rows"),
        ("Ridge", True, TypeError, "sample takes rows"),
        ("Ridge", "X.csv", TypeError, "sample takes rows"),
        ("Ridge", [Ridge()], firkin.UnsavableError, "plain data"),
        ("DBSCAN", X, firkin.UnsavableError, "no method such as predict"),
        ({"a": 1}, X, firkin.UnsavableError, "nothing that could be called"),
        (lambda x: list(os.urandom(16)), X, firkin.UnsavableError, "other answers each time"),
    ],
    ids=["narrow", "empty", "true", "path", "objects", "no method", "no model", "random"],
)
def test_rows_that_prove_nothing_are_refused(model, sample, error, why, tmp_path):
    model = fitted(model)[0] if isinstance(model, str) else model
    with pytest.raises(error, match=why):
        firkin.dump(model, tmp_path / "m", sample=sample)
    assert not (tmp_path / "m").exists()


def test_a_part_is_checked_by_its_own_rows(monkeypatch):
    data = aged(firkin.dumps({"a": fitted("Ridge")[0], "b": fitted("PCA")[0]}, compress="none"))
    alter(monkeypatch, Ridge, "predict", np.negative)
    firkin.loads(data, only="['b']")
    firkin.loads(data, only="['a'].coef_")
    with pytest.raises(firkin.PredictionMismatchError, match=r"model\['a'\].predict"):
        firkin.loads(data, only='model["a"]')


def test_a_file_without_rows_is_unchecked_but_still_read():
    data = firkin.dumps(fitted("Ridge")[0], sample=False, compress="none")
    for file in (data, io.BytesIO(pickle.dumps([1]))):
        found = firkin.verify(file)
        assert (found.status, bool(found)) == ("unchecked", False)
    firkin.loads(aged(data))
    with pytest.warns(firkin.UncheckedWarning, match="no sample rows"):
        firkin.loads(data, verify=True)
    with pytest.raises(firkin.CorruptFileError):
        firkin.verify(data[:70] + bytes([data[70] ^ 1]) + data[71:])


def test_a_file_cannot_choose_what_is_called(tmp_path):
    ridge, _ = fitted("Ridge")
    to_csv = check(rows=["to_csv"], outputs={"transform": [np.zeros(1)]})
    files = [
        with_checks(ridge, [check(outputs={"set_params": [np.zeros(2)]})]),
        with_checks(ridge, [check(rows=[os.getcwd])]),
        with_checks(ridge, [check(rows=[np.log1p])]),
        with_checks(ridge, [check(form="tensor")]),
        with_checks(pd.DataFrame(X), [to_csv]),
        with_checks(Ridge, [check(outputs={"__call__": [np.zeros(2)]})]),
        with_checks(np.log1p, [check(outputs={"__call__": [np.zeros(2)]})]),
    ]
    assert {firkin.verify(data).status for data in files} == {"unchecked"}
    with quiet():
        assert {firkin.verify(data, "posix.getcwd").status for data in files} == {"unchecked"}


def test_rows_cannot_become_a_path_for_a_booster(tmp_path):
    (tmp_path / "rows").write_text("0 0:1 1:1 2:1 3:1 4:1\n")
    model = make_pipeline(FunctionTransformer(), xgboost.XGBRegressor(n_estimators=2)).fit(
        X, TARGET
    )
    model[0].func = max
    data = with_checks(model, [check(rows=[f"{tmp_path}/rows?format=libsvm"])])
    assert "the name of a file" in repr(firkin.verify(data, firkin.audit(data).needs))


@pytest.mark.parametrize(
    "checks",
    [
        {},
        [1],
        [{}],
        [check()] * 9,
        [check(path=3)],
        [check(path="['gone']")],
        [check(rows="a path")],
        [check(outputs={"predict": []})],
        [check(outputs={"predict": [[0.0]]})],
        [check(outputs={"predict": [{"shape": (2,)}]})],
        [
            check(
                outputs={
                    "predict": [
                        {"shape": (2,), "index": np.array([2]), "values": X[0, :1], "rest": "zero"}
                    ]
                }
            )
        ],
    ],
    ids=range(11),
)
def test_a_malformed_sample_is_an_error_only_when_it_is_used(checks):
    data = with_checks(fitted("Ridge")[0], checks)
    firkin.loads(data)
    with pytest.raises(firkin.CorruptFileError, match="sample"):
        firkin.verify(data)


def test_the_command_hands_over_to_python_and_says_so(ridge, tmp_path):
    intercept = fitted("Ridge")[0].intercept_
    wrong = container.replaced(ridge, intercept.tobytes(), (intercept + 2).tobytes())
    (tmp_path / "good é").write_bytes(ridge)
    # Whoever sends a model may send its neighbours too.
    (tmp_path / "json.py").write_text("open('ran', 'w')")
    status, output, errors = firkin_command(
        "verify", "--python", "--json", "good é", "-", input=wrong, cwd=tmp_path
    )
    good, bad = json_lines(output)
    assert (status, good["status"], bad["status"]) == (1, "identical", "different")
    assert (bad["intact"], bad["difference"]) == (True, pytest.approx(2))
    assert "Handing over to Python" in errors
    assert not (tmp_path / "ran").exists()


def test_the_command_checks_checksums_without_python(ridge, tmp_path):
    none = {"FIRKIN_PYTHON": str(tmp_path / "no-python")}
    status, output, _ = firkin_command("verify", "--python", "-", input=ridge, env=none)
    assert status == 0
    assert "every checksum matches\n  Predictions are unchecked: replaying needs a Python" in output
    assert firkin_command("verify", "--no-replay", "-", input=ridge)[::2] == (0, "")
    damaged = ridge[:-200] + bytes([ridge[-200] ^ 1]) + ridge[-199:]
    assert firkin_command("verify", "-", input=damaged, env=none)[0] == 1


def test_the_command_takes_trust():
    data = firkin.dumps(lambda x: x * 2, sample=X)
    status, output, _ = firkin_command("verify", "-", input=data)
    assert status == 1
    assert "--trust" in output
    (digest,) = firkin.audit(data).needs
    assert "are identical" in firkin_command("verify", "--trust", digest, "-", input=data)[1]
