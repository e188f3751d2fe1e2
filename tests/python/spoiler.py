"""Changes one field at a time of valid models, then loads and uses each in a child process.

usage: python spoiler.py COUNT NAME...
It prints a line for each change that killed its process, and then the numbers of the outcomes.
"""

import collections
import contextlib
import io
import os
import pickle
import random
import resource
import signal
import sys
import types
import warnings

import lightgbm
import numpy as np
import xgboost

import firkin
from sklearn_samples import ESTIMATORS, LABELS, METHODS, X, fitted

BOOSTERS = {
    "XGBClassifier": lambda: xgboost.XGBClassifier(n_estimators=3, n_jobs=1),
    "LGBMClassifier": lambda: lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1),
}
NAMES = [*ESTIMATORS, *BOOSTERS]
OTHERS = [
    None,
    True,
    -1,
    0,
    1,
    99,
    2**31 - 1,
    np.nan,
    "text",
    [],
    np.zeros((0, 3)),
    np.ones((2, 2)),
]


def spoiled(value, dice):
    """Most often something that is nearly right, which gets furthest."""
    near = []
    if isinstance(value, np.ndarray) and value.ndim and value.size and value.dtype.kind != "O":
        changed = value.copy()
        cells = changed[dice.choice(value.dtype.names)] if value.dtype.names else changed
        with contextlib.suppress(OverflowError, ValueError):
            cells.flat[dice.randrange(cells.size)] = dice.choice([-2, -1, 0, cells.size, 10**6])
        near = [changed] * 5 + [value[:-1], value[..., :-1], value.T, value[:0], value[None]]
        near += [np.concatenate([value, value]), value[::-1]]
        if value.dtype.kind in "if":
            near += [-value, value * 1000, value.astype(np.int8), value.astype(np.float32)]
    elif isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        near = [value[:-1], value[::-1], value[:0], type(value) is list and value * 2]
    elif isinstance(value, bytes | bytearray | str) and len(value) > 200:
        at, other = dice.randrange(len(value)), dice.randrange(len(value))
        near = [value[:at] + value[other : other + 1] + value[at + 1 :], value[:at]]
    elif isinstance(value, int | np.integer):
        near = [value + 1, value - 1, value * 2]
    return dice.choice(near if near and dice.random() < 0.8 else OTHERS)


class Spoiler(pickle.Pickler):
    """Reaches the state and the arguments of every object, native ones too."""

    def __init__(self, file, target=None, dice=None):
        super().__init__(file, 4)
        self.target, self.dice, self.fields = target, dice, []

    def reducer_override(self, obj):
        is_whole = (type, np.ndarray, np.generic, np.dtype, np.ufunc, types.FunctionType)
        if isinstance(obj, (*is_whole, types.BuiltinFunctionType)):
            return NotImplemented
        reduced = obj.__reduce_ex__(4)
        if isinstance(reduced, str):
            return NotImplemented
        return tuple(
            self._part(obj, part) if i in (1, 2) else part for i, part in enumerate(reduced)
        )

    def _part(self, obj, part):
        if not isinstance(part, dict | tuple):
            return part
        values = dict(part) if isinstance(part, dict) else dict(enumerate(part))
        for key, value in values.items():
            if not isinstance(value, type) and key != "_sklearn_version":
                if len(self.fields) == self.target:
                    values[key] = spoiled(value, self.dice)
                self.fields.append((type(obj).__name__, key, isinstance(value, np.ndarray)))
        return values if isinstance(part, dict) else tuple(values.values())


def use(data, rows):
    """The exit status: 0 if it was refused, and 1 if it loaded."""
    # What a prediction costs is not promised, so running out of either is no finding.
    signal.alarm(10)
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
    # A changed `verbose` prints, and any line would be taken for a death.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    try:
        model = firkin.loads(data)
    except firkin.Error:
        return 0
    for method in (*METHODS, "__repr__"):
        with contextlib.suppress(Exception):
            getattr(model, method)(*[rows] * (method in METHODS))
    return 1


def main(count, *names):
    warnings.simplefilter("ignore")
    outcomes = collections.Counter()
    for name in names:
        model, (rows, *_) = (
            (BOOSTERS[name]().fit(X, LABELS), [X]) if name in BOOSTERS else fitted(name)
        )
        firkin.loads(pickle.dumps(model))
        (survey := Spoiler(io.BytesIO())).dump(model)
        dice = random.Random(name)
        weights = [
            6 if is_array else 2 if "_" in (str(key)[0], str(key)[-1]) else 1
            for _, key, is_array in survey.fields
        ]
        for attempt in range(int(count) if weights else 0):
            (target,) = dice.choices(range(len(weights)), weights)
            Spoiler(file := io.BytesIO(), target, dice).dump(model)
            if not (child := os.fork()):
                status = 2
                try:
                    status = use(file.getvalue(), rows)
                finally:
                    os._exit(status)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            outcomes[{0: "refused", 1: "loaded", -signal.SIGALRM: "slow"}.get(status, "died")] += 1
            if status not in (0, 1, -signal.SIGALRM):
                print(
                    f"{name}, change {attempt}, of {survey.fields[target][:2]}: {status}",
                    flush=True,
                )
    print(dict(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
