"""The newest Python, with the scikit-learn 1.10 that the Python of this suite is too old for."""

import sys
from pathlib import Path

import check
import fixtures
import pytest

from code_support import run_script
from support import run_command as run
from wheels import NEWEST, environment_with

pytestmark = pytest.mark.heavy
COMPAT = Path(check.__file__).parent


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    wanted = "scikit-learn==1.10.*", "pandas", "pytest"
    return environment_with(NEWEST, tmp_path_factory.mktemp("newest"), *wanted) / "python"


def test_the_sweeps_pass_there(python):
    names = (
        "sklearn_sweep",
        "sklearn_refusals",
        "predictor_sweep",
        "protocols",
        "stdlib",
        "forest_codec",
    )
    files = [Path(__file__).with_name(f"test_{name}.py") for name in names]
    # Of the predictor's sweeps one is enough.
    chosen = "not as_the_library_does"
    options = "-q", "-p", "no:cacheprovider", "-k", chosen
    assert " passed" in run(python, "-m", "pytest", *options, *files)


def test_what_is_new_loads_with_no_trust_and_is_not_predicted_in_the_old_way(python, tmp_path):
    script = """
        import numpy as np, pandas as pd, pickle, pytest
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.ensemble import ExtraTreesClassifier
        from sklearn.naive_bayes import GaussianNB
        from sklearn.tree import DecisionTreeClassifier

        X = pd.DataFrame({"size": np.arange(90.0) % 7, "kind": np.arange(90) % 5})
        y = X.kind.isin([1, 3])
        kinds = ExtraTreesClassifier, DecisionTreeClassifier
        models = [cls(categorical_features=["kind"]) for cls in kinds]
        for model in (*models, CalibratedClassifierCV(GaussianNB())):
            data = pickle.dumps(model.fit(X, y))
            assert (firkin.loads(data).predict_proba(X) == model.predict_proba(X)).all()
            with pytest.raises(firkin.UnsupportedError, match="categorical|logits"):
                firkin.Predictor(data)

        named = X.assign(kind=X.kind.map("abcde".__getitem__))
        for model in models:
            saved = firkin.dumps(model.fit(named, y))
            assert firkin.verify(saved).status == "identical"

        models[1].is_categorical_ = np.array([True])
        with pytest.raises(firkin.CorruptFileError):
            firkin.loads(pickle.dumps(models[1]))
        print("done")
    """
    assert run_script(tmp_path / "new.py", script, python=python).strip() == "done"


def verdicts(python, corpus):
    return fixtures.statuses(fixtures.checked(corpus, python=python)[0])


def test_the_old_models_fare_there_as_they_do_here(python, tmp_path):
    found = verdicts(python, corpus := fixtures.unpack(tmp_path))
    assert len(found) > 400
    expected = {
        (it["release"], it["case"]): "agree" if it["release"] == "1.10" else it["expected"]
        for it in check.entries(corpus)
    }
    # A new fit on collinear features is refused or not as the linear algebra rounds.
    differing = {case for (_, case), _ in found.items() ^ expected.items()}
    assert differing <= {"QuadraticDiscriminantAnalysis() @ collinear"}


@pytest.mark.parametrize("upward", [True, False])
def test_what_changed_in_1_10_goes_both_ways(python, upward, tmp_path):
    saver, loader = (sys.executable, python) if upward else (python, sys.executable)
    changed = "calibration", "tree", "RandomForestClassifier", "MDS", "SplineTransformer"
    changed += (
        "LogisticRegression",
        "LogisticRegressionCV",
        "PassiveAggressiveRegressor",
        "pipeline",
    )
    run(
        saver, COMPAT / "generate.py", tmp_path / "corpus" / ("1.9" if upward else "1.10"), *changed
    )
    found = verdicts(loader, tmp_path / "corpus")
    assert len(found) > 100
    categorical = {key for key in found if "categorical_features" in key[1]}
    assert {found.pop(key) for key in categorical} == (set() if upward else {"refused"})
    others = {(case.partition("(")[0], it) for (_, case), it in found.items() if it != "agree"}
    assert others == (set() if upward else {("CalibratedClassifierCV", "refused")})
