"""Damaged and foreign files get an error that names the cause; large ones meet the limits."""

import collections
import gzip
import io

import numpy as np
import pytest

import firkin
from support import assert_same, round_trip

MODEL = {"noise": np.random.default_rng(0).random(9), "zeros": np.zeros(9), "text": "x" * 50}


@pytest.fixture(params=["auto", "none"])
def data(request):
    return firkin.dumps(MODEL, compress=request.param, metadata={"note": "n"})


def test_flipping_any_bit_is_caught(data):
    for position in range(len(data)):
        for flip in (*(1 << bit for bit in range(8)), 0xFF):
            damaged = bytearray(data)
            damaged[position] ^= flip
            with pytest.raises(firkin.CorruptFileError):
                firkin.loads(damaged)
        with pytest.raises(firkin.CorruptFileError):
            firkin.audit(io.BytesIO(damaged))


def test_cutting_at_any_length_is_caught(data):
    for length in range(len(data)):
        with pytest.raises(firkin.CorruptFileError, match="truncated" if length else "empty"):
            firkin.loads(data[:length])


def test_added_or_missing_bytes_are_caught(data):
    for damaged in (
        data + b"\0",
        data + data,
        b"\0" + data,
        data[:70] + data[71:],
        data[:70] + b"\0" + data[70:],
    ):
        with pytest.raises(firkin.CorruptFileError, match="damaged"):
            firkin.loads(damaged)


PAGE = "\n<!DOCTYPE html><html><title>404</title></html>"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
            "Git LFS pointer.*git lfs pull",
        ),
        *((PAGE.encode(encoding), "HTML page") for encoding in ("ascii", "utf-8-sig", "utf-16")),
        (b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "XML document"),
        (b"PK\x03\x04\0", "a zip archive"),
        (gzip.compress(b"x"), "gzip"),
        (b"\0" * 99, "nothing but zeros"),
        (b"a,b\x1b[2J\n", r"begins with 'a,b\\x1b\[2J\\n'"),
        (firkin.dumps(1).replace(b"\r\n", b"\n"), "line endings"),
        (firkin.dumps(1).replace(b"\n", b"\r\n"), "line endings"),
        (firkin.dumps(1).decode(errors="replace").encode(), "as text"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_foreign_file_is_named(tmp_path, content, cause):
    (tmp_path / "m").write_bytes(content)
    for read in (firkin.load, firkin.audit, firkin.inspect):
        with pytest.raises(firkin.CorruptFileError, match=f"^{tmp_path}/m: .*{cause}"):
            read(tmp_path / "m")


def test_a_higher_version_number_says_to_upgrade(data):
    with pytest.raises(firkin.Error, match=r"version 2.*upgrade firkin"):
        firkin.loads(data[:8] + b"\2" + data[9:])


def nested(wrap, levels):
    value = 0
    for _ in range(levels):
        value = wrap(value)
    return value


@pytest.mark.parametrize(
    ("limit", "value", "model"),
    [
        ("max_bytes", 70_000, np.zeros(10_000)),
        ("max_nodes", 100, list(range(100))),
        ("max_depth", 9, nested(lambda inner: [inner], 10)),
        ("max_int_bytes", 100, 2**800),
        ("max_nesting", 9, {nested(lambda inner: (inner,), 10)}),
        ("max_nesting", 9, nested(lambda inner: collections.deque([inner]), 11)),
        ("max_nesting", 9, nested(lambda inner: np.fromiter([inner], object), 11)),
        ("max_key_size", 1000, {nested(lambda inner: (inner, inner), 10): 1}),
        ("max_equal_hashes", 9, {(2**61 - 1) * n for n in range(10, 20)}),
        (
            "max_equal_hashes",
            9,
            collections.OrderedDict.fromkeys((2**61 - 1) * n for n in range(10, 20)),
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_lowered_limit_trips_and_is_named(limit, value, model):
    with pytest.raises(firkin.LimitError, match=f"{limit} is {value}"):
        firkin.loads(firkin.dumps(model), limits=firkin.Limits(**{limit: value}))
    assert_same(round_trip(model), model)
