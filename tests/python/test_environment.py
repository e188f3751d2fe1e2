"""`firkin env`, and all of `firkin run` that comes before anything is installed."""

import json
import os
import pickle
import pty
import shlex
import shutil
import sys

import fixtures
import pytest
import sklearn
import yaml

import firkin
from commands import firkin_command
from container import DESCRIPTION, Chunk, with_section
from sklearn_samples import fitted
from user_classes import Plain

BASE = {"python": "3.10.4", "platform": "linux-x86_64", "requirements": {"numpy": "1.26.4"}}
CONDA = {
    "channels": ["conda-forge"],
    "packages": {
        "python": "3.10.4=h2_0_cpython",
        "numpy": "1.26.4=py310hb_0",
        "_mutex": "4.5=2_gnu",
    },
    "provides": ["numpy"],
}


@pytest.fixture
def claiming(tmp_path):
    def make(**changes):
        text = json.dumps({"environment": BASE | changes, "metadata": {}}).encode()
        (tmp_path / "m").write_bytes(with_section(firkin.dumps([]), DESCRIPTION, [Chunk(text)]))
        return tmp_path / "m"

    return make


def written(file, form="requirements"):
    status, output, errors = firkin_command("env", file, "--format", form)
    assert (status, errors) == (0, "")
    return output


def specs(file):
    return [line for line in written(file).splitlines() if not line.startswith("#")]


def test_the_three_formats_say_the_same(claiming):
    file = claiming(requirements={"Scikit_Learn": "1.3.2", "torch": "2.1.0+cpu", "firkin": "9"})
    wanted = ["scikit-learn==1.3.2", "torch==2.1.0"]
    assert specs(file) == wanted
    assert "stands in for torch==2.1.0+cpu" in written(file)
    conda = yaml.safe_load(written(file, "conda"))
    assert conda["dependencies"] == ["python=3.10.4", "pip", {"pip": wanted}]
    steps = [
        it for it in written(file, "dockerfile").replace("\\\n", "").splitlines() if it[0] != "#"
    ]
    assert steps[0] == "FROM python:3.10.4-slim"
    assert shlex.split(steps[1])[-3:] == ["--no-deps", *wanted]
    assert json.loads(firkin_command("env", file, "--json")[1])["requirements"] == wanted


def test_conda_gives_what_it_gave_and_pip_the_rest(claiming):
    file = claiming(conda=CONDA, requirements={"numpy": "1.26.4", "six": "1.16.0"})
    builds = [f"{name}={build}" for name, build in sorted(CONDA["packages"].items())]
    conda = yaml.safe_load(written(file, "conda"))
    assert conda["dependencies"] == [*builds, "pip", {"pip": ["six==1.16.0"]}]
    assert all(f"'{each}'" in written(file, "dockerfile") for each in (*builds, "six==1.16.0"))
    assert specs(file) == ["numpy==1.26.4", "six==1.16.0"]


def test_a_private_package_is_named_but_never_asked_of_an_index(claiming):
    file = claiming(unindexed={"acme": "1.0", "odd": "1\\\n--index-url x"})
    assert specs(file) == ["numpy==1.26.4"]
    assert "acme 1.0 did not come from a public index" in written(file)
    assert "index-url" not in written(file)


TEXTS = [
    "--index-url=x",
    "-e",
    "a\nb",
    "a b",
    "a @ http://127.0.0.1/a",
    "a;b",
    "../a",
    "$(a)",
    "a'",
    "",
]


@pytest.mark.parametrize("text", [*TEXTS, "é", "a" * 200, "a[b]", "c::a"])
def test_a_name_or_a_version_cannot_be_anything_more(claiming, text):
    for changes in (
        {"requirements": {text: "1"}},
        {"requirements": {"a": f"1.{text}"}},
        {"unindexed": {text: "1"}},
        {"python": text},
        {"platform": text},
        {"conda": {"packages": {text: "1=b"}}},
        {"conda": {"packages": {"a": f"1={text}"}}},
        {"conda": {"packages": {"a": f"{text}=b"}}},
        {"conda": {"channels": [text]}},
    ):
        status, output, errors = firkin_command("env", claiming(**changes))
        assert (status, output) == (2, ""), changes
        assert "its environment has" in errors


@pytest.mark.parametrize(
    "changes",
    [
        {"requirements": {"a": "1.0.whl"}},
        {"requirements": {"a": 1.5e300}},
        {"requirements": ["a"]},
        {"conda": {"packages": {"a": "1=b.tar.bz2"}}},
        {"conda": {"channels": ["https://127.0.0.1/conda-forge"]}},
        {"conda": "a"},
    ],
)
def test_nor_can_it_be_a_file_or_an_address(claiming, changes):
    status, _, errors = firkin_command("run", "--yes", claiming(**changes), "--", "python")
    assert status == 2
    assert "malformed" in errors


def test_what_is_only_shown_stays_in_its_comment(claiming):
    file = claiming(blas="a\n-e .\r\u2028\x85\\", python="3.10.4\nRUN x")
    assert specs(file) == ["numpy==1.26.4"]
    assert "RUN x" not in written(file, "dockerfile")
    assert not any(line.endswith("\\") for line in written(file).splitlines())


def test_check_compares_with_what_is_installed(tmp_path, claiming):
    firkin.dump(fitted("Ridge")[0], tmp_path / "here")
    status, output, _ = firkin_command("env", "--check", tmp_path / "here")
    assert (status, "matches" in output) == (0, True)

    wanted = {"scikit-learn": "0.1", "absent": "2", "pytest": pytest.__version__}
    status, output, _ = firkin_command("env", "--check", "--json", claiming(requirements=wanted))
    found = {it["name"]: (it["wanted"], it["present"]) for it in json.loads(output)["differences"]}
    found.pop("platform", None)
    assert status == 1
    assert found == {
        "python": ("3.10.4", sys.version.split()[0]),
        "scikit-learn": ("0.1", sklearn.__version__),
        "absent": ("2", None),
    }
    lacking = firkin_command("env", "--check", tmp_path / "here", env={"FIRKIN_PYTHON": "/absent"})
    assert (lacking[0], "FIRKIN_PYTHON" in lacking[2]) == (2, True)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = fixtures.unpack(tmp_path_factory.mktemp("old"))
    return lambda release: next(
        it for it in sorted((folder / release).iterdir()) if it.suffix != ".json"
    )


@pytest.mark.parametrize(
    ("release", "python", "numpy"),
    [("0.20", "2.7", "<1.17"), ("0.22", "3.7", "<1.19"), ("1.5", "3.11", ">=2,<2.2")],
)
def test_for_a_pickle_it_is_inferred(old, release, python, numpy):
    found = json.loads(firkin_command("env", "--json", old(release))[1])
    assert (found["inferred"], found["python"]) == (True, python)
    assert f"numpy{numpy}" in found["requirements"]
    assert any(it.startswith(f"scikit-learn=={release}") for it in found["requirements"])


def test_a_pickle_cannot_have_its_own_modules_installed(tmp_path):
    (tmp_path / "m").write_bytes(pickle.dumps([Plain(), fitted("Ridge")[0]]))
    assert "user_classes" in written(tmp_path / "m")
    assert [it.partition("=")[0].strip("<>") for it in specs(tmp_path / "m")] == [
        "numpy",
        "scikit-learn",
    ]


@pytest.fixture
def run(tmp_path):
    """The only installer notes that it was called, and fails."""
    (tmp_path / "bin").mkdir()
    for name in ("uv", "micromamba"):
        (tmp_path / "bin" / name).write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexit 1\n')
        (tmp_path / "bin" / name).chmod(0o755)
    # A copy, since the executable looks beside itself first.
    program = shutil.copy(os.path.dirname(sys.executable) + "/firkin", tmp_path / "bin")
    settings = {"PATH": str(tmp_path / "bin"), "FIRKIN_PYTHON": sys.executable}
    settings["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    return lambda *words, **options: firkin_command(
        "run", *words, program=program, env=settings, **options
    )


@pytest.mark.parametrize("typed", [None, b"\n", b"no\n", b"y\n"])
def test_run_shows_what_it_would_install_and_asks(run, claiming, tmp_path, typed):
    ours, theirs = pty.openpty()
    os.write(ours, typed or b"")
    status, _, errors = run(
        claiming(), "--", "verify", **({"stdin": theirs} if typed else {"input": b"y\n"})
    )
    os.close(ours), os.close(theirs)
    assert status == 2
    assert "Python 3.10.4" in errors
    assert "numpy==1.26.4" in errors
    assert (tmp_path / "calls").exists() == (typed == b"y\n")
    assert ("nothing was installed" in errors) == (typed != b"y\n")
    assert not [each for each in (tmp_path / "cache").glob("*/*/*") if each.is_dir()]


def test_run_says_what_it_cannot_do_before_it_installs(run, claiming, old, tmp_path):
    assert "predict, verify or python" in run("--yes", claiming(), "--", "rm")[2]
    assert "too old for firkin" in run("--yes", old("0.22"), "--", "predict", "a.csv")[2]
    assert not (tmp_path / "calls").exists()
    for name in ("uv", "micromamba"):
        (tmp_path / "bin" / name).unlink()
    assert "needs uv or micromamba" in run("--yes", claiming(), "--", "python")[2]
