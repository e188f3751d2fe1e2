"""A pickle that is damaged, or would run something, gets an error that names the cause."""

import contextlib
import copyreg
import gzip
import io
import os
import pickle
import pickletools
import random
import sys
import tarfile

import numpy as np
import pytest

import firkin
from support import Reduces, assert_same, quiet
from test_pickles import ARRAYS, COMPRESSORS, PLAIN, PROTOCOLS, joblib_bytes

SMALL = {"a": np.arange(9.0), "b": np.array(["x", 10], object), "c": ("te\nxt", 2**70, {1.5})}
FILES = {
    **{f"protocol {p}": pickle.dumps(SMALL, p) for p in PROTOCOLS},
    **{name: compress(pickle.dumps(SMALL)) for name, compress in COMPRESSORS.items()},
    "joblib": joblib_bytes(SMALL),
}


@pytest.mark.parametrize("name", FILES)
def test_cutting_at_any_length_is_caught(name):
    for length in range(1, len(FILES[name])):
        with pytest.raises(firkin.CorruptFileError, match="truncated" if length > 7 else None):
            firkin.loads(FILES[name][:length])


@pytest.mark.parametrize("name", ["gzip", "bz2", "xz", "zlib"])
def test_a_checksum_catches_any_change_that_matters(name):
    for position in range(len(FILES[name])):
        damaged = bytearray(FILES[name])
        damaged[position] ^= 0x10
        with contextlib.suppress(firkin.CorruptFileError, firkin.LimitError):
            assert_same(firkin.loads(damaged), SMALL)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_no_change_gets_anything_but_a_model_or_an_error(protocol):
    chance = random.Random(protocol)
    opcodes = [ord(each.code) for each in pickletools.opcodes]
    limits = firkin.Limits(max_bytes=1 << 24)
    values = [
        PLAIN["constants"],
        PLAIN["standard"],
        *(v for k, v in ARRAYS.items() if k != "layouts"),
    ]
    refused = 0
    for data in [
        dumps(value, protocol=protocol)
        for value in values
        for dumps in (pickle.dumps, joblib_bytes)
    ]:
        for _ in range(150):
            damaged = bytearray(data)
            at = chance.randrange(len(data))
            damaged[at] = chance.choice(
                [*opcodes, *[(data[at] + step) % 256 for step in (-1, 1)] * 30]
            )
            try:
                firkin.loads(damaged, limits=limits)
            except firkin.Error:
                refused += 1
    assert refused > 1000


@pytest.mark.parametrize("name", FILES)
def test_changed_line_endings_are_named(name):
    data = (
        FILES[name]
        if b"\n" in FILES[name]
        else COMPRESSORS[name](pickle.dumps(random.Random(0).randbytes(999)))
    )
    with pytest.raises(firkin.CorruptFileError, match=r"as text.*line endings"):
        firkin.loads(data.replace(b"\n", b"\r\n"))


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
@pytest.mark.parametrize("value", [SMALL, np.float32], ids=["dict", "name"])
def test_a_text_pickle_with_other_line_endings_is_named(value, ending):
    with pytest.raises(firkin.CorruptFileError, match="line endings"):
        firkin.loads(pickle.dumps(value, 0).replace(b"\n", ending))


def test_line_endings_in_its_own_text_are_not_blamed():
    with pytest.raises(firkin.CorruptFileError, match="truncated"):
        firkin.loads(pickle.dumps(["a\r\nb\r\n", "more"])[:-3])


@pytest.mark.parametrize("target", ["utf-8", "utf-16"])
@pytest.mark.parametrize("encoding", ["latin-1", "cp1252"])
def test_a_changed_encoding_is_named(encoding, target):
    with pytest.raises(firkin.CorruptFileError, match=r"pickle.*as text"):
        firkin.loads(FILES["protocol 4"].decode(encoding, "replace").encode(target))


def tar_of(data):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        member = tarfile.TarInfo("model.pkl")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def array_with(**changes):
    make, args, state = np.arange(2).__reduce__()
    parts = dict(zip(("version", "shape", "dtype", "fortran", "data"), state, strict=True))
    return pickle.dumps({"w": Reduces(make, args, tuple({**parts, **changes}.values()))})


def dtype_with(fields, size, flags=0):
    state = (3, "|", None, tuple(fields), fields, size, 1, flags)
    return Reduces(np.dtype, (f"V{size}", False, True), state)


REFUSED = {
    "several were written": pickle.dumps(1) + pickle.dumps(2),
    "other bytes follow": pickle.dumps(1) + b"\x01\x02",
    "protocol 6.*Upgrade": b"\x80\x06N.",
    "out-of-band": pickle.dumps(np.arange(3), 5, buffer_callback=[].append),
    "persistent id": b"\x80\x02K\x01Q.",
    "table of extensions": b"\x80\x02\x82\x01.",
    "torch.save": pickle.dumps(0x1950A86A20F9469CFC6C, 2) + pickle.dumps(1002, 2),
    "tar archive": tar_of(pickle.dumps(1)),
    "holds a firkin file": gzip.compress(firkin.dumps(1)),
    "gzip.*Unpacked.*HTML": gzip.compress(b"<html>"),
    "not a firkin file or a pickle": b"col1,col2\n1,2\n3,4\n",
    "begins with 'Not Found": b"Not Found",
    "at byte 3: 0xff is not an opcode": b"\x80\x02N\xff.",
    "never gave": b"\x80\x02j\xff\xff\xff\xff.",
    "truncated": b"\x80\x04\x8e" + (2**62).to_bytes(8, "little"),
    "state of a class": b"\x80\x02ccollections\nOrderedDict\n}b.",
    "twice": b"\x80\x02ccollections\nOrderedDict\n)R}b}b.",
    "not a container": b"\x80\x02cos\nenviron\nNNs.",
    r"model\['w'\].*bytes do not fit": array_with(shape=(3,)),
    "shape is negative": array_with(shape=(-2,)),
    "too large": array_with(shape=(2**62, 4)),
    "raw bytes stand in": array_with(dtype=np.dtype("O")),
    "raw bytes stand in for an array": array_with(dtype=dtype_with({"o": (np.dtype("O"), 0)}, 8)),
    "field outside the record": array_with(dtype=dtype_with({"n": (np.dtype("i8"), 4)}, 8)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_the_cause_is_named(cause):
    for read in (
        firkin.loads,
        lambda data: firkin.audit(io.BytesIO(data)),
        lambda data: firkin.inspect(io.BytesIO(data)),
    ):
        with pytest.raises((firkin.CorruptFileError, firkin.IncompatibleError), match=cause):
            read(REFUSED[cause])


@pytest.fixture
def stranger(tmp_path, monkeypatch):
    """A module that is not trusted, and that no test may import unless it says so."""
    (tmp_path / "stranger.py").write_text("calls = []\ndef note(*args): calls.append(args)\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("stranger", None)


NAME = b"cstranger\nnote\n"
CALL = NAME + b")R"
PLACEHOLDER = Reduces(os.getcwd, ())


def around(data, inner):
    """`data`, with `inner` in place of each mention of os.getcwd."""
    return data.replace(b"cposix\ngetcwd\n", inner)


def helper_given(helper, *args):
    return around(pickle.dumps(Reduces(helper, args), 2), NAME)


UNLISTED = {
    "called": CALL + b".",
    "held": b"(" + NAME + b"l.",
    "instance": b"(istranger\nnote\n.",
    "from the memo": b"\x80\x04\x8c\x08stranger\x940\x8c\x04note\x940h\x00h\x01\x93.",
    "discarded call": b"\x80\x02" + CALL + b"0K\x01.",
    "discarded name": b"\x80\x02(" + NAME + b"1K\x01.",
    "unused argument": around(
        pickle.dumps(
            Reduces(
                np._core.multiarray._reconstruct,
                (np.ndarray, PLACEHOLDER, b"b"),
                np.arange(2).__reduce__()[2],
            ),
            2,
        ),
        NAME,
    ),
    "_reconstructor": helper_given(copyreg._reconstructor, os.getcwd, object, None),
    "random": helper_given(np.random._pickle.__dict__["__generator_ctor"], "PCG64", os.getcwd),
    "_ufunc_reconstruct": b"cnumpy.core\n_ufunc_reconstruct\n(Vstranger\nVnote\ntR.",
    "newObj": b"csklearn.neighbors._kd_tree\nnewObj\n(" + NAME + b"tR.",
    "Cython": b"cany\n__pyx_unpickle_X\n(" + NAME + b"I1\nNtR.",
}


@pytest.mark.usefixtures("stranger")
@pytest.mark.parametrize("name", UNLISTED)
def test_an_unlisted_name_is_reported_and_never_imported(name):
    data = UNLISTED[name]
    with quiet():
        assert "stranger.note" in firkin.audit(io.BytesIO(data)).needs
        assert "stranger.note" in firkin.inspect(io.BytesIO(data)).names
        with pytest.raises(firkin.UntrustedError, match=r"stranger\.note"):
            firkin.loads(data)
    assert "stranger" not in sys.modules


def test_the_pickle_inside_a_joblib_array_is_judged_too():
    assert firkin.audit(joblib_bytes(np.array([PLACEHOLDER]))).needs == ("posix.getcwd",)


def test_getattr_reaches_only_the_exact_names_that_are_listed():
    assert firkin.audit(pickle.dumps(Reduces(getattr, (np.zeros(1), "tofile")))).needs == (
        "numpy.ndarray.tofile",
    )
    assert firkin.audit(pickle.dumps(Reduces(getattr, (np.mean, "__globals__")))).needs == (
        "numpy.mean.__globals__",
    )


@pytest.mark.usefixtures("stranger")
def test_a_discarded_call_is_made_once_it_is_trusted():
    assert firkin.loads(UNLISTED["discarded call"], trust="stranger.note") == 1
    assert sys.modules["stranger"].calls == [()]


@pytest.mark.parametrize(
    ("limit", "data"),
    [
        ("max_bytes", gzip.compress(pickle.dumps(np.zeros(1000)))),
        ("max_bytes", joblib_bytes([np.zeros(10_000)])),
        ("max_nodes", pickle.dumps(list(range(1001)))),
        ("max_nodes", joblib_bytes(np.array([None] * 1001))),
        ("max_depth", b"]" * 1002 + b"a" * 1001 + b"."),
        ("max_int_bytes", pickle.dumps(2**8100)),
        ("max_int_bytes", pickle.dumps(2**8100, 0)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_lowered_limit_trips_and_is_named(limit, data):
    with pytest.raises(firkin.LimitError, match=f"{limit} is 1000"):
        firkin.loads(data, limits=firkin.Limits(**{limit: 1000}))
    assert firkin.audit(io.BytesIO(data)).safe
