"""Arrays of every dtype and layout, views that share memory, and random generators."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import firkin
from support import adapted, assert_same, needs_of, round_trip

PADDED = np.dtype([("a", "u1"), ("b", ">f8"), ("c", "i2", (2, 3))], align=True)
DTYPES = [
    *(np.dtype(code).newbyteorder(order) for code in "?bBhHiIlLqQefdgFDG" for order in "<>"),
    *map(np.dtype, ("M8[25ms]", ">m8[Y]", "M8", "S3", "V5", PADDED, [("inner", PADDED, 2)], [])),
    np.dtype(
        {
            "names": ["x", "y"],
            "formats": ["i4", "i2"],
            "offsets": [4, 4],
            "titles": ["X", None],
            "itemsize": 12,
        }
    ),
    np.dtype(("i4", {"low": ("i2", 0), "high": ("i2", 2)})),
    np.dtype("f4", metadata={"unit": "m"}),
    np.dtype((np.record, [("a", "f4")])),
]
LAYOUTS = {
    "c": lambda a: a,
    "fortran": np.asfortranarray,
    "permuted": lambda a: a.transpose(1, 0, 2),
    "reversed": lambda a: a[::-1, :, ::-1],
    "gaps": lambda a: a[:, ::2, 1:3],
    "broadcast": lambda a: np.broadcast_to(a[0, :, :1], (2, 3, 4)),
    "windows": lambda a: sliding_window_view(a.ravel(), 5),
    "zero_d": lambda a: a[1, 1, 1, ...],
    "empty": lambda a: a[:, :0],
}


def is_padded(dtype):
    return bool(dtype.names) or dtype.char in "gG"


def filled(dtype):
    if dtype.type in (np.longdouble, np.clongdouble) or dtype.itemsize == 0:
        return (
            (np.arange(24) / 3).astype(dtype).reshape(2, 3, 4)
            if dtype.itemsize
            else np.zeros((2, 3, 4), dtype)
        )
    noise = np.random.default_rng(0).integers(
        0, 2 if dtype.kind == "b" else 256, 24 * dtype.itemsize, "u1"
    )
    return noise.view(dtype).reshape(2, 3, 4)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_in_every_layout(dtype):
    for name, layout in LAYOUTS.items():
        array = layout(filled(dtype))
        loaded = round_trip(array)
        assert_same(loaded, array)
        described = [
            (
                a.dtype.type,
                a.dtype.descr if a.dtype.names != ("x", "y") else 0,
                a.dtype.metadata,
                a.dtype.isalignedstruct,
                a.flags.writeable,
            )
            for a in (loaded, array)
        ]
        assert described[0] == described[1], name
        if name not in ("gaps", "broadcast", "empty") and dtype.itemsize and not is_padded(dtype):
            assert loaded.strides == array.strides, name
    assert_same(round_trip([dtype, filled(dtype)[1, 1, 1]]), [dtype, filled(dtype)[1, 1, 1]])


@pytest.mark.parametrize(
    "array",
    [
        np.array(["é", "\U0001f600x"], ">U4"),
        np.array(["é", "long text " * 9], "T"),
        np.array(["a", None], np.dtypes.StringDType(na_object=None, coerce=False)),
        np.array(["a", np.nan], np.dtypes.StringDType(na_object=np.nan)),
        np.asfortranarray(np.array([[1, None], [{"k": 2}, np.nan]], object)),
        np.fromiter([np.array(1.5), [1], np.arange(2)], object),
        np.array([(1, [2], ["a", None])], [("n", "M8[ns]"), ("o", "O"), ("pair", "O", 2)]),
        np.empty((0, 3), object),
        np.eye(2).view(np.matrix),
        np.rec.array([(1, 2.5)], [("a", "i4"), ("b", "f8")]),
        np.char.array(["ab"]),
        np.array([(1, "a")], "i4,O")[0],
        np.str_(""),
        np.bytes_(b""),
        np.str_("é"),
        np.polynomial.Chebyshev([1, 2], domain=[0, 5]),
        np.poly1d([1, 2]),
        np.ma.masked,
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_arrays_of_text_and_objects_and_their_kin(array):
    loaded = round_trip(array)
    assert_same(loaded, array)
    assert repr(loaded) == repr(array)
    if isinstance(array, np.ndarray):
        assert loaded.flags.f_contiguous == array.flags.f_contiguous


@pytest.mark.parametrize(
    "masked",
    [
        np.ma.array([1, 2], mask=[0, 1], fill_value=7, hard_mask=True),
        np.ma.array(np.ones(2, "i1")),
        np.ma.array([(1, 2.0)], dtype="i4,f8", mask=[(0, 1)]),
        np.ma.array([{}, None], dtype=object, mask=[0, 1]),
        np.ma.array(1.5, mask=True),
    ],
)
def test_masked_array(masked):
    loaded = round_trip(masked)
    assert (repr(loaded), loaded.hardmask) == (repr(masked), masked.hardmask)
    assert_same(loaded.data, masked.data)
    assert (loaded.mask is np.ma.nomask) == (masked.mask is np.ma.nomask)


def test_a_memory_map_becomes_an_ordinary_array(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(5))
    loaded = round_trip(np.load(tmp_path / "x.npy", mmap_mode="r"))
    assert_same(loaded, np.arange(5))
    assert loaded.flags.writeable


def random_view(rng, base):
    view = base.transpose(rng.permutation(base.ndim))
    bounds = (sorted(rng.integers(0, extent + 1, 2)) for extent in view.shape)
    view = view[tuple(slice(low, high, rng.integers(1, 3)) for low, high in bounds)]
    return view[::-1] if rng.random() < 0.3 else view


@pytest.mark.parametrize("dtype", ["i8", "O", np.dtype("i1,i8", align=True)], ids=str)
def test_views_share_memory_exactly_when_they_did(dtype):
    rng = np.random.default_rng(0)
    for _ in range(150):
        base = np.arange(7 * 8).astype(dtype).reshape(7, 8)
        views = [random_view(rng, base) for _ in range(rng.integers(2, 6))]
        loaded = round_trip(views)
        assert_same(loaded, views)
        for each in (loaded, views):
            for number, view in enumerate(each):
                view[...] = -number
        assert_same(loaded, views)


def test_views_of_several_dtypes_stay_aligned():
    base = np.arange(10.0)
    odd, doubles = round_trip([base.view("u1")[3:20], base[1:]])
    assert doubles.flags.aligned
    assert np.shares_memory(odd, doubles)


SECRET = np.frombuffer(b"SECRET!!", "f8")[0]


@pytest.mark.parametrize(
    "pick",
    [
        lambda x: x[:100],
        lambda x: x[:, 3],
        lambda x: x[::500, ::2],
        lambda x: [x[:, 0], x[:, 1], x[-1:, 2:]],
        lambda x: np.broadcast_to(x[5], (10**6, 100)),
    ],
)
def test_a_slice_of_a_large_array_is_stored_alone(pick):
    large = np.full((5000, 100), SECRET)
    saved = pick(large)
    for view in saved if isinstance(saved, list) else [saved]:
        (view if view.flags.writeable else large[5])[...] = 1
    data = firkin.dumps(saved, compress="none")
    assert b"SECRET" not in data
    assert len(data) < 82_000


def test_what_lies_between_overlapping_views_or_in_padding_is_not_stored():
    table = np.full((50, 8), SECRET)
    table[:, :3] = 1
    records = np.full(4 * 100, SECRET).view(
        np.dtype({"names": ["a"], "formats": ["f8"], "itemsize": 32})
    )
    records["a"] = 1
    cells = np.full((4, 4), "SECRET", object)
    cells[:, :3] = 1
    saved = [
        table[:, :2],
        table[:, 1:3],
        records,
        records[:5],
        records[7],
        cells[:, :2],
        cells[:, 1:3],
    ]
    assert b"SECRET" not in firkin.dumps(saved, compress="none")
    assert_same(round_trip(saved), saved)


def test_a_large_strided_array_crosses_chunks_whole():
    array = np.random.default_rng(0).integers(0, 256, (3000, 700, 3), "u1").view("S3")[::2, 1:]
    assert_same(round_trip(array), array)


def test_an_object_array_that_holds_itself():
    array = np.empty(2, object)
    array[0], array[1] = array, array[:1]
    loaded = round_trip(array)
    assert loaded[0] is loaded
    assert loaded[1][0] is loaded


@pytest.mark.parametrize("name", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_generators_go_on_from_where_they_were(name):
    bits = getattr(np.random, name)(7)
    modern, legacy = np.random.Generator(bits), np.random.RandomState(bits)
    modern.spawn(2)
    modern.integers(10, dtype=np.uint32)
    legacy.standard_normal()

    def draw(modern, legacy):
        return [
            legacy.standard_normal(2),
            modern.integers(99, size=3, dtype="u4"),
            modern.spawn(1)[0].random(),
        ]

    assert_same(draw(*round_trip((modern, legacy))), draw(modern, legacy))


def test_generators_without_a_seed_sequence():
    generators = [np.random.RandomState(3), np.random.Philox(key=5)]
    assert_same(round_trip(generators), generators)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("MT19937", lambda state: state["state"].update(pos=625)),
        ("MT19937", lambda state: state["state"].update(pos=-1)),
        ("MT19937", lambda state: state["state"].update(key=np.zeros(623, "u4"))),
        ("Philox", lambda state: state.update(buffer_pos=-1)),
        ("Philox", lambda state: state.update(buffer_pos=5)),
    ],
)
def test_a_position_outside_the_generator_is_refused(name, change):
    cls = getattr(np.random, name)
    state = cls(0).state
    change(state)
    with pytest.raises(firkin.CorruptFileError, match=f"impossible {name}"):
        round_trip(adapted(cls, "numpy.bit_generator", None, seed_seq=None, state=state))


def test_a_record_array_cannot_pose_as_an_address():
    records = np.zeros(1, [("__array_interface__", "O")]).view(np.recarray)
    assert needs_of(records) == ("numpy.rec.recarray",)
