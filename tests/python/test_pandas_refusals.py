"""A file cannot make pandas index out of bounds, read an address or open a path."""

import io
from collections import UserString

import numpy as np
import pandas as pd
import pytest
from dateutil import tz

import firkin
from firkin import adapters
from pandas_samples import string_dtypes
from support import adapted, needs_of, quiet, round_trip
from test_pandas import MoneyArray, Table


def altered(value, state=None, **changes):
    """Saves as `value` does, but for some fields."""
    adapter = adapters.for_saving(type(value))
    fields = adapter.fields(value) | changes
    return adapted(adapter.saved_as or type(value), adapter.name, state, **fields)


def assert_impossible(forged, match):
    with pytest.raises(firkin.CorruptFileError, match=match):
        firkin.audit(io.BytesIO(firkin.dumps(forged)))


FRAME = pd.DataFrame({"a": [1, 2], "b": pd.array([1, None], "Int8"), "c": [3, 4]})
CATEGORICAL = pd.Categorical(["a", "b"])
MULTI = pd.MultiIndex.from_arrays([[1, 2], [3, 4]])
SPARSE = pd.arrays.SparseArray([0, 1, 2])


def codes(*values, dtype="i1"):
    return np.array(values, dtype)


def strings(text=b"abc", lengths=(1, 2), missing=None):
    fields = {"text": np.frombuffer(text, "u1"), "lengths": codes(*lengths, dtype="u8")}
    cls = pd.arrays.ArrowStringArray
    return adapted(cls, "pandas.arrow_strings", **fields, missing=missing, na="NA")


IMPOSSIBLE = [
    (altered(FRAME, positions=np.array([0, 3, 1])), "outside the range"),
    (altered(FRAME, positions=np.array([0, -1, 1])), "outside the range"),
    (altered(FRAME, positions=np.array([0, 1, 1])), "two columns"),
    (altered(FRAME, positions=np.array([0, 1])), "shape"),
    (altered(FRAME, index=pd.RangeIndex(3)), "shape"),
    (altered(FRAME[["b"]], index=pd.RangeIndex(0, 5, 2)), "2 rows instead of 3"),
    (altered(FRAME, columns=pd.RangeIndex(4)), "4 rows instead of 3"),
    (altered(FRAME[["a"]], blocks=(np.zeros(2),)), "dimensions"),
    (altered(FRAME["a"], values=np.zeros(1)), "1 rows instead of 2"),
    (altered(FRAME["a"], values=SPARSE), "3 rows instead of 2"),
    (altered(FRAME["a"], index=MULTI[:1]), "2 rows instead of 1"),
    (altered(CATEGORICAL, codes=codes(0, 2)), "outside the range"),
    (altered(CATEGORICAL, codes=codes(-2, 1)), "outside the range"),
    (altered(MULTI, codes=(codes(0, 1), codes(0, 2))), "outside the range"),
    (altered(MULTI, codes=(codes(-2, 1), codes(0, 1))), "outside the range"),
    (altered(MULTI, codes=(codes(0, 1), codes(0))), "1 rows instead of 2"),
    (altered(MULTI, codes=(codes(0, 1),)), "1 arrays of codes"),
    (altered(FRAME["b"].array, missing=np.zeros(1, bool)), "shape"),
    (altered(pd.interval_range(0, 2).array, left=pd.Index([0])), "2 rows instead of 1"),
    (altered(SPARSE, length=2), "outside the range"),
    (altered(SPARSE, length=2**31), "its length"),
    (altered(SPARSE, indices=codes(-1, 2, dtype="i4")), "outside the range"),
    (altered(SPARSE, indices=codes(1, 1, dtype="i4")), "stop rising"),
    (altered(SPARSE, values=np.ones(1)), "1 rows instead of 2"),
    (strings(lengths=(1, 3)), "only 2 are left"),
    (strings(lengths=(1, 1)), "1 of 3 unused"),
    (strings(lengths=(4, 2**64 - 1)), "only 3 are left"),
    (strings(missing=np.zeros(1, bool)), "1 rows instead of 2"),
]


@pytest.mark.parametrize(("forged", "match"), IMPOSSIBLE)
def test_each_bound_is_checked_by_the_audit(forged, match):
    assert_impossible(forged, match)


def test_forgeries_load_while_nothing_is_altered():
    assert round_trip(altered(FRAME)).equals(FRAME)
    assert list(round_trip(strings())) == ["a", "bc"]


def test_text_must_be_utf8_in_each_string():
    with pytest.raises(firkin.CorruptFileError, match="UTF-8"):
        round_trip(strings("éa".encode()))


def test_trust_in_a_subclass_does_not_excuse_its_data():
    forged = adapted(Table, "pandas.subclass", plain=altered(FRAME, index=pd.RangeIndex(3)))
    with pytest.raises(firkin.CorruptFileError, match="shape"):
        round_trip(forged, trust=[Table])


def test_codes_are_checked_against_a_third_party_level():
    level = altered(pd.Index([1]), values=MoneyArray([5]))
    with pytest.raises(firkin.CorruptFileError, match="outside its levels"):
        round_trip(altered(MULTI, levels=(level, level)), trust=[MoneyArray])


def test_checked_codes_share_no_memory():
    shared = codes(0, 1)
    categorical, loose = round_trip([altered(CATEGORICAL, codes=shared), shared])
    loose[:] = 100
    assert list(categorical) == ["a", "b"]


@pytest.mark.parametrize("label", ["__array_interface__", "__array_struct__"])
def test_label_cannot_give_numpy_an_address(label):
    labels = [
        *(pd.Index(["a", kind(label)], dtype=object) for kind in (str, np.str_, UserString)),
        *(pd.Index(["a", label], dtype=dtype) for _, dtype in string_dtypes()),
        pd.CategoricalIndex(["a", label]),
        pd.MultiIndex.from_arrays([["a", label]]),
        altered(pd.Index([1, 2]), values=strings(b"a" + label.encode(), (1, len(label)))),
    ]
    for index in labels:
        assert needs_of(altered(FRAME["a"], index=index)) == ("pandas.Index",)
        assert needs_of(altered(FRAME[["a", "c"]], columns=index)) == ("pandas.Index",)


def test_other_special_names_are_ordinary_labels():
    assert needs_of(pd.DataFrame({"__index_level_0__": ["__array_interface__"]})) == ()


def test_attribute_cannot_hide_anything():
    def with_attribute(name):
        return altered(FRAME, {"attrs": {}, "attributes": {name: 1}, "unique_labels": False})

    assert needs_of(with_attribute("__array_interface__")) == ("pandas.DataFrame",)
    for name in ("sum", "_mgr"):
        with pytest.raises(firkin.IncompatibleError, match="would hide"):
            round_trip(with_attribute(name))


def test_label_too_costly_to_hash_is_refused():
    deep = wide = ()
    for _ in range(300):
        deep = (deep,)
    for _ in range(40):
        wide = (wide, wide)
    for label in (deep, wide):
        labels = np.empty(1, object)
        labels[0] = label
        assert needs_of(altered(pd.Index([1]), values=labels)) == ("pandas.Index",)
        assert needs_of(altered(FRAME["a"], name=label)) == ("pandas.Series",)


def test_time_zone_cannot_name_a_file(tmp_path):
    zone = f"dateutil/{tmp_path}/zone"
    stamp = pd.Timestamp(0, tz="UTC")
    times = pd.array([stamp])
    for forged in (
        altered(stamp, tz=zone),
        altered(times, tz=zone),
        altered(times.dtype, tz=zone),
        altered(pd.IntervalDtype("int64"), subtype=f"datetime64[ns, {zone}]"),
        altered(SPARSE.dtype, subtype=f"datetime64[ns, {zone}]"),
        altered(tz.gettz("Europe/Oslo"), key=f"{tmp_path}/zone"),
        altered(tz.gettz("Europe/Oslo"), key="../zone"),
    ):
        saved = firkin.dumps(forged)
        with pytest.raises(firkin.UntrustedError), quiet():
            firkin.loads(saved)


def test_offset_cannot_index_past_the_months():
    forged = altered(pd.offsets.QuarterEnd(), options={"startingMonth": 13})
    assert needs_of(forged) == ("pandas._libs.tslibs.offsets.QuarterEnd",)


def test_frame_that_holds_a_function_is_not_plain_data():
    assert needs_of(pd.Series([np.log])) == ()
    assert needs_of(slice(pd.Series([np.log]))) == ("builtins.slice",)
