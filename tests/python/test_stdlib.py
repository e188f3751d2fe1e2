"""Python's own types come back with no trust."""

import argparse
import array
import builtins
import collections
import datetime as dt
import decimal
import fractions
import functools
import math
import operator
import pathlib
import random
import re
import struct
import sys
import time
import types
import uuid
import zoneinfo

import pytest

import firkin
from support import Reduces, assert_same, quiet, round_trip

OSLO = zoneinfo.ZoneInfo("Europe/Oslo")
VALUES = [
    *(
        None,
        True,
        False,
        ...,
        NotImplemented,
        0,
        2**63 - 1,
        2**63,
        -(2**63),
        -(2**63) - 1,
        -(7**5000),
    ),
    *(
        -0.0,
        math.inf,
        5e-324,
        struct.unpack("<d", b"\x01\0\0\0\0\0\xf8\xff")[0],
        complex(-0.0, math.inf),
    ),
    *("", "é\0\U0001f600", "\ud800", "x" * 4095, "x" * 4096, "é" * 5000, b"", b"\xff" * 5000),
    *(
        bytearray(),
        bytearray(b"a" * 5000),
        (),
        [],
        {},
        set(),
        frozenset(),
        {1, "a", (2, None), frozenset({3.5})},
    ),
    *(
        range(1, 10**30, 7),
        slice(None, "b", 2),
        int,
        type(None),
        len,
        str.lower,
        math.sqrt,
        operator.add,
    ),
    collections.OrderedDict(b=1, a=2),
    collections.defaultdict(list, a=[1]),
    collections.defaultdict(collections.Counter),
    collections.defaultdict(None),
    collections.Counter("abca"),
    collections.deque([1, 2], maxlen=3),
    collections.deque(),
    collections.ChainMap({"a": 1}, collections.OrderedDict()),
    collections.UserDict(a=1),
    collections.UserList([1]),
    collections.UserString("a"),
    types.SimpleNamespace(a=1, f=abs),
    argparse.Namespace(rate=0.1),
    dt.date(2024, 2, 29),
    dt.time(23, 59, 59, 999999, dt.timezone(dt.timedelta(hours=2), "East"), fold=1),
    dt.datetime(2024, 10, 27, 2, 30, tzinfo=OSLO, fold=1),
    dt.datetime.max,
    dt.datetime.min.replace(tzinfo=dt.timezone.utc),
    dt.timedelta(-1, 2, 3),
    time.gmtime(0),
    *(decimal.Decimal(text) for text in ("1.10", "-0", "sNaN12", "1E+999999")),
    fractions.Fraction(-(10**30), 7),
    pathlib.Path("/data/é x.csv"),
    pathlib.PureWindowsPath("C:/data"),
    pathlib.PurePosixPath(),
    uuid.UUID(int=2**127),
    uuid.UUID(int=1, is_safe=uuid.SafeUUID.unsafe),
    re.compile("a+ b", re.I | re.X),
    re.compile(b"\xff"),
    re.I | re.M,
    array.array("d", [1.5]),
    random.Random(1),
    functools.partial(max, 1),
    operator.itemgetter(0, "a"),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_value_comes_back_quietly(value):
    data = firkin.dumps(value)
    firkin.loads(data)
    with quiet():
        loaded = firkin.loads(data)
    assert_same(loaded, value)


def exceptions():
    given = {
        UnicodeDecodeError: ("utf-8", b"\xff", 0, 1, "bad"),
        UnicodeEncodeError: ("ascii", "é", 0, 1, "bad"),
        UnicodeTranslateError: ("é", 0, 1, "bad"),
        **dict.fromkeys((SyntaxError, IndentationError, TabError), ("bad", ("f.py", 1, 2, "x"))),
    }
    for cls in dict.fromkeys(cls for cls in vars(builtins).values() if isinstance(cls, type)):
        if cls.__name__.endswith("Group"):
            yield cls("several", [ValueError(1), KeyError("k")])
        elif issubclass(cls, BaseException) and cls.__name__[0] != "_":
            yield cls(*given.get(cls, ("why", 2)))
    yield from (OSError(2, "gone", "a", None, "b"), OSError(), ImportError("x", name="n", path="p"))


@pytest.mark.parametrize("error", list(exceptions()), ids=lambda error: type(error).__name__)
def test_builtin_exception(error):
    error.__context__, error.step, error.__notes__ = KeyError("k"), 3, ["a note"]
    loaded = round_trip(error)
    assert_same(loaded, error)
    assert (str(loaded), repr(loaded.__context__)) == (str(error), "KeyError('k')")
    assert loaded.__suppress_context__ is error.__suppress_context__


def test_an_exception_leaves_behind_the_object_that_it_is_about():
    with pytest.raises(AttributeError) as caught:
        _ = sys.stdout.missing
    assert round_trip(caught.value).name == "missing"


@pytest.mark.parametrize("mapping", [dict, collections.OrderedDict, collections.Counter])
def test_views_follow_their_dict(mapping):
    source = mapping(a=1)
    *views, loaded = round_trip(
        [source.keys(), source.values(), source.items(), types.MappingProxyType(source), source]
    )
    loaded["b"] = 2
    assert [list(view) for view in views] == [["a", "b"], [1, 2], [("a", 1), ("b", 2)], ["a", "b"]]


def test_nan_keeps_its_identity():
    own = float("nan")
    table, key, standard = round_trip([{own: 1, math.nan: 2}, own, math.nan])
    assert (table[key], table[math.nan]) == (1, 2)
    assert standard is math.nan


def test_a_zone_is_the_cached_one_and_a_sentinel_stays_one_object():
    sentinel = object()
    zone, first, second = round_trip([OSLO, sentinel, sentinel])
    assert zone is OSLO
    assert first is second


@pytest.mark.parametrize(
    ("cls", "packed"),
    [
        (dt.date, b"\x07\xe7\x02\x1d"),
        (dt.date, b"\x00\x00\x01\x01"),
        (dt.time, b"\x17\x3c\0\0\0\0"),
        (dt.datetime, b"\x07\xe7\x01\x20\0\0\0\0\0\0"),
        (dt.datetime, b"\x07\xe7\x01\x01\x18\0\0\0\0\0"),
        (dt.datetime, b"\x07\xe7\x01\x01\0\0\0\x0f\x42\x40"),
    ],
)
def test_a_moment_that_never_was_is_refused(cls, packed):
    with pytest.raises(firkin.CorruptFileError, match="there is no"):
        round_trip(Reduces(cls, (packed,)))
