"""An export gives the model's answers in ONNX Runtime, or there is no file."""

import io
import json
import os
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import firkin
from commands import firkin_command
from docs_support import run_examples
from sklearn_samples import ESTIMATORS, fitted, make
from support import run_example, run_python

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]

X, Y = make_classification(3000, 8, n_informative=5, n_classes=3, flip_y=0.2, random_state=0)
TRAIN, NEW = X[:1000], X[1000:]


def exported(model, **options):
    """What the file gives for rows that the export never saw."""
    import onnxruntime

    report = firkin.to_onnx(model, out := io.BytesIO(), **options)
    session = onnxruntime.InferenceSession(out.getvalue())

    def run(rows):
        columns = [rows[[name]].to_numpy() for name in rows] if len(report.inputs) > 1 else [rows]
        kinds = [kind.replace("string", "object") for kind in report.inputs.values()]
        feed = zip(report.inputs, map(np.asarray, columns, kinds), strict=True)
        return session.run(None, dict(feed))

    return run


@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees", "DecisionTree", "ExtraTree"])
@pytest.mark.parametrize(
    "labels", [Y % 2, Y * 7 - 3, np.array(["é", "b"])[Y % 2], Y > 0, Y * 0], ids=range(5)
)
def test_a_forest_gives_its_probabilities_and_labels(family, labels):
    holes = np.random.default_rng(0).random(X.shape) < 0.05
    rows = np.where(holes, np.nan, X)
    model = make(f"{family}Classifier").fit(rows[:1000], labels[:1000])
    if hasattr(model, "estimators_"):
        model.set_params(n_estimators=20).fit(rows[:1000], labels[:1000])
    found, shares = exported(model)(rows[1000:])
    np.testing.assert_allclose(shares, model.predict_proba(rows[1000:]), atol=1e-6)
    np.testing.assert_array_equal(found, model.predict(rows[1000:]))


@pytest.mark.parametrize("targets", [X[:1000, 0], X[:1000, :3]], ids=["one", "several"])
def test_a_forest_regresses(targets):
    model = make("RandomForestRegressor").fit(TRAIN, targets)
    (found,) = exported(model)(NEW)
    np.testing.assert_allclose(found.squeeze(), model.predict(NEW), atol=1e-5)


def test_arithmetic_before_trees_stays_in_double_precision():
    # On a grid, new rows fall on the very thresholds, where rounding decides.
    train, new = np.round(TRAIN * 5) / 5, np.round(NEW * 10) / 10
    model = make_pipeline(StandardScaler(), RandomForestClassifier(20, random_state=0))
    model.fit(train, Y[:1000])
    np.testing.assert_allclose(exported(model)(new)[1], model.predict_proba(new), atol=1e-6)
    with pytest.raises(firkin.PredictionMismatchError, match="predict_proba differs"):
        exported(model, dtype="float32", sample=new)


def test_a_frame_with_text_gets_an_input_for_each_column():
    frame = pd.DataFrame(
        {"mean size": X[:, 0], "age": X[:, 1], "town": np.array(["a", "é", "c"])[Y]}
    )
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((numbers, ["mean size", "age"]), (OneHotEncoder(), ["town"]))
    model = make_pipeline(columns, LogisticRegression()).fit(frame, Y % 2)
    np.testing.assert_allclose(exported(model)(frame)[1], model.predict_proba(frame), atol=1e-5)


@pytest.mark.parametrize(
    "library",
    [xgboost.XGBClassifier, xgboost.XGBRegressor, lightgbm.LGBMClassifier, lightgbm.LGBMRegressor],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_boosters_alone_in_a_pipeline_and_bare(library, classes):
    frame = pd.DataFrame(X.astype(np.float32), columns=list("abcdefgh"))
    model = library(n_estimators=10, verbose=-1).fit(frame[:1000], Y[:1000] % classes)
    new = frame[1000:]
    own = getattr(model, "predict_proba", model.predict)(new)
    bare = model.get_booster() if "XGB" in library.__name__ else model.booster_
    for each in (
        model,
        make_pipeline(SimpleImputer().fit(frame).set_output(transform="pandas"), model),
        bare,
    ):
        np.testing.assert_allclose(exported(each)(new)[-1].squeeze(), own, atol=1e-5)


SWEPT = list(ESTIMATORS) if os.environ.get("FIRKIN_FULL") == "1" else list(ESTIMATORS)[::4]


@pytest.mark.parametrize("name", SWEPT)
def test_any_estimator_is_exported_rightly_or_not_at_all(name, tmp_path):
    model, (rows, *_) = fitted(name)
    try:
        run = exported(model)
    except (firkin.UnsupportedError, firkin.PredictionMismatchError, firkin.InputError):
        with pytest.raises(firkin.Error):
            firkin.to_onnx(model, tmp_path / "m.onnx")
        assert not list(tmp_path.iterdir())
        return
    own = model.predict(rows) if hasattr(model, "predict") else model.transform(rows)
    own = own.toarray() if hasattr(own, "toarray") else own
    np.testing.assert_allclose(run(rows)[0].reshape(own.shape), own, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    "name", ["LinearSVC", "VotingClassifier", "RandomizedSearchCV", "TfidfVectorizer"]
)
def test_what_skl2onnx_alone_stumbles_over(name):
    model, (rows, *_) = fitted(name)
    own = model.predict(rows) if hasattr(model, "predict") else model.transform(rows).toarray()
    np.testing.assert_allclose(exported(model)(rows)[0], own, atol=1e-6)


def test_missing_values_are_checked_unless_there_will_be_none():
    model = fitted("PowerTransformer")[0]
    with pytest.raises(firkin.PredictionMismatchError, match="missing_values=False"):
        exported(model)
    rows = np.abs(NEW[:, :5])
    np.testing.assert_allclose(
        exported(model, missing_values=False)(rows)[0], model.transform(rows), atol=1e-4
    )


def test_an_export_that_disagrees_leaves_the_old_file(tmp_path, monkeypatch):
    from firkin._onnx import trees

    monkeypatch.setattr(trees, "_at_most", lambda thresholds: thresholds + 0.3)
    (tmp_path / "m.onnx").write_text("old")
    with pytest.raises(firkin.PredictionMismatchError, match="Nothing was written"):
        firkin.to_onnx(fitted("RandomForestClassifier")[0], tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").read_text() == "old"


def test_the_command_takes_any_file_and_asks_for_trust(tmp_path):
    model = fitted("RandomForestClassifier")[0]
    (tmp_path / "m.pkl").write_bytes(pickle.dumps({"model": model}))
    words = "convert", tmp_path / "m.pkl", "--to", "onnx"
    assert "--only" in firkin_command(*words)[2]
    status, output, _ = firkin_command(*words, "--only", "['model']", "--json")
    assert (status, json.loads(output)["inputs"]) == (0, {"X": "float32"})
    firkin.to_onnx(model, again := io.BytesIO())
    assert (tmp_path / "m.onnx").read_bytes() == again.getvalue()

    firkin.dump(
        make_pipeline(FunctionTransformer(lambda X: X), model), tmp_path / "own", sample=X[:, :5]
    )
    status, _, errors = firkin_command("convert", tmp_path / "own", tmp_path / "own.onnx")
    assert (status, "--trust NAME" in errors) == (2, True)
    with pytest.raises(firkin.UnsupportedError, match="FunctionTransformer"):
        firkin.to_onnx(tmp_path / "own", again, trust=firkin.audit(tmp_path / "own").needs)
    with pytest.raises(ValueError, match="would be lost"):
        firkin.to_onnx(tmp_path / "own", tmp_path / "own")


def test_a_missing_exporter_is_named():
    code = """
        import io, sys, firkin
        from sklearn_samples import fitted
        sys.modules["skl2onnx"] = None
        try:
            firkin.to_onnx(fitted("Ridge")[0], io.BytesIO())
        except firkin.IncompatibleError as error:
            print(error)
    """
    assert "pip install skl2onnx" in run_python(code)


def test_the_example():
    printed = run_example("export")
    assert "the same labels: True" in printed
    assert "the same weights: True" in printed


def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    firkin.dump(model := LogisticRegression().fit(X, Y), "model.firkin")
    run_examples("export", 0, 1, model=model, X=X)
    firkin.dump({"w": X}, "model.firkin")
    run_examples("export", 2)
    np.testing.assert_array_equal(firkin.load("weights.firkin")["w"], X)
