"""Says what a value is and does, as JSON that is alike in any release. Runs on Python 2.7."""

import array
import collections
import datetime as dt
import functools
import random
import re

import numpy as np
import pandas as pd

TEXT = type(b"".decode())
AT = np.array([[0.4, 0.9], [1.1, 1.3], [0.75, 0.5]])


def observe(value):
    package = type(value).__module__.split(".")[0]
    if value is None or isinstance(value, (bool, TEXT)):
        return value
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return observe(value.item())
    if package == "pandas" or value is pd.NaT:
        return observe(pandas_parts(value))
    if package == "scipy":
        return observe(scipy_parts(value))
    if isinstance(value, float):
        return value if np.isfinite(value) else repr(value)
    if type(value).__name__ in ("int", "long"):
        return value
    if type(value) in (list, tuple):
        return [observe(item) for item in value]
    return observe(other_parts(value))


def pandas_parts(value):
    kind = re.sub(r"^(Int64|UInt64|Float64)Index", "Index", type(value).__name__)
    kind = kind.replace("Pandas", "NumpyExtension").replace("NumpySemantics", "")
    if isinstance(value, pd.DataFrame):
        columns = [column(value.iloc[:, i]) for i in range(value.shape[1])]
        return kind, value.index, value.columns, columns, labelling(value)
    if isinstance(value, pd.Series):
        return kind, value.index, value.name, column(value), labelling(value)
    if isinstance(value, pd.MultiIndex):
        return kind, list(value.names), list(value.levels), list(value)
    if isinstance(value, pd.Index):
        is_timed = isinstance(value, (pd.DatetimeIndex, pd.TimedeltaIndex))
        return kind, value.name, column(value), value.freq if is_timed else None
    if isinstance(value, pd.Timestamp):
        return str(value.asm8), str(value.replace(tzinfo=None)), value.utcoffset()
    if isinstance(value, pd.Timedelta):
        return str(value.asm8)
    if isinstance(value, pd.Period):
        return value.ordinal, value.freq, str(value.start_time)[:19]
    if kind == "Interval":
        return value.left, value.right, value.closed
    if hasattr(value, "rollback"):
        start = pd.Timestamp("2024-01-02 09:30")
        return kind, value.n, value.normalize, str(start + value), str(start + value + value)
    if kind.endswith("Dtype"):
        names = ["categories", "ordered", "subtype", "fill_value", "pyarrow_dtype", "unit", "freq"]
        known = [getattr(value, name, None) for name in names]
        # At first a category's dtype did not hold its categories.
        return kind, known[2:], str(getattr(value, "na_value", "")) if "String" in kind else ""
    return (kind, list(value)) if hasattr(value, "__iter__") else kind


def column(values):
    kind = values.dtype
    if str(kind) == "category":
        kind = kind, values.values.categories, values.values.ordered
    if type(kind).__name__ == "ArrowDtype":
        return kind, values.array.__arrow_array__().to_pylist()
    if str(kind) == "Int8":
        return kind, [None if pd.isna(item) else item for item in values]
    return kind, list(values)


def labelling(value):
    flags = getattr(value, "_flags", None)
    return getattr(value, "_attrs", {}), flags is None or flags.allows_duplicate_labels


def scipy_parts(value):
    kind = type(value).__name__
    if hasattr(value, "toarray"):
        return kind, value.toarray(), value.tocsc().T.toarray()
    if kind == "OptimizeResult":
        return value.x, value.success, value.hess_inv.todense() if "hess_inv" in value else None
    if "KDTree" in kind:
        return value.query(AT, 3), sorted(value.query_ball_point(AT[0], 0.7))
    if kind == "Delaunay":
        return value.simplices[value.find_simplex(AT)]
    if kind == "gaussian_kde":
        return value(AT[:, 0]), value.covariance_factor()
    if kind in ("multivariate_normal_frozen", "dirichlet_frozen"):
        return value.pdf([0.25, 0.75]), value.entropy()
    if hasattr(value, "cdf"):
        density = value.pdf if hasattr(getattr(value, "dist", value), "pdf") else value.pmf
        is_normal = kind.endswith("frozen") and value.dist.name == "norm"
        return value.cdf([0.5, 2]), density([1, 2]), value.mean(), value.rvs() if is_normal else 0
    if kind == "RectBivariateSpline":
        return value.ev(*AT.T)
    return value(AT if re.search("ND|2D|Grid|RBF", kind) else AT[:, 0])


def other_parts(value):
    kind = type(value).__name__
    if isinstance(value, np.ma.MaskedArray):
        return value.filled(), value.mask
    if isinstance(value, np.ndarray):
        return value.dtype.kind, value.shape, value.ravel().tolist()
    if isinstance(value, np.dtype) or type(value).__module__.startswith("pyarrow"):
        return str(value)
    if isinstance(value, BaseException):
        names = "errno strerror filename code msg name path lineno text start reason exceptions"
        members = [getattr(value, name, None) for name in names.split()]
        kind = kind.replace("IOError", "FileNotFoundError")
        return kind, value.args, members, vars(value)
    if isinstance(value, dt.tzinfo):
        return [dt.datetime(2017, month, 1, tzinfo=value).utcoffset() for month in (1, 7)]
    if hasattr(value, "isoformat"):
        return kind, value.isoformat()
    if isinstance(value, dt.timedelta):
        return value.days, value.seconds, value.microseconds
    if hasattr(value, "findall"):
        is_bytes = "\\w+\xff" in (value.pattern, observe(value.pattern))
        text = b"Ab \xe9t\xe9 wo\xe9 abc\xff"
        return value.findall(text if is_bytes else text.decode("latin-1"))
    if hasattr(value, "keys"):
        items = list(value.items())
        items = items if isinstance(value, collections.OrderedDict) else sorted(items)
        factory = getattr(getattr(value, "default_factory", None), "__name__", None)
        return kind, items, factory, getattr(value, "note", None)
    if isinstance(value, (array.array, collections.deque)) or kind in ("struct_time", "UserList"):
        return kind, list(value), getattr(value, "maxlen", None), getattr(value, "typecode", None)
    if isinstance(value, type):
        return np.dtype(value).str
    if isinstance(value, random.Random) or kind in ("RandomState", "Generator"):
        return value.random()
    if isinstance(value, functools.partial):
        return value(1.2345)
    if kind == "itemgetter":
        return value({1: "one", "a": "b"})
    if kind.endswith("Namespace"):
        return vars(value)
    if kind == "relativedelta":
        return dt.datetime(2024, 1, 2) + value
    if kind == "RegexFlag":
        return int(value)
    if callable(value) and kind != "weekday":
        return value("one two" if "findall" in repr(value) else np.array([0.25, 0.5]))
    return kind, str(value)
