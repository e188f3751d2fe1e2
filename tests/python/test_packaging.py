"""Installs the project as its users do."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import firkin
import wheels
from docs_support import example
from sklearn_samples import fitted
from support import cached_options, commit_all
from support import run_command as run

pytestmark = pytest.mark.heavy
ROOT = Path(__file__).parents[2]


@pytest.fixture
def model_file(tmp_path):
    firkin.dump(fitted("Pipeline")[0], tmp_path / "model.firkin")
    return tmp_path / "model.firkin"


def assert_works(programs, folder, model_file):
    """Away from the checkout: first with numpy alone, and then as the README shows."""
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
    printed = run(programs / "python", "-c", code, cwd=folder)
    assert printed.startswith("[0, 1, 2]")
    assert "scikit-learn was" in printed
    assert (programs / "firkin").read_bytes().startswith(b"\x7fELF")
    assert "safe" in run(programs / "firkin", "audit", model_file)
    wheels.install(programs / "python", "scikit-learn")
    assert run(programs / "python", "-c", example("README", 0), cwd=folder) == "[0 0]\n"


@pytest.mark.parametrize("release", [wheels.OLDEST, wheels.NEWEST])
def test_the_wheel_needs_nothing_but_the_c_library(release, tmp_path, model_file):
    programs = wheels.environment_with(release, tmp_path / "env")
    assert_works(programs, tmp_path, model_file)
    for binary in (programs / "firkin", *tmp_path.glob("env/lib/*/site-packages/firkin/_core*.so")):
        found = re.findall(r"(\S+)\.so\S* => (\S+)", run("ldd", binary))
        outside = {name for name, path in found if not path.startswith(str(tmp_path))}
        # What the manylinux standard lets a wheel count on.
        assert outside <= {"libc", "libm", "libgcc_s", "libstdc++", "libz"}
    assert list(tmp_path.glob("env/lib/*/site-packages/firkin-*/licenses/bundled/libssl*"))


def repository_in(folder):
    """With what is not committed yet, which is what these tests are to judge."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda it: (ROOT / it).is_file(), names.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    commit_all(folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", ["sdist", "git"])
def test_pip_builds_it_from_source(source, tmp_path, model_file):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    is_git = source == "git"
    place = (
        repository_in(tmp_path / "clone")
        if is_git
        else next(wheels.distributions().glob("*.tar.gz"))
    )
    # pip unpacks below TMPDIR. Two folders down from the source, paths are those of build/dev.
    variables = {**wheels.building(tmp_path), "TMPDIR": str(tmp_path)}
    wheels.install(tmp_path / "env/bin/python", "-Cbuild-dir=build/pip", place, env=variables)
    assert_works(tmp_path / "env/bin", tmp_path, model_file)


def test_the_library_installs_and_links_without_python(tmp_path, model_file):
    build, prefix = ROOT / "build" / "release", tmp_path / "prefix"
    run("cmake", "--preset", "release", *cached_options(), cwd=ROOT)
    run("cmake", "--build", build, "-j", str(os.cpu_count()), env=wheels.building())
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
