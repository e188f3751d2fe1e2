"""A sample of each kind of pandas object, limited to what the installed libraries can make."""

import datetime as dt
import importlib.util
import zoneinfo
from decimal import Decimal

import numpy as np
import pandas as pd
from dateutil import relativedelta, tz
from pandas import testing
from pandas.api.extensions import ExtensionArray, ExtensionDtype

from support import assert_same

HAS_ARROW = importlib.util.find_spec("pyarrow") is not None
UNITS = ("s", "ms", "us", "ns")
ZONES = {
    "zoneinfo": zoneinfo.ZoneInfo("Europe/Oslo"),
    "utc": dt.timezone.utc,
    "fixed": dt.timezone(dt.timedelta(minutes=-210), "NST"),
    "dateutil": tz.gettz("America/New_York"),
    "dateutil_utc": tz.tzutc(),
    "dateutil_fixed": tz.tzoffset("x", 3600),
}
if importlib.util.find_spec("pytz"):
    import pytz

    ZONES |= {
        "pytz": pytz.timezone("Europe/Oslo"),
        "pytz_static": pytz.timezone("Etc/GMT+5"),
        "pytz_utc": pytz.utc,
        "pytz_fixed": pytz.FixedOffset(90),
    }


def arrow_columns():
    import pyarrow as pa

    record = pa.struct(
        [("a", pa.int8()), pa.field("b", pa.list_(pa.string()), metadata={"k": "v"})]
    )
    now = dt.datetime(2024, 3, 31, 1, 30)
    values = [
        (pa.int16(), [1, None, -3, 4]),
        (pa.uint64(), [2**64 - 1, 0, 1, 2]),
        (pa.float32(), [0.5, None, -0.0, 1]),
        (pa.bool_(), [True, None, False, True]),
        (pa.null(), [None] * 4),
        (pa.string(), ["a", None, "", "é"]),
        (pa.large_binary(), [b"\xff", None, b"", b"x"]),
        (pa.binary(3), [b"abc", None, b"def", b"ghi"]),
        (pa.decimal128(7, 2), [Decimal("1.25"), None, 0, 1]),
        (pa.date32(), [now.date(), None, now.date(), None]),
        (pa.time64("us"), [now.time(), None, None, None]),
        (pa.duration("ms"), [1, None, 2, 3]),
        (pa.timestamp("us", "Europe/Oslo"), [now, None, now, now]),
        (pa.timestamp("s", "+05:30"), [now] * 4),
        (pa.list_(pa.int64()), [[1, None], None, [], [2]]),
        (pa.large_list(record), [[{"a": 1, "b": ["x"]}, None], None, [], [{"a": None}]]),
        (pa.list_(pa.float64(), 2), [[1, 2], None, [3, None], [5, 6]]),
        (record, [{"a": 1, "b": None}, None, {"a": None, "b": ["y", None]}, {"a": 2, "b": []}]),
        (pa.map_(pa.string(), pa.int32()), [[("k", 1)], None, [], [("j", None), ("i", 2)]]),
        (pa.dictionary(pa.int8(), pa.string(), ordered=True), ["x", None, "y", "x"]),
    ]
    wrap = pd.arrays.ArrowExtensionArray
    return {f"arrow_{kind}": wrap(pa.array(items, kind)) for kind, items in values}


def string_dtypes():
    for storage in ("python", "pyarrow") if HAS_ARROW else ("python",):
        yield f"{storage}_NA", pd.StringDtype(storage)
        if not pd.__version__.startswith(("2.1", "2.2")):
            yield f"{storage}_nan", pd.StringDtype(storage, np.nan)
        elif storage == "pyarrow":
            yield "pyarrow_nan", pd.StringDtype("pyarrow_numpy")


def columns():
    """Arrays of four values."""
    times = pd.DatetimeIndex(["2023-10-29 00:30", None, "2023-10-29 01:30", "1969-07-20 20:17"])
    zoned = times.tz_localize("UTC")
    made = {code: np.arange(4).astype(code) for code in ("?", "i1", "u8", "f4", "c16")}
    made |= {
        "f8": np.array([0x7FF8000000000123, 1 << 63, 1, 2], "u8").view("f8"),
        "object": np.array([(1, "a"), None, Decimal(2), pd.NA], object),
        "object_str": np.array(["a", "b", np.nan, "d"], object),
        "object_times": np.array(list(times), object),
        "boolean": pd.array([True, None, False, True]),
        "Float64_nan": pd.arrays.FloatingArray(np.array([np.nan, 1, 2, 3]), np.arange(4) == 1),
        "category": pd.Categorical(["S", None, "L", "S"], ["S", "M", "L"], ordered=True),
        "category_cut": pd.cut([1, 5, 9, np.nan], 3),
        "category_many": pd.Categorical([0, 299, 5, 5], range(300)),
        "period": pd.array(["2020-01", None, "1999-12", "2020-02"], "period[2M]"),
        "period_fiscal": pd.period_range("2020", periods=4, freq="Q-NOV").array,
        "interval": pd.arrays.IntervalArray.from_tuples([(0, 1), None, (1, 2), (2, 2)], "both"),
        "interval_int": pd.interval_range(0, 4, closed="left").array,
        "interval_zoned": pd.interval_range(pd.Timestamp(0, tz=ZONES["zoneinfo"]), periods=4).array,
        "sparse": pd.arrays.SparseArray([np.nan, 1.5, np.nan, 2]),
        "sparse_block": pd.arrays.SparseArray([7, 1, 2, 7], fill_value=7, kind="block"),
        "sparse_object": pd.arrays.SparseArray(["a", "b", "a", "c"], fill_value="a", dtype=object),
    }
    for name in ("Int8", "Int64", "UInt16", "UInt64", "Float32"):
        made[name] = pd.array([1, None, 3, 4], name)
    for unit in UNITS:
        made[f"datetime_{unit}"] = times.as_unit(unit).array
        made[f"timedelta_{unit}"] = (times - times[0]).as_unit(unit).array
        made[f"zoned_{unit}"] = zoned.tz_convert(ZONES["zoneinfo"]).as_unit(unit).array
    made |= {f"zoned_{name}": zoned.tz_convert(zone).array for name, zone in ZONES.items()}
    for name, dtype in string_dtypes():
        made[f"string_{name}"] = pd.array(["é\0😀", None, "", "x" * 300], dtype)
    return made | (arrow_columns() if HAS_ARROW else {})


def offsets():
    of = pd.offsets
    classes = {cls for cls in vars(of).values() if isinstance(cls, type)} - {of.BaseOffset, of.Tick}
    return [cls(2) for cls in sorted(classes, key=lambda cls: cls.__name__)] + [
        pd.DateOffset(months=1, day=31, hours=2, weekday=relativedelta.FR(-1), normalize=True),
        of.Week(-1, weekday=2),
        of.BusinessDay(offset=dt.timedelta(hours=1)),
        of.BusinessHour(start=["08:00", "13:00"], end=["12:00", "17:30"]),
        of.CustomBusinessDay(weekmask="Sun Mon", holidays=["2024-01-01"]),
        of.CustomBusinessDay(calendar=np.busdaycalendar("0011000", ["2024-01-03"])),
        of.FY5253Quarter(weekday=4, startingMonth=12, qtr_with_extra_week=4, variation="last"),
    ]


def scalars():
    repeated = pd.Timestamp("2023-10-29 01:30:00.000000001", tz="UTC")
    return [
        *(repeated.tz_convert(zone) for zone in ZONES.values()),
        *(pd.Timestamp("2020-02-29").as_unit(unit) for unit in UNITS),
        *(pd.Timedelta(days=-3).as_unit(unit) for unit in UNITS),
        pd.Timestamp(dt.datetime(2020, 1, 1, fold=1)),
        pd.Timestamp(np.datetime64("12000-01-01", "s")),
        *(pd.Timestamp.min, pd.Timestamp.max, pd.Timedelta.max, pd.NaT, pd.NA),
        *(pd.Period("2020-01-05", freq) for freq in ("W-TUE", "3h", "Y-JUN", "ns")),
        *(pd.Interval(1, 2), pd.Interval(np.float32(0), np.inf, "neither")),
        pd.Interval(repeated, repeated, "both"),
    ]


def indexes():
    oslo = ZONES["zoneinfo"]
    grouped = pd.DataFrame({"a": [1, np.nan], "b": ["x", "y"]}).groupby(["a", "b"], dropna=False)
    return {
        "range": pd.RangeIndex(10, -2, -3, name=("a", 1)),
        "range_empty": pd.RangeIndex(0),
        "hours": pd.date_range("2024-03-31", periods=4, freq="h", tz=oslo, name="t"),
        "month_ends": pd.date_range("2024-01-31", periods=4, freq="ME", unit="s")[::-1],
        "workdays": pd.bdate_range("2024-01-01", periods=4, freq="C", holidays=["2024-01-02"]),
        "waits": pd.timedelta_range("1h", periods=4, freq="15min"),
        "tuples": pd.Index([(1, 2), (3, 4)], tupleize_cols=False),
        "multi": pd.MultiIndex.from_product(
            [pd.date_range("2024", periods=2, tz=oslo), pd.Categorical(["a", None]), range(200)],
            names=["t", None, 3],
        )[:500:7],
        "multi_nan_level": grouped.size().index,
        "multi_empty": pd.MultiIndex.from_arrays([[], []]),
    }


def frames():
    table = pd.DataFrame({name: as_series(values) for name, values in columns().items()})
    noted = pd.DataFrame([[1, 2.5, 3]], columns=["a", "a", 7]).rename_axis(index="r", columns="c")
    noted.attrs = {"units": {"a": ["m"]}, 3: pd.Timestamp(0)}
    return {
        "every_column": table,
        "shuffled": table.iloc[::-2, ::-1],
        "no_rows": table.iloc[:0],
        "no_columns": table.iloc[:, :0],
        "empty": pd.DataFrame(),
        "noted": noted,
        "strict": pd.DataFrame({"a": [1]}).set_flags(allows_duplicate_labels=False),
        "zoned_transposed": table[["zoned_ns", "zoned_zoneinfo"]]
        .astype(table.dtypes["zoned_ns"])
        .T,
        "pivot": pd.DataFrame({"k": list("aab"), "j": [1, 2, 1], "v": 1.5}).pivot(
            index="k", columns="j"
        ),
        "dtypes": table.dtypes,
    }


def as_series(values):
    return pd.Series(values, dtype=values.dtype)


def everything():
    made = {f"frame_{name}": frame for name, frame in frames().items()}
    made |= {f"index_{name}": index for name, index in indexes().items()}
    for name, values in columns().items():
        made[f"array_{name}"] = values
        made[f"series_{name}"] = as_series(values).rename(name)[1:]
        made[f"dtype_{name}"] = values.dtype
        made[f"index_of_{name}"] = pd.Index(values, dtype=values.dtype, name=0)
    return made | {f"value_{i}": value for i, value in enumerate(scalars() + offsets())}


def assert_identical(actual, expected):
    """pandas' strictest comparison, and then what that overlooks."""
    assert type(actual) is type(expected)
    if isinstance(expected, pd.DataFrame | pd.Series):
        assert actual.attrs == expected.attrs
        assert actual.flags.allows_duplicate_labels == expected.flags.allows_duplicate_labels
        for axes in zip(actual.axes, expected.axes, strict=True):
            assert_identical(*axes)
    if isinstance(expected, pd.DataFrame):
        for i in range(expected.shape[1]):
            assert_identical(actual.iloc[:, i], expected.iloc[:, i])
    elif isinstance(expected, pd.MultiIndex):
        testing.assert_index_equal(actual, expected, exact=True, check_exact=True)
        assert_same([list(c) for c in actual.codes], [list(c) for c in expected.codes])
        for levels in zip(actual.levels, expected.levels, strict=True):
            assert_identical(*levels)
    elif isinstance(expected, pd.Series | pd.Index):
        assert actual.name == expected.name
        if isinstance(expected, pd.DatetimeIndex | pd.TimedeltaIndex):
            assert actual.freq == expected.freq
        plain = isinstance(expected.dtype, np.dtype)
        assert_identical(*(np.asarray(x) if plain else x.array for x in (actual, expected)))
    elif isinstance(expected, ExtensionArray):
        assert_identical(actual.dtype, expected.dtype)
        assert getattr(actual, "kind", None) == getattr(expected, "kind", None)
        if isinstance(expected.dtype, pd.ArrowDtype):
            assert actual.__arrow_array__().equals(expected.__arrow_array__())
        else:
            testing.assert_extension_array_equal(actual, expected, check_exact=True)
    elif isinstance(expected, np.ndarray) and expected.dtype == object:
        for items in zip(actual, expected, strict=True):
            assert_identical(*items)
    elif isinstance(expected, np.ndarray):
        assert_same(actual, expected)
    elif isinstance(expected, pd.Timestamp):
        assert_same(*([x.asm8, x.fold, repr(x.tzinfo)] for x in (actual, expected)))
    else:
        assert actual is expected or actual == expected
        if isinstance(expected, ExtensionDtype):
            assert repr(actual) == repr(expected)
        if isinstance(expected, pd.Timedelta):
            assert actual.unit == expected.unit
        if isinstance(expected, pd.offsets.BaseOffset):
            assert pd.Timestamp("2024-01-02") + actual == pd.Timestamp("2024-01-02") + expected
