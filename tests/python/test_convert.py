"""`firkin convert` rewrites pickles with no Python, and never harms what is there."""

import gzip
import json
import os
import pathlib
import pickle
import subprocess
import sys
import tarfile
import warnings

import joblib
import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

import firkin
import old_pickles
from support import HERE, Reduces, assert_same

MODEL = {"weights": np.arange(5000.0), "name": "m"}


def convert(*args, status=0, **options):
    command = [pathlib.Path(sys.executable).with_name("firkin"), "convert", *args]
    done = subprocess.run(command, capture_output=True, env={}, timeout=60, **options)
    assert done.returncode == status, done.stderr
    return done


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(MODEL))


@pytest.mark.parametrize(
    ("args", "made"),
    [((), "m.firkin"), (("new",), "new"), (("-o", "a/new"), "a/new"), (("out/",), "out/m.firkin")],
)
def test_a_file_goes_where_it_is_told(tmp_path, args, made):
    before = contents(tmp_path)
    assert f"m.pkl -> {made} (".encode() in convert("m.pkl", *args).stdout
    assert_same(firkin.load(made), MODEL)
    assert contents(tmp_path) == {**before, made: (tmp_path / made).read_bytes()}


def test_it_works_in_a_pipe():
    done = convert("-", "/dev/stdout", input=pickle.dumps(MODEL))
    assert_same(firkin.loads(done.stdout), MODEL)


def test_a_folder_is_converted_past_its_bad_files(tmp_path):
    folder = tmp_path / "in"
    (folder / "deep").mkdir(parents=True)
    data = pickle.dumps(MODEL)
    for name, content in {
        "a.pkl": data[:99],
        "b.pkl": data,
        "b.joblib": pickle.dumps(2),
        "deep/c.pkl.gz": gzip.compress(data),
        "deep/unnamed": data,
        "lfs.sav": b"version https://git-lfs.github.com/spec/v1\n",
        "notes.txt": b"Models for the demo.\n",
        "done.firkin": firkin.dumps(1),
    }.items():
        (folder / name).write_bytes(content)
    (folder / "loop").symlink_to(folder)
    before = contents(folder)
    done = convert("in", "out", "--json", status=2)
    assert contents(folder) == before
    assert sorted(contents(tmp_path / "out")) == [
        "b.joblib.firkin",
        "b.pkl.firkin",
        "deep/c.firkin",
        "deep/unnamed.firkin",
    ]
    reports = {each["file"]: each for each in map(json.loads, done.stdout.splitlines())}
    assert "truncated" in reports["in/a.pkl"]["error"]
    assert "Git LFS" in reports["in/lfs.sav"]["error"]
    assert b"4 converted, 2 failed, 1 skipped" in done.stderr
    assert firkin.load("out/b.joblib.firkin") == 2


def test_side_files_go_into_the_one_new_file(tmp_path):
    with tarfile.open(pathlib.Path(HERE, "old_pickles.tar.xz")) as archive:
        archive.extractall(tmp_path / "in", filter="data")
    convert("in/py27-joblib0.8", "out")
    assert not list(tmp_path.glob("out/*.npy*"))
    for name in ("model.joblib.firkin", "model.compressed.firkin"):
        assert_same(firkin.load(f"out/{name}"), old_pickles.model())
    old, new = "in/py27-joblib0.8/code.cloudpickle", "out/code.cloudpickle.firkin"
    assert firkin.audit(new) == firkin.audit(old)
    assert firkin.inspect(new).environment == firkin.inspect(old).environment


def test_an_input_is_never_replaced(tmp_path):
    (tmp_path / "n.pkl").write_bytes(pickle.dumps(2))
    (tmp_path / "odd.firkin").symlink_to("m.pkl")
    before = contents(tmp_path)
    for output in ("m.pkl", "n.pkl", "odd.firkin"):
        assert b"never replaced" in convert("m.pkl", "-o", output, "--force", status=2).stderr
    assert contents(tmp_path) == before
    convert("m.pkl", "n.pkl", "--force")
    assert before.items() < contents(tmp_path).items()
    assert firkin.load("n.firkin") == 2


def test_another_model_is_replaced_only_by_force():
    convert("m.pkl")
    assert b"already converted" in convert("m.pkl").stdout
    firkin.dump("other", "m.firkin")
    assert b"--force" in convert("m.pkl", status=2).stderr
    assert firkin.load("m.firkin") == "other"
    convert("m.pkl", "--force")
    assert_same(firkin.load("m.firkin"), MODEL)


def test_a_private_file_stays_private():
    os.chmod("m.pkl", 0o600)
    convert("m.pkl")
    assert os.stat("m.firkin").st_mode & 0o077 == 0


def test_a_structs_padding_is_not_passed_on(tmp_path):
    records = np.frombuffer(b"\1SECRET!" + bytes(8), np.dtype("u1,f8", align=True))
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(records, 5))
    convert("m.pkl", "--compress", "none")
    assert b"SECRET" in (tmp_path / "m.pkl").read_bytes()
    assert b"SECRET" not in (tmp_path / "m.firkin").read_bytes()
    assert firkin.load("m.firkin").tolist() == [(1, 0.0)]


def test_converting_grants_nothing(tmp_path):
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(Reduces(os.mkdir, ("marker",))))
    convert("m.pkl")
    assert firkin.audit("m.firkin").needs == ("posix.mkdir",)
    assert not os.path.exists("marker")


@pytest.fixture(scope="module")
def forest():
    return RandomForestClassifier(5, random_state=0).fit(*load_digits(return_X_y=True))


def test_a_converted_forest_is_as_small_as_a_saved_one(forest):
    joblib.dump(forest, "forest.joblib")
    convert("forest.joblib")
    assert os.path.getsize("forest.firkin") < 1.05 * len(firkin.dumps(forest, sample=False))


def test_a_converted_file_migrates_and_warns_as_its_pickle_does(tmp_path, forest):
    import sklearn

    version = sklearn.__version__.encode()
    data = pickle.dumps(forest, 0).replace(b"V%b\n" % version, b"V1.8.0\n")
    (tmp_path / "m.pkl").write_bytes(data)
    convert("m.pkl")
    assert firkin.inspect("m.firkin").environment["packages"] == {"scikit-learn": "1.8.0"}
    outcomes = []
    for name in ("m.pkl", "m.firkin"):
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always")
            outcomes.append(
                (firkin.load(name), [str(each.message).replace(name, "") for each in heard])
            )
    assert outcomes[0][1]
    assert_same(*outcomes)
