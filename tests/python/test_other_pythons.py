"""Code that is saved under one minor version of Python loads under another."""

import sys

import pytest

from code_support import carry_samples, run_script, sample_names
from wheels import NEWEST, OLDEST, environment_with

pytestmark = pytest.mark.heavy
HERE = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.fixture(scope="module", params=[each for each in (OLDEST, NEWEST) if each != HERE])
def other(request, tmp_path_factory):
    """That version's interpreter, with this checkout's wheel."""
    return environment_with(request.param, tmp_path_factory.mktemp("other")) / "python"


@pytest.mark.parametrize("role", ["saver", "loader"])
def test_every_sample_behaves_as_it_did(other, role, tmp_path):
    results = carry_samples(tmp_path, **{role: other})
    assert sorted(results) == sorted(sample_names())
    for result in results.values():
        assert result["actual"] == result["expected"]


def test_a_digest_does_not_depend_on_the_version(other, tmp_path):
    script = """
        import math
        WORDS = {"a": 1}

        class Model:
            def predict(self, rows, shift=1):
                return [math.floor(row) + WORDS["a"] + shift for row in rows]

        print(firkin.audit(firkin.dumps(Model())).needs)
    """
    assert run_script(tmp_path / "a.py", script, python=other) == run_script(
        tmp_path / "a.py", script
    )


def test_bytecode_is_refused_with_the_version_that_it_needs(other, tmp_path):
    run_script(tmp_path / "save.py", "firkin.dump(eval('lambda: 1'), 'm')")
    script = """
        try:
            firkin.load("m", trust=firkin.audit("m").needs)
        except firkin.IncompatibleError as error:
            print(error)
    """
    assert f"bytecode of 'cpython {HERE}'" in run_script(tmp_path / "load.py", script, python=other)
