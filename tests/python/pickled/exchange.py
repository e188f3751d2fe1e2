"""Saves the samples with firkin, or loads what another environment saved, and says what they are.

usage: exchange.py save OUT.json | exchange.py load IN.json OUT.json
"""

import contextlib
import json
import sys
from pathlib import Path

import numpy as np

import firkin
import values
from observe import observe

NUMPY = r"""
np.arange(6.0).reshape(2, 3).T, np.array(["a", "bc"]), np.array([b"x"]), np.array([1, 2], ">i2")
np.array([None, (1, 2.5)], object), np.zeros(2, [("a", "i4"), ("b", "O")]), np.array([1], "M8[D]")
np.float32(1.5), np.bool_(True), np.str_("a"), np.longlong(3), np.float16(2), np.intc(4)
np.array(["a"], "T")
np.rec.fromarrays([[1, 2], [0.5, 1]], names="a,b"), np.matrix(few), np.char.array(["a"])
np.ma.masked_less(few, 0), np.ma.masked_array([1], fill_value=7).filled()
np.random.RandomState(1), np.random.default_rng(1), np.random.Generator(np.random.SFC64(1))
np.polynomial.Polynomial([1, 2]), np.polynomial.Chebyshev.fit(x, y, 2), np.poly1d([1, 2])
np.bool_, np.float64, np.int64, np.str_, np.object_, np.longlong, np.uint8
np.log1p, np.abs, np.conj, np.sign, np.positive, np.isnan
np.max, np.amax, np.min, np.round, np.around, np.mean, np.nanmedian, np.ptp, np.linalg.norm
np.asarray, np.array, np.ravel, np.nan_to_num, np.atleast_2d, np.sinc, np.average, np.diff
functools.partial(np.true_divide, 2), functools.partial(np.mod, 2), functools.partial(np.dot, 2)
"""


def attempt(work, *args):
    try:
        return work(*args)
    except firkin.Error as error:
        return {"refused": str(error)}


def save():
    names = {}
    exec(values.PRELUDE, names)
    with contextlib.suppress(KeyError):
        # Where pandas lacks the dtype that text now has by default, it loads as objects.
        names["pd"].set_option("future.infer_string", False)
    groups = values.expressions()
    for expression in (*NUMPY.strip().splitlines(), *groups["pandas"], *groups["scipy"]):
        try:
            value = eval(expression, names)
        except Exception:
            continue  # This release has no such thing.
        saved = firkin.dumps(value, sign=False)
        # Looking at a distribution draws from numpy's own generator.
        np.random.seed(0)
        yield expression, saved.hex(), observe(value)


def load(records):
    for _, saved, _ in records:
        np.random.seed(0)
        yield attempt(lambda data: observe(firkin.loads(data)), bytes.fromhex(saved))


if __name__ == "__main__":
    action, *sources, target = sys.argv[1:]
    made = save() if action == "save" else load(json.loads(Path(sources[0]).read_text()))
    Path(target).write_text(json.dumps(list(made)))
