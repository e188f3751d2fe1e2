"""What is particular to columns that Arrow holds."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import firkin
from pandas_samples import arrow_columns
from support import needs_of, round_trip
from test_pandas_refusals import altered, assert_impossible, codes

LISTS = pa.array([[1], [2, 3], None])
MAP = pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8()))
WORDS = pa.array(["a", "b"]).dictionary_encode()


@pytest.mark.parametrize("name", arrow_columns())
def test_chunks_and_offsets_do_not_show_in_the_file(name):
    chunks = arrow_columns()[name].__arrow_array__()
    array = chunks.chunk(0)
    longer = pa.concat_arrays([array, array, array])
    pieces = pa.chunked_array([longer[4:5], longer[5:5], longer[5:8]])
    assert firkin.dumps(pieces) == firkin.dumps(chunks)
    assert firkin.dumps(longer[4:8]) == firkin.dumps(array)
    assert round_trip(pa.chunked_array([], array.type)).type == array.type


def test_nothing_under_a_null_is_stored():
    buffers = [b"\x02", np.array([0, 6, 7]), b"secretx"]
    hiding = pa.Array.from_buffers(pa.large_string(), 2, [pa.py_buffer(each) for each in buffers])
    record = pa.StructArray.from_arrays([["secret", "x"]], ["a"], mask=pa.array([True, False]))
    for value in (hiding, record, pd.arrays.ArrowStringArray(hiding)):
        assert b"secret" not in firkin.dumps(value, compress="none")
        assert len(round_trip(value)) == 2


@pytest.mark.parametrize(
    "array",
    [
        pa.array(["a" * 20, None], pa.string_view()),
        pa.array([1, None], pa.date64()),
        pa.array([(1, 2, 3), None], pa.month_day_nano_interval()),
        pa.array(np.ones(2, "f2")),
        pa.array([{}, None], pa.struct([])),
        pa.array(["a", None]).dictionary_encode(null_encoding="encode"),
    ],
    ids=lambda array: str(array.type),
)
def test_unusual_arrays_come_back(array):
    assert round_trip(array).equals(array)


def test_unions_and_extension_types_load_with_trust():
    union = pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), [WORDS, pa.array([1, 2])])
    for array in (union, pa.array(pd.period_range("2020", periods=2, freq="D"))):
        needs = needs_of(array)
        assert needs != ()
        assert round_trip(array, trust=needs).equals(array)


@pytest.mark.parametrize(
    ("forged", "match"),
    [
        (altered(LISTS, lengths=codes(1, 3, dtype="u1")), "only 2 are left"),
        (altered(LISTS, lengths=codes(3, dtype="u1")), "1 rows instead of 2"),
        (altered(LISTS, missing=np.zeros(3, bool)), "2 values for 3 rows"),
        (altered(pa.array(["ab"]), lengths=codes(3, dtype="u1")), "only 2 are left"),
    ],
)
def test_offsets_are_checked_by_the_audit(forged, match):
    assert_impossible(forged, match)


@pytest.mark.parametrize(
    "forged",
    [
        altered(pa.array([1, 2]), count=3),
        altered(pa.array([1, 2]), data=None),
        altered(pa.array([True]), count=2),
        altered(pa.array(["a"]), lengths=None),
        altered(pa.array([b"\xff"]), type=pa.string()),
        altered(pa.array([{"a": 1}]), count=2),
        altered(pa.array([[1, 2]], pa.list_(pa.int64(), 2)), children=(pa.array([1]),)),
        altered(LISTS, children=(pa.array(["a", "b", "c"]),)),
        altered(LISTS, children=(), data=np.zeros(3, "u1")),
        altered(WORDS, children=(pa.array([0, 2], pa.int32()), WORDS.dictionary)),
        altered(MAP, children=(pa.nulls(1, MAP.values.type),)),
    ],
)
def test_parts_that_do_not_fit_the_type_are_refused(forged):
    with pytest.raises(firkin.CorruptFileError, match="do not fit"):
        round_trip(forged)


def test_missing_rows_count_against_the_budget():
    huge = pa.list_(pa.binary(1 << 20), 1 << 20)
    with pytest.raises(firkin.LimitError):
        round_trip(altered(pa.nulls(2), type=huge))


def test_time_zone_cannot_name_a_file(tmp_path):
    for zone in (f"dateutil/{tmp_path}/zone", "dateutil/../zone"):
        assert needs_of(pa.list_(pa.timestamp("s", zone))) == ("pyarrow.lib.TimestampType",)


def test_label_cannot_give_numpy_an_address():
    labels = pa.array(["__array_interface__"])
    for array in (labels, labels.dictionary_encode()):
        assert needs_of(pd.Index(pd.arrays.ArrowExtensionArray(array))) == ("pandas.Index",)
