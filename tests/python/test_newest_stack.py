"""The newest Python, with the scikit-learn 1.10 that the Python of this suite is too old for."""

import pickle
from pathlib import Path

import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.naive_bayes import GaussianNB

from code_support import run_script
from sklearn_samples import LABELS, X
from support import run_command as run
from wheels import NEWEST, environment_with

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    wanted = "scikit-learn==1.10.*", "pandas", "pytest"
    return environment_with(NEWEST, tmp_path_factory.mktemp("newest"), *wanted) / "python"


def test_the_sweeps_pass_there(python):
    names = "sklearn_sweep", "sklearn_refusals", "predictor_sweep", "protocols", "stdlib"
    files = [Path(__file__).with_name(f"test_{name}.py") for name in names]
    # The catalog's digests are those of 1.9, and of the predictor's sweeps one is enough.
    chosen = "not every_hook and not as_the_library_does"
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

        models[1].is_categorical_ = np.array([True])
        with pytest.raises(firkin.CorruptFileError):
            firkin.loads(pickle.dumps(models[1]))
        print("done")
    """
    assert run_script(tmp_path / "new.py", script, python=python).strip() == "done"


def test_an_older_calibration_is_refused_and_not_misread(python, tmp_path):
    model = CalibratedClassifierCV(GaussianNB()).fit(X, LABELS)
    (tmp_path / "old.pkl").write_bytes(pickle.dumps(model))
    script = """
        try:
            firkin.load("old.pkl")
        except firkin.IncompatibleError as error:
            print(error)
    """
    assert "would now be given logits" in run_script(tmp_path / "old.py", script, python=python)
