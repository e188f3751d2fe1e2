"""Small files that ask for much are refused, in a process that has little memory to give."""

import bz2
import gzip
import io
import json
import pickle
import struct

import numpy as np
import pytest
import zstandard
from sklearn.ensemble import RandomForestClassifier

import firkin
from container import DATA, GRAPH, Chunk, as_varint, join, split
from sklearn_samples import LABELS, X, fitted
from support import Reduces, run_python

HUGE = 1 << 33


def claiming(size, codec):
    """One array whose only chunk says that it has `size` bytes."""
    sections = split(firkin.dumps(np.zeros(1 << 17, "u1")))
    frame = zstandard.compress(b"\0" * 99)
    return join(
        [(kind, [Chunk(frame, codec, 0, size)] if kind == DATA else it) for kind, it in sections]
    )


def endless(start, piece, compress):
    """Members of one stream follow each other, so a short file unpacks to HUGE bytes."""
    return compress(start) + compress(piece * (1 << 24)) * (HUGE >> 24)


def many_values(count=30_000_000):
    """A list of Nones, which shrinks as firkin's own writer does not let it."""
    sizes = as_varint(count)
    head = b"".join(map(as_varint, (0, count + 1, len(sizes), 0, 0, 0, 0)))
    graph = head + b"\x0a" + bytes(count) + sizes
    chunk = Chunk(zstandard.compress(graph), 1, 0, len(graph))
    return join([(kind, [chunk] if kind == GRAPH else it) for kind, it in split(firkin.dumps(0))])


def wide_forest():
    model = fitted("RandomForestClassifier", n_estimators=1, max_depth=1)[0]
    tree = model.estimators_[0].tree_
    cls, (_, *rest), state = tree.__reduce__()
    model.estimators_[0].tree_ = Reduces(cls, (2**30, *rest), state)
    model.n_features_in_ = model.estimators_[0].n_features_in_ = 2**30
    return pickle.dumps(model)


def repeated_array():
    model = fitted("Ridge")[0]
    model.coef_, model.n_features_in_ = np.broadcast_to(1.0, (2**30,)), 2**30
    return firkin.dumps(model, sample=False)


LENGTH = struct.pack("<Q", HUGE)
BOMBS = {
    **{f"codec {codec}": claiming(HUGE, codec) for codec in range(1, 7)},
    "bytes": b"\x80\x04\x8e" + LENGTH + b"x.",
    "bytearray": b"\x80\x05\x96" + LENGTH + b"x.",
    "frame": b"\x80\x04\x95" + LENGTH + b"N.",
    "memo": b"\x80\x02Nr\xff\xff\xff\x7f0",
    "integer": b"\x80\x02\x8b\xff\xff\xff\x7f.",
    "array": pickle.dumps(Reduces(np.ndarray, ((HUGE,), "O"))),
    "bytearray call": pickle.dumps(Reduces(bytearray, (HUGE,))),
    "bz2": endless(b"\x80\x04\x8e" + LENGTH, b"\0", bz2.compress),
    "gzip": gzip.compress(b"\x80\x04\x8e" + LENGTH),
    "safetensors": struct.pack("<Q", 99_000_000) + b'{"a":',
    "many values": many_values(),
    "wide forest": wide_forest(),
    "repeated array": repeated_array(),
}

ATTEMPT = """
    import json, pathlib, resource, sys
    import firkin, sklearn.ensemble, sklearn.linear_model

    def peak():
        return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10

    room = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + (1 << 30)
    resource.setrlimit(resource.RLIMIT_AS, (room, room))
    found = {}
    for file in pathlib.Path(sys.argv[1]).iterdir():
        before, outcomes = peak(), []
        page = lambda it: firkin.inspect(it).html()
        for call in (firkin.load, firkin.audit, firkin.Predictor, page):
            try:
                call(file)
            except firkin.Error as error:
                outcomes.append(str(error))
        found[file.name] = peak() - before, outcomes
    print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bombs")
    for name, data in BOMBS.items():
        (folder / name).write_bytes(data)
    return json.loads(run_python(ATTEMPT, folder))


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_is_refused_before_the_memory_is_asked_for(outcomes, name):
    grown, refusals = outcomes[name]
    assert len(BOMBS[name]) < 30_000
    assert refusals
    assert not [each for each in refusals if "not enough memory" in each]
    assert grown < 100


def test_what_firkin_wrote_is_within_the_defaults_however_well_it_shrank():
    size = 520 << 20
    data = firkin.dumps(np.zeros(size, "u1"))
    assert len(data) < 12_000
    assert firkin.loads(data).size == size
    with pytest.raises(firkin.LimitError, match="max_bytes"):
        firkin.loads(data, limits=firkin.Limits(max_bytes=1 << 20))


def test_however_many_equal_values_it_has(tmp_path):
    count, store = 30_000_000, firkin.Store(tmp_path)
    data = firkin.dumps([None] * count, sample=False)
    assert len(data) < 30_000
    store.export("m", exported := io.BytesIO(), store.put_file("m", io.BytesIO(data)))
    for each in (data, exported.getvalue()):
        assert len(firkin.loads(each)) == count
    assert len(firkin.loads(many_values(), limits=firkin.Limits(max_bytes=2 << 30))) == count


def test_a_small_pickle_cannot_ask_for_more_values_than_fit_in_its_bytes():
    with pytest.raises(firkin.LimitError, match=r"too much memory \(max_bytes is 536870912"):
        firkin.loads(bz2.compress(b"\x80\x04](") + bz2.compress(b"N" * 1_000_000) * 30)


def test_a_real_model_needs_a_small_part_of_each_default():
    model = RandomForestClassifier(300, random_state=0).fit(X, LABELS)
    usual = firkin.Limits()
    tight = {name: max(getattr(usual, name) // 100, 8) for name in dir(usual) if name[:4] == "max_"}
    limits = firkin.Limits(**{**tight, "max_bytes": 5 << 20})
    for data in (firkin.dumps(model), pickle.dumps(model)):
        assert len(firkin.load(io.BytesIO(data), limits=limits).estimators_) == 300
