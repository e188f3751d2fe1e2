"""`firkin run` builds real environments, for a receiver who has only a newer Python and firkin."""

import json
import os
import shutil
import subprocess
import sys

import fixtures
import pytest

from commands import firkin_command
from docs_support import example
from support import run_command as run
from wheels import NEWEST, OLDEST, ROOT, environment_with, install, wheel_for

pytestmark = pytest.mark.heavy
AUTHOR = ROOT / "examples/custom_transformer.py"
VERSIONS = "import sys, sklearn; print(*sys.version_info[:2], sklearn.__version__)"


@pytest.fixture(scope="module")
def receiver(tmp_path_factory):
    """Variables under which no other Python and no scikit-learn can be found."""
    home = tmp_path_factory.mktemp("receiver")
    programs = environment_with(NEWEST, home / "env")
    for tool in ("uv", "micromamba", "bwrap"):
        (programs / tool).symlink_to(
            shutil.which(tool, path=f"{sys.prefix}/bin") or shutil.which(tool)
        )
    assert subprocess.run(
        [programs / "python", "-c", "import sklearn"], capture_output=True
    ).returncode
    return {**os.environ, "PATH": str(programs), "XDG_CACHE_HOME": str(home / "cache")}


def firkin_at(receiver, *words):
    return firkin_command(*words, program=f"{receiver['PATH']}/firkin", env=receiver, input=b"")


def test_one_command_rebuilds_an_older_python_and_library_and_verifies(receiver, tmp_path):
    file = tmp_path / "m.firkin"
    author = environment_with(OLDEST, tmp_path / "author", "scikit-learn==1.3.2", "numpy<2")
    run(author / "python", AUTHOR, file)
    shutil.rmtree(author.parent)
    assert firkin_at(receiver, "env", "--check", file)[0] == 1

    printed = run(f"{receiver['PATH']}/python", ROOT / "examples/rebuild.py", file, env=receiver)
    assert "Predictions are identical" in printed
    assert printed.endswith("prediction\nsetosa\nvirginica\n")
    assert firkin_at(receiver, "run", file, "--", "python", "-c", VERSIONS) == (
        0,
        "3 10 1.3.2\n",
        "",
    )
    assert firkin_at(receiver, "run", file, "--", "python", "-c", "exit(7)")[0] == 7
    status, output, _ = firkin_at(receiver, "run", file, "--", "verify", "--json")
    assert (status, json.loads(output)["status"]) == (1, "unchecked")
    status, output, _ = firkin_at(receiver, "run", file, "--", "verify", "--json", "--sandbox")
    assert (status, json.loads(output)["status"]) == (0, "identical")


def test_a_conda_environment_comes_back_build_for_build(receiver, tmp_path):
    file, author = tmp_path / "m.firkin", tmp_path / "author"
    wanted = f"python={OLDEST}", "scikit-learn"
    run(
        "micromamba",
        "create",
        "-qy",
        "-p",
        author,
        "--override-channels",
        "-c",
        "conda-forge",
        *wanted,
    )
    install(author / "bin/python", "--no-deps", wheel_for(OLDEST))
    run(author / "bin/python", AUTHOR, file)
    assert "libopenblas=" in firkin_at(receiver, "env", "--format", "conda", file)[1]
    shutil.rmtree(author)

    status, output, errors = firkin_at(receiver, "run", "-y", file, "--", "verify", "--sandbox")
    assert (status, "Predictions are identical" in output) == (0, True), output + errors
    assert "from conda-forge:" in errors
    python = firkin_at(
        receiver, "run", file, "--", "python", "-c", "import sys; print(sys.executable)"
    )[1]
    there = {**receiver, "FIRKIN_PYTHON": python.strip()}
    assert firkin_at(there, "env", "--check", file)[0] == 0


def test_an_old_pickle_gets_an_environment_in_which_pickle_reads_it(receiver, tmp_path):
    fixtures.unpack(tmp_path)
    file = min(it for it in tmp_path.glob("0.22/*.pkl") if it.read_bytes().startswith(b"\x80"))
    script = f"import pickle; pickle.load(open({str(file)!r}, 'rb')); {VERSIONS}"
    status, output, errors = firkin_at(receiver, "run", "-y", file, "--", "python", "-c", script)
    assert (status, output[:8]) == (0, "3 7 0.22"), errors


def test_the_manuals_example(receiver, tmp_path):
    author = environment_with(OLDEST, tmp_path / "author", "scikit-learn==1.3.2", "numpy<2")
    script = """if True:
        import firkin, sklearn.linear_model as linear
        firkin.dump(linear.LinearRegression().fit([[0], [1]], [0, 2]), "model.firkin")
    """
    run(author / "python", "-c", script, cwd=tmp_path)
    (tmp_path / "data.csv").write_text("x\n3\n")
    shell = shutil.which("bash"), "-ec", example("environments", 2)
    assert run(*shell, cwd=tmp_path, env=receiver).endswith("1.3.2\n")
    assert float((tmp_path / "scores.csv").read_text().split()[1]) == pytest.approx(6)
