"""Installs the project as its users do, and runs the rest of the suite under the sanitizers."""

import os
import shutil
import sys
from pathlib import Path

import pytest

import firkin
from sklearn_samples import fitted
from support import cached_options
from support import run_command as run

pytestmark = pytest.mark.heavy
ROOT = Path(__file__).parents[2]


@pytest.fixture
def model_file(tmp_path):
    firkin.dump(fitted("Pipeline")[0], tmp_path / "model.firkin")
    return tmp_path / "model.firkin"


def test_pip_installs_it_into_a_clean_environment(tmp_path, model_file):
    run(sys.executable, "-m", "venv", tmp_path / "env")
    programs = tmp_path / "env" / "bin"
    cached = {**os.environ, "CMAKE_ARGS": " ".join(cached_options())}
    run(programs / "pip", "install", ROOT, cwd=tmp_path, env=cached)
    code = """if True:
        import sys, firkin
        assert "numpy" not in sys.modules and firkin.__file__.startswith(sys.prefix)
        import numpy
        firkin.dump({"w": numpy.arange(3), "rng": numpy.random.default_rng(0)}, "w.firkin")
        print(firkin.load("w.firkin")["w"].tolist())
        try:
            firkin.load("model.firkin")
        except firkin.IncompatibleError as error:
            print(error)
    """
    printed = run(programs / "python", "-c", code, cwd=tmp_path)
    assert printed.startswith("[0, 1, 2]")
    assert "scikit-learn was" in printed
    assert (programs / "firkin").read_bytes().startswith(b"\x7fELF")
    assert "safe" in run(programs / "firkin", "audit", model_file)


def test_the_library_installs_and_links_without_python(tmp_path, model_file):
    build, prefix = ROOT / "build" / "release", tmp_path / "prefix"
    run("cmake", "--preset", "release", *cached_options(), cwd=ROOT)
    run("cmake", "--build", build, "-j", str(os.cpu_count()))
    run("cmake", "--install", build, "--prefix", prefix)
    run(
        "cmake",
        "-S",
        ROOT / "examples" / "cpp",
        "-B",
        tmp_path,
        "-GNinja",
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "gatekeeper", model_file) == "accepted\n"
    model, row = firkin.load(model_file), [1.0, 2.0, 3.0, 2.0, 1.0]
    lines = run(tmp_path / "predict", model_file, *map(str, row)).splitlines()
    shares = {int(label): float(share) for label, share in map(str.split, lines)}
    assert shares == pytest.approx(dict(enumerate(model.predict_proba([row])[0])), 1e-5)
    assert run(tmp_path / "predict_c", model_file, *map(str, row)) == f"{model.predict([row])[0]}\n"
    assert "python" not in run("ldd", tmp_path / "predict", tmp_path / "predict_c").lower()


def test_the_demo():
    assert run(sys.executable, ROOT / "examples" / "demo.py").count("the same bits") == 4


def test_the_bindings_under_the_sanitizers(tmp_path):
    shutil.copytree(ROOT / "python" / "firkin", tmp_path / "firkin")
    for module in (ROOT / "build" / "sanitize" / "bindings").glob("_core*.so"):
        shutil.copy(module, tmp_path / "firkin")
    runtimes = [
        run("c++", f"-print-file-name={name}").strip() for name in ("libasan.so", "libstdc++.so")
    ]
    environment = {
        **os.environ,
        "PYTHONPATH": str(tmp_path),
        "LD_PRELOAD": " ".join(runtimes),
        # Python leaves memory behind at exit, and its own allocator would hide small blocks.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "PYTHONMALLOC": "malloc",
    }
    where = run(
        sys.executable, "-c", "import firkin._core as c; print(c.__file__)", env=environment
    )
    assert b"__asan" in Path(where.strip()).read_bytes()
    names = ("numpy", "stdlib", "protocols", "damage", "trust", "graphs", "sklearn_refusals")
    names += ("code_trust", "explain", "clone", "signing", "rename", "migration", "old_models")
    names += ("pickles", "pickles_old", "pickles_refusals", "pickles_bytecode", "pickled_libraries")
    names += ("store", "store_list", "values", "predictor", "predictor_columns", "predictor_trees")
    names += ("diff",)
    files = [Path(__file__).with_name(f"test_{name}.py") for name in names]
    run(
        sys.executable,
        "-m",
        "pytest",
        "-qxs",
        "-k",
        "not million and not process",
        *files,
        env=environment,
    )
