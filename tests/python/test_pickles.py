"""A pickle or joblib file loads as pickle or joblib would load it, with nothing run."""

import bz2
import collections
import datetime
import enum
import gzip
import io
import lzma
import pickle
import zlib

import joblib
import lz4.frame
import numpy as np
import pytest
import zstandard
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

import firkin
from support import Reduces, assert_same, quiet

PROTOCOLS = range(6)


def strided():
    return np.arange(24.0).reshape(2, 3, 4).transpose(1, 2, 0)


def with_objects():
    dtype = [
        *((code, code) for code in ("?", "i2", "u8", "f2", ">f4", "c8", "S2", "U2", "O")),
        *((code, code) for code in ("M8[D]", "M8[s]", "M8[ns]", "M8[M]", "m8[h]")),
        ("pair", "f8", 2),
        ("things", "O", 2),
        ("inner", [("n", "i4"), ("o", "O")]),
    ]
    times = ("1969-02-03", "2020-01-02T03:04:05", "NaT", "1999-12", -30)
    row = (
        True,
        -2,
        2**63,
        6e-8,
        1.5,
        1 - 2j,
        b"a",
        "é",
        [1],
        *times,
        (1, 2),
        ("a", None),
        (3, "x"),
    )
    return np.array([row, row], dtype)


def objects(shape, order="C"):
    return np.array([str(i) for i in range(np.prod(shape))], object).reshape(shape, order=order)


PLAIN = {
    "constants": [None, True, False, Ellipsis, NotImplemented, type(None), int, len, str.lower],
    "integers": [
        sign * 2**bits + step
        for bits in (0, 7, 8, 16, 31, 32, 63, 64, 71, 3000)
        for sign in (1, -1)
        for step in (-1, 0)
    ],
    "floats": [0.0, -0.0, 0.1, 5e-324, 1.7976931348623157e308, float("inf"), float("nan"), 1 - 2j],
    "strings": ["", "a\\u0041\\\n\r\0\x1a", "ÿ€😀\ud800", "é" * 70_000, "ends\r"],
    "bytes": [b"", bytes(range(256)), b"\xff" * 70_000, bytearray(), bytearray(b"\xfe" * 5000)],
    "containers": [
        (),
        (1,),
        (1, 2, 3, 4),
        [],
        {},
        set(),
        frozenset(),
        {1, "a"},
        frozenset({(1, 2)}),
    ],
    "long containers": [list(range(2500)), {i: [str(i)] for i in range(2500)}, set(range(2500))],
    "standard": [
        range(1, 9, 2),
        slice(1, None),
        collections.OrderedDict(b=1, a=2),
        datetime.date(2016, 2, 29),
        collections.defaultdict(list, a=[1]),
    ],
}
ARRAYS = {
    "numbers": [np.arange(6).astype(code) for code in "?bBhHiIlLefdgFDG"],
    "big-endian": [
        np.arange(3).astype(code) for code in (">i4", ">c16", ">U2", ">i2,>f8", ">i2,<f8", ">M8[s]")
    ],
    "layouts": [
        strided(),
        strided().T,
        strided()[::2],
        np.asfortranarray(strided()),
        np.array(2.5),
        np.zeros((2, 0)),
        np.arange(40_000.0),
    ],
    "strings": [
        np.array(["a", "€"]),
        np.array([b"a", b"bc"]),
        np.array(["x", None], np.dtypes.StringDType(na_object=None)),
    ],
    "times": [np.array([1, "NaT"], code) for code in ("M8[ns]", "M8[10D]", "m8[s]", "m8")],
    "structs": [
        np.ones(2, np.dtype([("a", "u1"), ("b", "f8", (2, 2))], align=True)),
        np.ones(2, [(("title", "a"), "i4"), ("b", [("c", "f4")])]),
        np.rec.array([(1, 2.0)], names="a,b"),
        np.ones(2, np.dtype("f8", metadata={"unit": "m"})),
    ],
    "objects": [
        objects((2, 3)),
        objects((2, 3), "F"),
        objects((0,)),
        with_objects(),
        with_objects()[0],
    ],
    "scalars": [
        np.float32(0.1),
        np.bool_(True),
        np.str_("é"),
        np.str_(""),
        np.bytes_(b""),
        np.datetime64("2016"),
        np.ones(1, "i4,f8")[0],
    ],
    "dtypes": [
        np.dtype("f4"),
        np.dtype(("i2", (2, 3))),
        np.dtype("O"),
        np.dtype("U"),
        np.float64,
        np.log1p,
        np.mean,
    ],
    "subclasses": [
        np.arange(4).reshape(2, 2).view(np.matrix),
        np.ma.array(np.asfortranarray(strided()), mask=strided() % 5 == 0, fill_value=7),
        np.ma.array(objects((2,)), mask=[0, 1], fill_value="-"),
        np.ma.array(
            np.ones(2, [("a", "f8", 2), ("b", "i4")]),
            mask=[((0, 1), 1), ((1, 0), 0)],
            fill_value=(0, 0),
        ),
        np.ma.masked,
    ],
    "random": [
        np.random.RandomState(1),
        np.random.SeedSequence(5).spawn(2)[1],
        *(
            np.random.Generator(getattr(np.random, name)(2))
            for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
        ),
    ],
}
VALUES = {**PLAIN, **{f"numpy {name}": value for name, value in ARRAYS.items()}}


def joblib_bytes(value, **options):
    file = io.BytesIO()
    joblib.dump(value, file, **options)
    return file.getvalue()


def assert_same_arrays(actual, expected):
    assert_same(actual, expected)
    for a, b in zip(actual, expected, strict=True):
        if isinstance(a, np.ndarray):
            assert (
                a.flags.c_contiguous,
                a.flags.f_contiguous,
                a.flags.writeable,
                a.dtype.metadata,
            ) == (b.flags.c_contiguous, b.flags.f_contiguous, b.flags.writeable, b.dtype.metadata)
            assert a.flags.aligned


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("name", VALUES)
def test_a_pickle_loads_as_pickle_loads_it(name, protocol):
    data = pickle.dumps(VALUES[name], protocol)
    assert_same_arrays(firkin.loads(data), pickle.loads(data))


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize("name", ARRAYS)
def test_a_joblib_file_loads_as_joblib_loads_it(name, protocol):
    data = joblib_bytes(ARRAYS[name], protocol=protocol)
    expected = joblib.load(io.BytesIO(data))
    if name == "subclasses":
        expected[0] = expected[0].view(np.matrix)  # Under numpy 2, joblib forgets the class.
    assert_same_arrays(firkin.loads(data), expected)


@pytest.mark.parametrize(
    "home", [b"numpy.core.umath", b"scipy.stats._discrete_distns", b"__main__"]
)
def test_a_ufunc_is_numpys_wherever_an_old_release_found_it(home):
    assert (
        firkin.loads(b"cnumpy.core\n_ufunc_reconstruct\n(S'%b'\nS'log1p'\ntR." % home) is np.log1p
    )


def test_a_read_only_array_stays_so_where_the_protocol_says():
    array = np.arange(3)
    array.flags.writeable = False
    assert [firkin.loads(pickle.dumps(array, p)).flags.writeable for p in (4, 5)] == [True, False]


MODEL = {"weights": np.arange(30_000.0), "labels": np.array(["a", None], object), "n": 3}
COMPRESSORS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "zlib": zlib.compress,
    "lz4": lz4.frame.compress,
    "zstd": zstandard.compress,
}


@pytest.mark.parametrize("name", COMPRESSORS)
def test_any_compression_is_told_by_content(name, tmp_path):
    compress = COMPRESSORS[name]
    data = pickle.dumps(MODEL, 4)
    forms = [
        compress(data),
        compress(data[:99]) + compress(data[99:]),
        compress(joblib_bytes(MODEL, compress=1)),
    ]
    if name != "zstd":
        forms.append(joblib_bytes(MODEL, compress=(name, 1)))
    for form in forms:
        (tmp_path / "model.firkin").write_bytes(form)
        assert_same(firkin.load(tmp_path / "model.firkin"), MODEL)
        assert f", {name}" in firkin.inspect(form).environment["source"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_sharing_and_cycles_are_kept(protocol):
    array, cells, pair = np.arange(3), np.empty(1, object), ([],)
    cells[0] = cells
    pair[0].append(pair)
    model = [array, array, cells, pair, collections.OrderedDict()]
    model[4]["model"] = model
    loaded = firkin.loads(pickle.dumps(model, protocol))
    assert loaded[0] is loaded[1]
    assert loaded[2][0] is loaded[2]
    assert loaded[3][0][0] is loaded[3]
    assert loaded[4]["model"] is loaded


def test_arrays_that_were_pickled_from_the_same_bytes_do_not_share_memory():
    make, args, state = np.zeros(2000).__reduce__()
    first, second = firkin.loads(pickle.dumps([Reduces(make, args, state) for _ in range(2)]))
    assert not np.shares_memory(first, second)


def test_a_deep_pickle_needs_no_recursion():
    loaded = firkin.loads(b"]" * 100_000 + b"a" * 99_999 + b".")
    depth = 0
    while loaded:
        loaded, depth = loaded[0], depth + 1
    assert depth == 99_999


class Plain:
    class Inner:
        pass

    def method(self):
        return self.value


class Keywords:
    def __new__(cls, *, size):
        made = super().__new__(cls)
        made.size = size
        return made

    def __getnewargs_ex__(self):
        return (), {"size": self.size}


def set_value(target, state):
    target.value = state


class Setter:
    def __reduce__(self):
        return Setter, (), self.value, None, None, set_value


class Holder:
    def __init__(self, items):
        self.items = items

    def __reduce__(self):
        return Holder, (self.items,)


class Items(list):
    pass


class Table(dict):
    pass


class Metres(float):
    pass


class Tagged(np.ndarray):
    def __reduce__(self):
        make, args, state = super().__reduce__()
        return make, args, (state, self.tag)

    def __setstate__(self, state):
        super().__setstate__(state[0])
        self.tag = state[1]


class Colour(enum.Enum):
    RED = 1


Point = collections.namedtuple("Point", "x y")


def own_objects():
    plain, setter, items, tagged = Plain(), Setter(), Items([1]), np.arange(3).view(Tagged)
    plain.value = setter.value = items.note = tagged.tag = "kept"
    return [
        plain.method,
        Plain.Inner(),
        setter,
        items,
        Table(a=1),
        Metres(2),
        Point(1, 2),
        tagged,
        Colour.RED,
    ]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_callers_classes_need_only_their_own_names(protocol):
    holder = Holder([])
    holder.items.append(holder)
    model = [*own_objects(), Keywords(size=2) if protocol >= 4 else None]
    data = pickle.dumps([model, holder], protocol)
    needs = firkin.audit(data).needs
    assert {name.partition(".")[0] for name in needs} == {__name__}
    loaded, holder = firkin.loads(data, trust=needs)
    assert_same(loaded, model)
    assert holder.items[0] is holder


@pytest.fixture(scope="module")
def fitted():
    X, y = load_iris(return_X_y=True)
    models = [
        RandomForestClassifier(3, random_state=np.random.RandomState(0)),
        HistGradientBoostingClassifier(max_iter=2),
        KNeighborsClassifier(algorithm="kd_tree"),
    ]
    return X, [model.fit(X, y) for model in models]


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize("dumps", [pickle.dumps, joblib_bytes], ids=["pickle", "joblib"])
def test_estimators_load_with_no_trust_and_nothing_is_unpickled(fitted, dumps, protocol):
    X, models = fitted
    data = dumps(models, protocol=protocol)
    firkin.loads(data)
    with quiet():
        loaded = firkin.loads(data)
    for copy, model in zip(loaded, models, strict=True):
        assert_same(copy.predict_proba(X), model.predict_proba(X))


def test_inspect_says_what_the_file_is_and_who_wrote_it(fitted):
    import sklearn

    found = firkin.inspect(joblib_bytes(fitted[1], compress=3, protocol=4))
    assert found.environment == {
        "source": "joblib file, protocol 4, zlib",
        "packages": {"scikit-learn": sklearn.__version__},
        "inferred": {"joblib": ">=1.2", "numpy": ">=2", "python": ">=3.4"},
    }
    assert (found.format_version, found.metadata) == (0, {})
    assert str(found).startswith("joblib file, protocol 4, zlib: ")
    assert "RandomForestClassifier" in found.tree


def test_open_files_parts_and_mappings_work_as_for_any_file(tmp_path):
    joblib.dump(MODEL, tmp_path / "m")
    assert_same(firkin.load(tmp_path / "m", only="['labels']"), MODEL["labels"])
    mapped = firkin.load(tmp_path / "m", mmap_mode="r")
    assert_same(mapped, MODEL)
    assert not mapped["weights"].flags.writeable
    (tmp_path / "n").write_bytes(b"header" + pickle.dumps(MODEL))
    with open(tmp_path / "n", "rb") as file:
        file.seek(6)
        assert_same(firkin.load(file), MODEL)


def test_a_cython_class_needs_only_its_own_name_and_its_layout_is_checked():
    from sklearn.cluster._hierarchical_fast import WeightedEdge

    helper, (cls, checksum, state) = WeightedEdge(0.5, 1, 2).__reduce__()
    loaded = firkin.loads(pickle.dumps(Reduces(helper, (cls, checksum, state))), trust=cls)
    assert (loaded.weight, loaded.a, loaded.b) == (0.5, 1, 2)
    with pytest.raises(firkin.IncompatibleError, match="checksum"):
        firkin.loads(pickle.dumps(Reduces(helper, (cls, checksum + 1, state))), trust=cls)
