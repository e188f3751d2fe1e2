"""Arrays come back bit for bit, and take about as many bytes as they hold information."""

import io
import threading

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse

import firkin
from support import assert_same, needs_of, round_trip, run_python

COUNT = 200_000
DTYPES = [
    *("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"),
    *(">f4", ">i8", "M8[ns]", "m8[s]", "S1", "S11", "S300", "U1", "U7", "V3", "i2,f8,S3"),
    ml_dtypes.bfloat16,
    ml_dtypes.float8_e4m3fn,
]


def rng():
    return np.random.default_rng(0)


def normal(dtype, count=COUNT):
    return (rng().standard_normal(count) / 20).astype(dtype)


def checked_size(obj, **options):
    """The bytes that `obj` takes beyond those of an empty file, once it is seen to come back."""
    data = firkin.dumps(obj, **options)
    assert_same(firkin.loads(data), obj)
    return len(data) - len(firkin.dumps(np.zeros(0), **options))


def patterned_bytes(random, size):
    """Arbitrary bits, with enough order of a random kind that some coding takes them."""
    data = random.integers(0, 256, size, np.uint8)
    period = int(random.choice([1, 2, 4, 8, 11]))
    for column in range(period):
        data[column::period] &= random.choice([0, 1, 0x87, 0xFF, 0xFF]).astype(np.uint8)
    if random.random() < 0.3:
        data[size // 2 :] = data[: size - size // 2]
    return data


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_arbitrary_bits_come_back(dtype):
    random, item = rng(), np.dtype(dtype).itemsize
    for size in (4_100, 30_000, 70_001, 150_000, 2**20 + item):
        array = patterned_bytes(random, size // item * item).view(dtype)
        for compress in ("auto", "max") if size < 50_000 else ("auto",):
            loaded = round_trip(array, compress=compress)
            assert loaded.dtype == array.dtype
            assert loaded.tobytes() == array.tobytes()


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ml_dtypes.bfloat16], ids=str)
def test_nan_payloads_and_negative_zero_come_back(dtype):
    array = normal(dtype)
    bits = array.view(f"u{array.itemsize}")
    bits[::101] = np.iinfo(bits.dtype).max - np.arange(bits[::101].size, dtype=bits.dtype) % 64
    array[1::103], array[2::107] = -0.0, np.inf
    assert checked_size(array) < 0.9 * array.nbytes


@pytest.mark.parametrize(
    ("array", "bits_each"),
    [
        pytest.param(normal("f2"), 13.7, id="float16"),
        pytest.param(normal(ml_dtypes.bfloat16), 10.6, id="bfloat16"),
        pytest.param(normal(ml_dtypes.bfloat16).view("u2"), 10.6, id="bfloat16 as uint16"),
        pytest.param(normal("f4"), 26.6, id="float32"),
        pytest.param(normal("f8"), 56, id="float64"),
        pytest.param(normal("f4").astype("f8"), 27, id="float32 as float64"),
        pytest.param(normal("f4").view("c8"), 53.2, id="complex64"),
        pytest.param(np.linspace(0, 1, COUNT), 0.5, id="a grid"),
        pytest.param(rng().integers(0, 10, COUNT), 3.4, id="labels"),
        pytest.param(rng().integers(-100, 100, COUNT), 7.8, id="either side of zero"),
        pytest.param(np.arange(COUNT), 0.01, id="a range"),
        pytest.param(np.sort(rng().integers(0, 100 * COUNT, COUNT)), 8.3, id="sorted"),
        pytest.param(
            scipy.sparse.random(1000, 20_000, 0.01, "csr", random_state=rng()).indices,
            8.5,
            id="sparse indices",
        ),
        pytest.param(
            (1_700_000_000 + rng().integers(1, 65, COUNT).cumsum())
            .astype("M8[s]")
            .astype("M8[ns]"),
            6.1,
            id="whole seconds",
        ),
        pytest.param(rng().random(COUNT) < 0.5, 1.02, id="booleans"),
        pytest.param(rng().random(COUNT) < 0.01, 0.1, id="rare booleans"),
        pytest.param(
            np.char.add("id-", rng().integers(10**7, 10**8, 50_000).astype("U8")), 28, id="U"
        ),
        pytest.param(
            np.char.add(b"id-", rng().integers(10**7, 10**8, 50_000).astype("S8")), 28, id="S"
        ),
        pytest.param(np.zeros(COUNT), 0.01, id="zeros"),
        pytest.param(normal("f8") * (rng().random(COUNT) < 0.05), 8, id="mostly zeros"),
        pytest.param(np.tile(normal("f4", 100_003), 2), 14, id="one distant repeat"),
        pytest.param(normal("f8").round(3), 15, id="few distinct values"),
    ],
)
def test_arrays_take_about_what_they_hold(array, bits_each):
    assert checked_size(array) * 8 / array.size < bits_each


def test_noise_is_stored_raw_and_can_be_mapped(tmp_path):
    noise = rng().integers(0, 2**32, 600_000, np.uint32).view("f4")
    path = tmp_path / "noise.firkin"
    firkin.dump(noise, path)

    assert noise.tobytes() in path.read_bytes()
    assert not firkin.load(path, mmap=True).flags.writeable


def test_small_arrays_of_mixed_types_shrink_as_large_ones_do():
    weights = np.split(normal("f4"), 400)
    labels = np.split(rng().integers(0, 10, COUNT), 400)
    mixed = [(w.copy(), y.copy()) for w, y in zip(weights, labels, strict=True)]

    apart = checked_size(np.concatenate(weights)) + checked_size(np.concatenate(labels))
    assert checked_size(mixed) < 1.05 * apart


def test_max_is_never_larger_than_auto():
    random = rng()
    for dtype in ("u1", "f2", "f4", "i8", "S8") * 6:
        sizes = 8 * random.integers(1, 2000, 3)
        arrays = [patterned_bytes(random, size).view(dtype) for size in sizes]
        assert len(firkin.dumps(arrays, compress="max")) <= len(firkin.dumps(arrays))


def test_max_finds_more():
    array = normal("f8", 20_000).round(3)
    assert checked_size(array, compress="max") < 0.95 * checked_size(array)


def test_none_adds_under_a_thousandth():
    array = normal("f4", 1_000_000)
    assert array.nbytes <= checked_size(array, compress="none") < 1.001 * array.nbytes


def test_the_thread_count_does_not_change_the_file(monkeypatch):
    model = [normal("f4", 1_000_000), np.arange(500_000), np.tile(normal("f8", 1000), 300)]
    files = set()
    for threads in ("1", "2", "7"):
        monkeypatch.setenv("FIRKIN_THREADS", threads)
        files.add(firkin.dumps(model))
    assert len(files) == 1


def test_an_array_that_changes_during_the_save_still_makes_a_valid_file():
    array = np.zeros(2_000_000, np.int32)
    done = threading.Event()

    def scribble():
        random = rng()
        while not done.is_set():
            array[:] = random.integers(0, 200, array.size, np.int32)

    thread = threading.Thread(target=scribble)
    thread.start()
    try:
        files = [firkin.dumps(array) for _ in range(5)]
    finally:
        done.set()
        thread.join()
    for data in files:
        loaded = firkin.load(io.BytesIO(data))
        assert 0 <= loaded.min() <= loaded.max() < 200


def test_every_scalar_type_of_ml_dtypes_loads_with_no_trust():
    types = [t for t in vars(ml_dtypes).values() if isinstance(t, type) and np.generic in t.__mro__]
    model = [(cls, np.dtype(cls), np.zeros(3, cls), np.zeros(1, cls)[0]) for cls in types]

    assert ml_dtypes.bfloat16 in types
    assert needs_of(model) == ()
    assert_same(round_trip(model), model)


def test_bfloat16_loads_in_a_process_that_has_not_imported_it(tmp_path):
    path = tmp_path / "weights.firkin"
    firkin.dump(np.array([1.5, -2], ml_dtypes.bfloat16), path)
    code = "import firkin, sys; a = firkin.load(sys.argv[1]); print(a.dtype, a.tolist())"
    assert run_python(code, path).strip() == "bfloat16 [1.5, -2.0]"
