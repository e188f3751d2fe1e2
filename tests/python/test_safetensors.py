"""safetensors files, held to the library that defines them."""

import json
import pickle
import struct

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open

import firkin
from commands import firkin_command
from sklearn_samples import fitted
from support import assert_same

RANDOM = np.random.default_rng(0)
WEIGHTS = {
    **{code: (RANDOM.random((3, 2)) * 99).astype(code) for code in "?bBhHiIlLefdF"},
    "bfloat16": RANDOM.random(5).astype(ml_dtypes.bfloat16),
    "größe/0": np.array(2.5),
    "empty": np.zeros((2, 0)),
}


def exported(tmp_path, model, *options, **saving):
    firkin.dump(model, tmp_path / "m.firkin", **saving)
    status, _, errors = firkin_command(
        "convert", tmp_path / "m.firkin", "--to", "safetensors", "--force", *options
    )
    assert status == 0, errors
    return safetensors.numpy.load_file(tmp_path / "m.safetensors"), errors


def assert_same_weights(actual, expected):
    assert_same(dict(sorted(actual.items())), dict(sorted(expected.items())))


def test_what_the_library_writes_loads_and_converts(tmp_path):
    file = tmp_path / "w.safetensors"
    safetensors.numpy.save_file(WEIGHTS, file, {"note": "é"})
    assert_same_weights(firkin.load(file), WEIGHTS)
    assert_same(firkin.load(file, only="['f']"), WEIGHTS["f"])
    assert not firkin.load(file, mmap=True)["d"].flags.writeable
    assert firkin_command("convert", file)[0] == 0
    assert_same_weights(firkin.load(tmp_path / "w.firkin"), WEIGHTS)
    assert firkin.inspect(tmp_path / "w.firkin").metadata == {"note": "é"}
    assert not firkin.diff(file, tmp_path / "w.firkin")


def test_the_library_reads_what_is_exported(tmp_path):
    views = {"t": WEIGHTS["d"].T, "back": np.arange(9.0)[::-2], "same": np.broadcast_to(1, (4,))}
    found, errors = exported(tmp_path, WEIGHTS | views, metadata={"auc": 0.9, "by": "ann"})
    assert_same_weights(found, WEIGHTS | {name: it.copy() for name, it in views.items()})
    assert errors == ""
    with safe_open(tmp_path / "m.safetensors", "numpy") as file:
        assert file.metadata() == {"auc": "0.9", "by": "ann"}


def test_a_models_arrays_get_dotted_names_and_the_rest_is_reported(tmp_path):
    network = fitted("MLPRegressor")[0]
    found, errors = exported(tmp_path, {"net": network, 7: [np.ones(2)], "words": np.array(["a"])})
    assert_same(found["net.coefs_.1"], network.coefs_[1])
    assert "7.0" in found
    assert "left out an array that safetensors cannot hold: words" in errors
    assert "coefs_.0" in exported(tmp_path, {"net": network}, "--only", "['net']")[0]


@pytest.mark.parametrize(
    ("model", "why"),
    [
        ({"a.b": np.ones(1), "a": {"b": np.zeros(1)}}, "two weights would have the name 'a.b'"),
        ({"__metadata__": np.ones(1)}, "two weights"),
        ({"\ud800": np.ones(1)}, "not valid Unicode"),
        ({"a": np.ones(2, ">f8"), "b": [1.0]}, "no arrays of numbers"),
    ],
)
def test_an_export_that_would_be_wrong_is_no_file(tmp_path, model, why):
    firkin.dump(model, tmp_path / "m")
    status, _, errors = firkin_command("convert", tmp_path / "m", tmp_path / "w.safetensors")
    assert (status, why in errors) == (2, True)
    assert [each.name for each in tmp_path.iterdir()] == ["m"]


def test_an_export_replaces_nothing_unasked(tmp_path):
    file, other = tmp_path / "m.firkin", tmp_path / "other.safetensors"
    firkin.dump(WEIGHTS, file)
    other.write_text("mine")
    for words in ([other], ["-o", file, "--force"]):
        assert firkin_command("convert", "--to", "safetensors", file, *words)[0] == 2
    assert other.read_text() == "mine"
    assert_same_weights(firkin.load(file), WEIGHTS)


def file_of(header, size=8):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return struct.pack("<Q", len(text)) + text + bytes(size)


def entry(shape=(2,), offsets=(0, 8), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.mark.parametrize(
    "data",
    [
        file_of({"a": entry()}, 7),
        file_of({"a": entry()}, 9),
        file_of({"a": entry()})[:20],
        file_of({"a": entry(), "b": entry()}),
        file_of({"a": entry(offsets=(4, 12))}, 12),
        file_of({"a": entry(shape=(3,))}),
        file_of({"a": entry(shape=(-2,))}),
        file_of({"a": entry(shape=(2**62, 2**62, 0), offsets=(0, 0))}, 0),
        file_of({"a": entry(shape=(2.0,))}),
        file_of({"a": entry(offsets=(8, 0))}),
        file_of({"a": [1]}),
        file_of({"a": entry(), "__metadata__": {"a": 1}}),
        file_of(f'{{"a":{json.dumps(entry(dtype="I32"))},"a":{json.dumps(entry())}}}'),
        file_of('{"a":' + "[" * 100_000 + "]" * 100_000 + "}"),
    ],
    ids=range(14),
)
def test_a_damaged_file_is_refused(data):
    with pytest.raises(firkin.CorruptFileError, match="safetensors file is damaged"):
        firkin.loads(data)


def test_a_header_whose_size_looks_like_a_pickle_is_told_from_one():
    data = file_of(json.dumps({"a": entry()}).ljust(0x0280))
    assert data.startswith(pickle.dumps(None, 2)[:2])
    assert firkin.loads(data)["a"].tolist() == [0, 0]
    with pytest.raises(firkin.IncompatibleError, match="'F4'"):
        firkin.loads(file_of({"a": entry(dtype="F4")}))
    with pytest.raises(firkin.LimitError):
        firkin.loads(data, limits=firkin.Limits(max_bytes=100))
