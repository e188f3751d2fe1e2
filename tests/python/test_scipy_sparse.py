"""Sparse matrices load with no trust and unchanged, and impossible ones never reach scipy."""

import pickle

import numpy as np
import pytest
import scipy
from scipy import sparse

import firkin
from support import assert_same, needs_of, quiet, round_trip

DENSE = np.array([[0, 2, 0, 1], [3, 0, 4, 0]])
CLASSES = [
    getattr(sparse, f"{layout}_{kind}")
    for layout in ("csr", "csc", "bsr", "coo", "dia", "lil", "dok")
    for kind in ("array", "matrix")
]


def ints(*values, dtype=np.int32):
    return np.array(values, dtype)


def lists(*rows):
    return np.fromiter(rows, object)


def altered(layout, **attributes):
    matrix = getattr(sparse, f"{layout}_array")(DENSE)
    matrix = matrix.tobsr((1, 2)) if layout == "bsr" else matrix
    vars(matrix).update(attributes)
    return matrix


def assert_kept(matrix):
    before = pickle.dumps(matrix)
    loaded = round_trip(matrix)
    assert pickle.dumps(matrix) == before
    assert type(loaded) is type(matrix)
    assert_same(dict(sorted(vars(loaded).items())), dict(sorted(vars(matrix).items())))
    assert_same(loaded.toarray(), matrix.toarray())


@pytest.mark.parametrize("cls", CLASSES)
def test_every_format_is_kept(cls):
    for dtype in (bool, np.uint8, np.int64, np.float32, np.complex128):
        assert_kept(cls(DENSE.astype(dtype)))
    for shape in ((3, 2), (0, 3), (3, 0), (0, 0)):
        assert_kept(cls(shape))


@pytest.mark.parametrize("cls", [sparse.csr_array, sparse.coo_array, sparse.dok_array])
def test_one_dimension_is_kept(cls):
    assert_kept(cls(DENSE[0]))


@pytest.mark.skipif(
    np.lib.NumpyVersion(scipy.__version__) < "1.15.0", reason="they first appear in scipy 1.15"
)
def test_many_dimensions_are_kept():
    assert_kept(sparse.coo_array(DENSE.reshape(2, 1, 2, 2)))


@pytest.mark.parametrize(
    "matrix",
    [
        altered("csr", indices=ints(3, 1, 2, 2)),
        altered("csr", indices=ints(3, 1, 2, 0), _has_sorted_indices=True),
        altered("csr", indices=ints(3, 1, 2, 0), _has_canonical_format=True),
        altered("csr", indptr=ints(0, 2, 3)),
        altered("csr", indices=ints(1, 3, 0, 2, dtype=int), indptr=ints(0, 2, 4, dtype=int)),
        altered("csr", indices=ints(1, 0, 3, 0, 0, 0, 2, 0)[::2], note="mine"),
        altered("bsr"),
        altered("coo", coords=(ints(1, 1, 0, 0), ints(3, 3, 0, 0)), has_canonical_format=False),
        sparse.dia_array((np.ones((3, 7)), [-9, 0, 9]), shape=(3, 4)),
    ],
)
def test_honest_oddities_are_kept(matrix):
    assert_kept(matrix)


@pytest.mark.parametrize(
    ("layout", "attributes"),
    [
        ("csr", {"indptr": ints(1, 2, 4)}),
        ("csr", {"indptr": ints(0, 2, 5)}),
        ("csr", {"indptr": ints(0, 3, 2)}),
        ("csr", {"indptr": ints(0, -1, 4)}),
        ("csr", {"indptr": ints(0, 4)}),
        ("csr", {"indptr": ints()}),
        ("csr", {"indices": ints(1, 4, 0, 2)}),
        ("csr", {"indices": ints(1, 3, -1, 2)}),
        ("csr", {"data": np.ones(3)}),
        ("csr", {"data": np.ones((4, 0))}),
        ("csr", {"_shape": (3, 4)}),
        ("csr", {"_shape": (2, -4)}),
        ("csc", {"indices": ints(1, 0, 2, 0)}),
        ("bsr", {"indices": ints(0, 1, 0, 2)}),
        ("bsr", {"data": np.ones((4, 1, 3))}),
        ("bsr", {"data": np.ones((4, 0, 2))}),
        ("coo", {"coords": (ints(0, 0, 1, 2), ints(1, 3, 0, 2))}),
        ("coo", {"coords": (ints(0, 0, 1, 1), ints(1, 3, 0))}),
        ("coo", {"coords": (ints(0, 0, 1, 1),)}),
        ("dia", {"offsets": ints(-1, 1)}),
        ("dia", {"offsets": ints(-1, 1, 1)}),
        ("lil", {"rows": lists([1, 4], [0, 2])}),
        ("lil", {"rows": lists([1], [0, 2])}),
        ("lil", {"_shape": (3, 4)}),
        ("dok", {"_dict": {(2, 0): 1}}),
        ("dok", {"_dict": {1: 1}}),
    ],
)
def test_an_impossible_matrix_is_corrupt_whatever_the_trust(layout, attributes):
    matrix = altered(layout, **attributes)
    with pytest.raises(firkin.CorruptFileError, match=r"model\['X'\]"):
        round_trip({"X": matrix}, trust=[type(matrix)])


@pytest.mark.parametrize(
    ("layout", "attributes"),
    [
        ("csr", {"indices": ints(1, 1, 0, 2), "_has_canonical_format": True}),
        ("csr", {"indices": ints(1, 3, 0, 4), "indptr": ints(0, 2, 3)}),
        ("csr", {"indices": ints(1, 3, 0, 2, dtype=np.uint8)}),
        ("csr", {"toarray": 1}),
        ("csr", {"note": np.exp}),
        ("dia", {"offsets": ints(-1, 1, 2**31 - 4)}),
        ("lil", {"rows": lists(*[[0, 1]] * 2)}),
        ("dok", {"tocoo": 1}),
    ],
)
def test_a_doubtful_matrix_needs_trust(layout, attributes):
    assert needs_of(altered(layout, **attributes)) == (f"scipy.sparse._{layout}.{layout}_array",)


def test_a_load_is_quiet():
    data = firkin.dumps([cls(DENSE) for cls in CLASSES])
    firkin.loads(data)
    with quiet():
        repr(firkin.loads(data))
