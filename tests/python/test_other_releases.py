"""firkin's files go both ways between the installed scikit-learn and the oldest that it serves."""

import json
import os
import sys
from collections import Counter
from pathlib import Path

import environments
import fixtures
import numpy as np
import pytest
import sklearn

from support import run_command

pytestmark = pytest.mark.heavy
ROOT = Path(__file__).parents[2]
SCRIPTS = ROOT / "tests" / "compat"
OLDEST = "1.3"
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT / "python")}


@pytest.fixture(scope="module")
def pythons():
    """The old environment has numpy 1, and uses this checkout's build of firkin."""
    here = f"{sys.version_info.major}.{sys.version_info.minor}"
    assert here == environments.RELEASES[OLDEST].python, "run the heavy tests under Python 3.11"
    assert not np.__version__.startswith("1.")
    old = environments.build(OLDEST, ROOT / "build" / "environments")
    return {OLDEST: old, sklearn.__version__: sys.executable}


def exchange(pythons, saver, loader, folder):
    run_command(pythons[saver], SCRIPTS / "exchange.py", folder / "files" / saver, env=ENVIRONMENT)
    results, done = fixtures.checked(folder / "files", python=pythons[loader], env=ENVIRONMENT)
    assert done.returncode == 0, done.stdout + done.stderr
    return results


def share_that_agrees(results):
    assert len({result["class"] for result in results}) > 190
    return Counter(result["status"] for result in results)["agree"] / len(results)


def test_every_estimator_of_the_oldest_release_loads_in_the_installed_one(pythons, tmp_path):
    assert share_that_agrees(exchange(pythons, OLDEST, sklearn.__version__, tmp_path)) >= 0.98


def test_every_installed_estimator_loads_in_the_oldest_release_or_is_refused(pythons, tmp_path):
    results = exchange(pythons, sklearn.__version__, OLDEST, tmp_path)
    assert share_that_agrees(results) >= 0.9
    for refusal in (result["detail"] for result in results if result["status"] == "refused"):
        assert "cannot load model" in refusal
        assert sklearn.__version__ in refusal
        assert environments.RELEASES[OLDEST].sklearn in refusal


SAVE_SUBCLASSES = """
import json, sys
import firkin
from sklearn.datasets import load_iris
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

class Shallow(DecisionTreeClassifier):
    pass

class Shallower(Shallow):
    pass

class Booster(GradientBoostingClassifier):
    pass

X, y = load_iris(return_X_y=True)
model = {"tree": Shallower(max_depth=1), "booster": Booster(n_estimators=2)}[sys.argv[2]]
firkin.dump(model.fit(X[:120], y[:120]), sys.argv[1], sample=False)
print(json.dumps(getattr(model, sys.argv[3])(X).tolist()))
"""
LOAD_SUBCLASS = """
import json, sys
import firkin
from sklearn.datasets import load_iris

model = firkin.load(sys.argv[1], trust=firkin.audit(sys.argv[1]).needs)
print(json.dumps(getattr(model, sys.argv[2])(load_iris().data).tolist()))
"""


@pytest.mark.parametrize("upward", [True, False], ids=["up", "down"])
@pytest.mark.parametrize(
    ("kind", "method"), [("tree", "predict_proba"), ("booster", "decision_function")]
)
def test_a_subclass_from_a_script_is_migrated(pythons, upward, kind, method, tmp_path):
    saver, loader = list(pythons.values())[:: 1 if upward else -1]
    script, path = tmp_path / "train.py", tmp_path / "model.firkin"
    script.write_text(SAVE_SUBCLASSES)
    before = run_command(saver, script, path, kind, method, env=ENVIRONMENT)
    after = run_command(loader, "-c", LOAD_SUBCLASS, path, method, env=ENVIRONMENT)
    np.testing.assert_allclose(json.loads(after), json.loads(before), atol=1e-12)
