"""firkin's files go both ways between the installed scikit-learn and the oldest that it serves."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import environments
import numpy as np
import pytest
import sklearn

from support import run_command

pytestmark = pytest.mark.heavy
ROOT = Path(__file__).parents[2]
SCRIPTS = ROOT / "tests" / "compat"
OLDEST = "1.3"


@pytest.fixture(scope="module")
def pythons():
    """The old environment has numpy 1, and uses this checkout's build of firkin."""
    here = f"{sys.version_info.major}.{sys.version_info.minor}"
    assert here == environments.RELEASES[OLDEST].python, "run the heavy tests under Python 3.11"
    assert not np.__version__.startswith("1.")
    old = environments.build(OLDEST, ROOT / "build" / "environments")
    return {OLDEST: old, sklearn.__version__: sys.executable}


def exchange(pythons, saver, loader, folder):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    run_command(pythons[saver], SCRIPTS / "exchange.py", folder / "files" / saver, env=environment)
    results = folder / "results.json"
    command = [pythons[loader], SCRIPTS / "check.py", folder / "files", "--results", results]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(results.read_text())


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
