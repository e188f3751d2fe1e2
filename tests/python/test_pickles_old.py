"""Files that old releases of Python, numpy, joblib, dill and cloudpickle really wrote."""

import functools
import os
import pathlib
import shutil
import tarfile

import numpy as np
import pytest

import firkin
import old_pickles
from old_pickles import RELEASES
from support import HERE, assert_same


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    with tarfile.open(pathlib.Path(HERE, "old_pickles.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


def files(folder, stem):
    found = [path for path in sorted(folder.glob(f"{stem}.*")) if ".npy" not in path.name]
    assert found
    return found


@pytest.mark.parametrize("release", RELEASES)
def test_every_way_of_saving_gives_the_same_model_with_no_trust(written, release):
    for path in files(written / release, "model"):
        expected = old_pickles.model()
        if release.startswith("py27") and path.name[-1] in "01":
            expected["sets"].pop()
        if (release, path.suffix) == ("py27-joblib0.8", ".sides"):
            del expected["objects"]
        assert_same({path.name: dict(firkin.load(path))}, {path.name: dict(expected)})


@pytest.mark.parametrize("release", RELEASES)
def test_instances_of_classic_and_new_classes_load(written, release):
    expected = [old_pickles.Classic(), old_pickles.Scaler()]
    for path in files(written / release, "instances"):
        assert_same(firkin.load(path, trust=map(type, expected)), expected)


@pytest.mark.parametrize("release", ["py36-joblib0.10", "py39-joblib1.2"])
def test_a_generator_goes_on_where_it_was(written, release):
    loaded = firkin.load(written / release / "generator.pickle")
    assert_same(loaded.random(3), np.random.default_rng(3).random(3))


@pytest.mark.parametrize("release", RELEASES)
def test_old_bytecode_is_reported_and_can_be_replaced(written, release):
    halve = functools.wraps(old_pickles.halve)(lambda value: value / 2)
    scaler = type("Scaler", (old_pickles.Scaler,), {})
    halve.__module__ = scaler.__module__ = "__main__"
    for path in files(written / release, "code"):
        assert firkin.audit(path).needs == ("__main__.Scaler", "__main__.halve"), path
        loaded = firkin.load(path, trust=[halve, scaler])
        assert loaded["function"] is halve
        assert loaded["instance"].apply(loaded["partial"]([1, 1])) == 6


@pytest.mark.parametrize(
    ("file", "source", "inferred"),
    [
        ("py27-joblib0.8/model.cPickle0", "pickle, protocol 0", {"python": "2"}),
        ("py27-joblib0.8/model.cPickle1", "pickle, protocol 1", {"python": "2"}),
        (
            "py27-joblib0.14/model.joblib",
            "joblib file, protocol 2",
            {"python": "2", "joblib": ">=0.10,<1.2"},
        ),
        (
            "py36-joblib0.9/model.sides",
            "joblib file, protocol 3, ZF, with",
            {"python": ">=3", "joblib": "<0.10"},
        ),
    ],
    ids=["protocol 0", "protocol 1", "joblib", "side files"],
)
def test_the_releases_are_inferred(written, file, source, inferred):
    environment = firkin.inspect(written / file).environment
    assert environment["source"].startswith(source)
    assert environment["inferred"] == {"numpy": "<2", **inferred}


@pytest.fixture(params=["model.joblib", "model.sides"])
def with_sides(request, written, tmp_path):
    for path in (written / "py36-joblib0.9").glob(f"{request.param}*"):
        shutil.copy(path, tmp_path)
    return tmp_path / request.param, next(tmp_path.glob("*_01.npy*"))


def test_a_missing_side_file_is_named(with_sides):
    model, side = with_sides
    side.unlink()
    with pytest.raises(firkin.CorruptFileError, match=f"side file '{side.name}' is missing"):
        firkin.load(model)


def test_a_truncated_side_file_is_named(with_sides):
    model, side = with_sides
    side.write_bytes(side.read_bytes()[:-3])
    with pytest.raises(firkin.CorruptFileError, match=f"side file '{side.name}'.*truncated"):
        firkin.load(model)


def test_side_files_need_a_path(with_sides):
    with open(with_sides[0], "rb") as file, pytest.raises(firkin.Error, match="Give the path"):
        firkin.load(file)


@pytest.mark.parametrize(
    "make", [os.symlink, lambda _, path: os.mkfifo(path)], ids=["link", "pipe"]
)
def test_only_a_regular_side_file_is_read(with_sides, make):
    model, side = with_sides
    make(side.rename(side.with_name("elsewhere")), side)
    with pytest.raises(firkin.CorruptFileError, match="not a regular file"):
        firkin.load(model)


def test_side_files_go_by_the_models_present_name(with_sides):
    model, _ = with_sides
    renamed = model.rename(model.with_name("new"))
    with pytest.raises(firkin.CorruptFileError, match=f"was saved as '{model.name}'"):
        firkin.load(renamed)
    for side in list(model.parent.glob("*.npy*")):
        side.rename(side.with_name(side.name.replace(model.name, "new")))
    assert_same(firkin.load(renamed), old_pickles.model())


@pytest.mark.parametrize(
    "name", [b"../el.joblib_01.npy", b"/odel.joblib_01.npy", b"model.joblib_01.txt"]
)
def test_the_file_cannot_name_another_place(written, tmp_path, name):
    data = (written / "py36-joblib0.9/model.joblib").read_bytes()
    (tmp_path / "model.joblib").write_bytes(data.replace(b"model.joblib_01.npy", name))
    with pytest.raises(firkin.CorruptFileError, match="not a name that joblib gives"):
        firkin.load(tmp_path / "model.joblib")
