"""Code that is saved under one minor version of Python loads under another."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from environments import interpreter

from code_support import carry_samples, run_script, sample_names
from support import cached_options
from support import run_command as run

pytestmark = pytest.mark.heavy
ROOT = Path(__file__).parents[2]
HERE = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.fixture(scope="module", params=[each for each in ("3.10", "3.13") if each != HERE])
def other(request):
    """That version's interpreter, with this checkout built for it."""
    build = ROOT / "build" / f"python-{request.param}"
    python = build / "env" / "bin" / "python"
    run(interpreter(request.param, ROOT / "build" / "environments"), "-m", "venv", build / "env")
    run(python, "-m", "pip", "install", "-q", "nanobind", "numpy")
    options = "-GNinja", "-DFIRKIN_PYTHON=ON", f"-DPython_EXECUTABLE={python}", *cached_options()
    run("cmake", "-S", ROOT, "-B", build, *options)
    run("cmake", "--build", build, "--target", "_core", "-j", str(os.cpu_count()))
    (site,) = (build / "env").glob("lib/python*/site-packages")
    shutil.rmtree(site / "firkin", ignore_errors=True)
    shutil.copytree(ROOT / "python" / "firkin", site / "firkin")
    for module in (build / "bindings").glob("_core*.so"):
        shutil.copy(module, site / "firkin")
    return python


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
