"""Values of the standard library, pandas, scipy and others. Runs on Python 2.7 too.

Each sample is an expression, since many exist only in some releases.
"""

PRELUDE = """
import argparse, array, collections, datetime as dt, decimal, fractions, functools, operator
import random, re, time, uuid
import numpy as np, pandas as pd, pytz, dateutil.tz as tz, dateutil.relativedelta as rd
from scipy import interpolate as ip, optimize, sparse, spatial, special, stats
imported = __import__("importlib").import_module
of = pd.offsets
oslo = pytz.timezone("Europe/Oslo")
times = pd.DatetimeIndex(["2017-10-29 00:30", None, "2017-10-29 01:30", "1969-07-20 20:17"])
zoned = times.tz_localize("UTC").tz_convert
x = np.linspace(0.1, 2, 8)
y = np.sin(3 * x)
table = np.outer(y, x)
points = np.random.RandomState(0).uniform(0, 2, (20, 2))
few = np.array([[0, 1.5, 0, 0], [2, 0, 0, -3]])
def having(value, **attributes):
    for name in attributes:
        setattr(value, name, attributes[name])
    return value
def after(value, action):
    action(value)
    return value
def arrow(values, kind):
    pa = imported("pyarrow")
    return pd.arrays.ArrowExtensionArray(pa.array(values, eval(kind, vars(pa))))
"""

STDLIB = r"""
dt.date(2016, 2, 29), dt.date(1, 1, 1), dt.time(23, 59, 1, 200), dt.time(1, 2, 3)
dt.datetime(2016, 2, 29, 1, 2, 3, 999999), dt.datetime(100, 1, 1), dt.timedelta(-3, 4, 5)
dt.datetime(2016, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=2), "x")), dt.timezone.utc
dt.datetime(2023, 10, 29, 2, 30, tzinfo=imported("zoneinfo").ZoneInfo("Europe/Oslo"))
imported("zoneinfo").ZoneInfo.no_cache("Asia/Tokyo")
time.gmtime(86400)
decimal.Decimal("-1.50"), decimal.Decimal("NaN"), 1 + 2j, slice(1, None, 2)
fractions.Fraction(-3, 4), fractions.Fraction(5), fractions.Fraction(-(2**63), 10**30 + 1)
collections.Counter("abca"), collections.Counter()
collections.OrderedDict([("b", 1), ("a", [2])]), collections.OrderedDict()
having(collections.OrderedDict(a=1), note="n")
collections.deque([1, "a"]), collections.deque([1, 2], 5), collections.deque()
collections.defaultdict(list, a=[1]), collections.defaultdict(None, a=1)
collections.defaultdict(int), collections.defaultdict(collections.Counter)
collections.ChainMap({"a": 1}), collections.UserDict(a=1), collections.UserList([1])
argparse.Namespace(rate=0.1)
imported("types").SimpleNamespace(rate=0.1)
[imported("pathlib").Path(text) for text in ("/a/b.c", "a/../b", "", "/", "//a")]
[imported("pathlib").PureWindowsPath(text) for text in ("C:/a/b", "C:a", "//host/share/a", "/a")]
re.compile(r"\b\w\w+\b", re.I), re.compile(u"\\w+\xe9", re.U), re.compile(u"\\w+")
re.compile(b"\\w+\xff"), re.compile("(?u)\\w\\w+"), re.compile("a b", re.X | re.M)
re.compile(u"\\w+").findall, re.I | re.M
array.array("d", [1.5, 2]), array.array("h", [-1, 2]), array.array("B"), array.array("f", [0.1])
array.array("l", [-(2**40)]), array.array("L", [2**64 - 1]), array.array("u", u"a\u20ac")
uuid.UUID(int=2**127 + 5), uuid.UUID(int=7)
random.Random(1)
functools.partial(round, ndigits=2), functools.partial(np.add, 2)
operator.itemgetter(1, "a")
ValueError("bad", 3), KeyError(), having(RuntimeError("x"), code=3), StopIteration(4)
IOError(2, "No such file", "a.txt"), OSError("plain"), SystemExit(2)
ImportError("no", name="m", path="p"), SyntaxError("bad", ("f.py", 1, 2, "x"))
UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad")
ExceptionGroup("two", [ValueError(1), after(KeyError(2), lambda e: e.add_note("n"))])
oslo, pytz.utc, pytz.timezone("Etc/GMT+5"), pytz.FixedOffset(-90)
oslo.localize(dt.datetime(2017, 7, 1)), oslo.localize(dt.datetime(2017, 1, 1))
tz.tzutc(), tz.tzoffset("x", 3600), tz.tzoffset(None, -60)
dt.datetime(2017, 7, 1, tzinfo=tz.gettz("America/New_York"))
rd.relativedelta(months=1, day=31, weekday=rd.FR(-1)), rd.relativedelta(hours=1.5), rd.MO
"""

# Each is also tried as a series and as an index.
COLUMNS = r"""
np.array([1.5, np.nan, -0.0, 3])
np.array([1, 2, 3, -4])
np.array([1, 2, 3, 2**63], "u8")
np.array([True, False, True, True])
np.array(["a", u"\xe9", None, (1, 2.5)], object)
["a", "b", None, ""]
times
times - times[0]
times.as_unit("s")
zoned("Europe/Oslo")
zoned("UTC")
zoned(pytz.FixedOffset(90)).as_unit("ms")
zoned("dateutil/America/New_York")
pd.Categorical(["S", None, "L", "S"], ["S", "M", "L"], ordered=True)
pd.Categorical([3, 1, 1, 2])
pd.cut([1, 5, 9, np.nan], 3)
pd.period_range("2020", periods=4, freq="Q-NOV")
pd.PeriodIndex(["2020-01", None, "1999-12", "2020-02"], freq="2M")
pd.IntervalIndex.from_breaks([0, 1, 2, 4, 8], closed="left")
pd.IntervalIndex.from_breaks(pd.date_range("2020", periods=5, tz="Asia/Tokyo"))
pd.array([1, None, 3, 4], "Int8")
pd.array([1, None, 3, 4], "Float64")
pd.array([True, None, False, True], "boolean")
pd.array([u"\xe9", None, "", "x"], "string[python]" if pd.__version__ > "1.3" else "string")
pd.array(["cut", u"\xe9", None, "", "x"], "string[pyarrow]")[1:]
pd.array(["a", None, "", "x"], "string[pyarrow_numpy]")
pd.array(["a", None, "", "x"], pd.StringDtype("python", np.nan))
pd.arrays.SparseArray([np.nan, 1.5, np.nan, 2])
pd.arrays.SparseArray([7, 1, 2, 7], fill_value=7, kind="block")
arrow([0, 1, None, -3, 4], "int16()")[1:]
arrow([None, True, None, False, True], "bool_()")[1:]
arrow(["a", None, "", "b"], "string()")
arrow([1, None, 2, 3], "timestamp('us', 'Europe/Oslo')")
arrow([decimal.Decimal("1.25"), None, 0, 1], "decimal128(7, 2)")
arrow([[9], [1, None], None, [], [2]], "list_(int64())")[1:]
arrow([{"a": 0}, {"a": 1}, None, {"a": None}, {"a": 2}], "struct([('a', int8())])")[1:]
arrow(["x", None, "y", "x"], "dictionary(int8(), string())")
arrow([None] * 4, "null()")
"""

PANDAS = r"""
pd.DataFrame([[1, 2.5, "a", 3, True]], columns=["a", "a", 7, "d", None], index=["r"])
pd.DataFrame(table[:3, :4], columns=list("abcd")).iloc[::-1, ::-2]
pd.DataFrame({"a": [1, 2]}).assign(b=0.5).assign(c=1).assign(d=times[:2]).assign(e=times[2:])
pd.DataFrame({"a": zoned("UTC"), "b": zoned("UTC")}).T
pd.DataFrame(), pd.DataFrame(index=[1, 2]), pd.DataFrame({"a": [1.5], "b": "x"}).iloc[:0]
pd.DataFrame({"k": list("aab"), "j": [1, 2, 1], "v": 1.5}).set_index(["k", "j"]).unstack()
after(pd.DataFrame({"a": [1]}), lambda frame: frame.attrs.update(unit="m"))
pd.DataFrame({"a": [1]}).set_flags(allows_duplicate_labels=False)
pd.DataFrame({"a": [1], "b": "x", "c": pd.Categorical(["u"]), "d": zoned("UTC")[:1]}).dtypes
pd.Series([], dtype=float), pd.Series([1, 2], name=("a", 1)), pd.Series(list("aab")).value_counts()
pd.Series([1.5, 2, 3], pd.date_range("2020-01-01", periods=3, freq="MS"), name="y")
pd.RangeIndex(10, -2, -3, name="r"), pd.RangeIndex(0), pd.Index([]), pd.Index(["a", "b"])
pd.Index([(1, 2), (3, 4)], tupleize_cols=False)
pd.date_range("2024-03-31", periods=4, freq=of.Hour(), tz="Europe/Oslo", name="t")
pd.date_range("2024-01-31", periods=3, freq=of.MonthEnd())[::-1]
pd.date_range("2024-03-30", periods=3, freq="D", tz="Europe/Oslo")
pd.date_range("2024-03-29", periods=3, freq="B"), pd.timedelta_range("1h", periods=3, freq="15min")
pd.timedelta_range("1D", periods=3)
pd.MultiIndex.from_product([zoned("UTC")[2:], pd.Categorical(["a", None])], names=["t", None])
pd.MultiIndex.from_arrays([[1, 2], ["a", "b"]], names=["n", "s"]).names
pd.Timestamp("2020-02-29 01:02:03.000000004"), pd.Timestamp("2017-10-29 01:30Z").tz_convert(oslo)
pd.date_range("2020", periods=2, tz="UTC")[1], pd.NaT, pd.Timedelta(days=-3, nanoseconds=1)
pd.Timestamp("2020-02-29").as_unit("s"), pd.Timedelta(days=1).as_unit("ms")
pd.NA
pd.Period("2020-01-05", "W-TUE"), pd.Period("2020-01-05", "D"), pd.Period("2020", of.YearEnd())
pd.Interval(1, 2), pd.Interval(0.5, np.inf, "neither")
pd.api.types.CategoricalDtype(["a", "b"], True), pd.api.types.CategoricalDtype()
pd.DatetimeTZDtype("ns", "Europe/Oslo"), pd.PeriodDtype("M"), pd.IntervalDtype("int64")
pd.Int64Dtype(), pd.UInt8Dtype(), pd.SparseDtype("f4", 0)
pd.StringDtype(), pd.BooleanDtype()
pd.Series([1, 2]).array
of.Day(2), of.Hour(-1), of.Minute(), of.Second(), of.Milli(), of.Micro(), of.Nano()
of.MonthBegin(2), of.MonthEnd(normalize=True), of.BMonthBegin(), of.BMonthEnd(), of.Easter()
of.YearBegin(month=3), of.YearEnd(), of.BYearEnd(), of.QuarterBegin(startingMonth=2), of.BQuarterEnd()
of.SemiMonthEnd(day_of_month=10), of.Week(), of.Week(weekday=2), of.WeekOfMonth(week=1, weekday=2)
of.LastWeekOfMonth(weekday=3), of.FY5253(weekday=4, startingMonth=12, variation="last")
of.FY5253Quarter(weekday=4, startingMonth=12, qtr_with_extra_week=4, variation="last")
of.BusinessDay(2), of.BusinessDay(offset=dt.timedelta(hours=1))
of.BusinessHour(start="08:00", end="12:00")
of.CustomBusinessDay(weekmask="Sun Mon Wed", holidays=["2024-01-03"]), of.CustomBusinessMonthEnd()
pd.DateOffset(months=1, day=31), pd.DateOffset(2, hours=2), pd.DateOffset(3)
"""

SCIPY = r"""
sparse.csr_matrix(few), sparse.csc_matrix(few), sparse.bsr_matrix(few, blocksize=(2, 2))
sparse.coo_matrix(few), sparse.dia_matrix(few), sparse.lil_matrix(few)
after(sparse.csr_matrix(few), lambda matrix: matrix.sum_duplicates())
sparse.dok_matrix(few)
sparse.csr_array(few), sparse.coo_array(few), sparse.lil_array(few), sparse.dia_array(few)
sparse.dok_array(few)
stats.uniform(0.1, 2), stats.expon(scale=100), stats.randint(1, 11), stats.reciprocal(1e-3, 10)
stats.loguniform(1e-3, 10)
stats.norm(1, 2), stats.beta(2, 5), stats.truncnorm(-1, 2), stats.gamma(2), stats.lognorm(0.5)
stats.geom(0.5), stats.poisson(3), stats.binom(5, 0.5), stats.bernoulli(0.3)
having(stats.norm(), random_state=3)
stats.norm
stats.norm(1, 2).cdf
stats.rv_discrete(values=([1, 5], [0.25, 0.75]))
stats.rv_histogram(([1, 3], [0, 1, 3]))
stats.multivariate_normal([0, 1], [[2, 0.5], [0.5, 1]])
stats.dirichlet([1, 2])
stats.gaussian_kde(y)
stats.gaussian_kde(y, "silverman")
optimize.OptimizeResult(x=y, success=True, message="done")
optimize.minimize(lambda v: (v**2).sum(), [1.0, 2.0], method="L-BFGS-B")
special.expit, special.logit, special.ndtr, special.erf
special.softmax, special.logsumexp, stats.zscore, stats.rankdata
ip.make_interp_spline(x, y), ip.BSpline(np.arange(11.0) - 3, table, 2, False, 1)
ip.CubicSpline(x, table, axis=1), ip.PPoly(table[:3, 1:], x), ip.BPoly(table[:3, 1:], x)
ip.PchipInterpolator(x, y)
ip.Akima1DInterpolator(x, y)
ip.interp1d(x, y), ip.interp1d(x, table, axis=0, bounds_error=False, fill_value=(0, 1))
ip.interp1d(x, y, "nearest"), ip.interp1d(x, y, "cubic", fill_value="extrapolate")
ip.interp1d(x, y, "previous"), ip.interp1d(x, y, "next", fill_value="extrapolate")
ip.UnivariateSpline(x, y, s=0.2), ip.InterpolatedUnivariateSpline(x, y, ext=3)
ip.UnivariateSpline(x, y).derivative()
ip.KroghInterpolator(x, y), ip.BarycentricInterpolator(x, y)
ip.Rbf(x, y)
ip.RectBivariateSpline(x, x, table)
ip.RegularGridInterpolator((x, x), table), ip.RegularGridInterpolator((x, x), table, "nearest")
ip.RegularGridInterpolator((x, x), table, "cubic")
ip.RBFInterpolator(points, points[:, 0]), ip.RBFInterpolator(points, points[:, 0], neighbors=9)
ip.LinearNDInterpolator(points, points[:, 0] ** 2)
ip.CloughTocher2DInterpolator(points, points[:, 0] ** 2)
ip.NearestNDInterpolator(points, points[:, 0])
spatial.cKDTree(points, 4), spatial.cKDTree(points, 4, boxsize=2)
spatial.KDTree(points, 4)
spatial.Delaunay(points)
"""


def expressions():
    columns = COLUMNS.strip().splitlines()
    wrapped = "pd.Series({0}, name='s'), pd.DataFrame({{'c': pd.Series({0})}})"
    return {
        "stdlib": STDLIB.strip().splitlines(),
        "pandas": PANDAS.strip().splitlines()
        + [wrapped.format(column) for column in columns]
        + ["pd.Index({0}, name='i')".format(column) for column in columns],
        "scipy": SCIPY.strip().splitlines(),
    }
