"""What the files of tests/golden hold. Run this to write those that are not there yet.

A value that has a file never changes, and comes from arithmetic alone, so that no release of any
library can move it.
"""

import collections
import dataclasses
import datetime as dt
import decimal
import enum
import functools
import hashlib
import pathlib
import queue
import re
import subprocess
import sys
import threading

import numpy as np

import firkin

FOLDER = pathlib.Path(__file__).parents[1] / "golden"


def noise(count, dtype, seed=b""):
    return np.frombuffer(hashlib.shake_128(seed).digest(count * np.dtype(dtype).itemsize), dtype)


def bell(count, seed=b""):
    """Floats near 0, as weights are."""
    return ((noise(count * 4, "u2", seed).reshape(-1, 4).sum(axis=1) - 131070.0) / 2**20).astype(
        "f4"
    )


ROWS = noise(1500, "u1").reshape(300, 5) / 16
LABELS = (ROWS[:, 0] + ROWS[:, 1] * (ROWS[:, 2] > 8) + noise(300, "u1", b"y") / 64) // 8 % 3


def plain():
    return {
        "constants": [None, False, True],
        "integers": [0, -1, 2**63 - 1, -(2**63), 2**63, -(10**40)],
        "floats": (0.1, -0.0, float("inf"), 5e-324),
        "text": ["", "é\ud800😀", "long " * 1000, b"\0\xff", bytearray(b"ab"), bytes(5000)],
        (1, "key"): [{3, 1}, frozenset("ab"), [], ()],
        "scalars": [np.float32(1.5), np.int8(-3), np.bool_(True), np.datetime64("2020-02-29")],
        "layouts": [ROWS[:3].T, np.arange(9)[::-2], np.zeros((0, 2)), np.array(7, ">u2")],
        "strings": np.array(["a", "größe"]),
    }


def arrays():
    """Each filter of the tensor codec, and each coding of a plane."""
    return {
        "weights": bell(17_000),
        "halves": (bell(33_000, b"h").view("u4") >> 16).astype("u2"),
        "small": noise(9000, "u1").astype("i8") % 7 * 10 + 1000,
        "rising": np.cumsum(noise(9000, "u1") % 3, dtype="i8") * 5 + 10**12,
        "repeats": np.tile(noise(500, "u2"), 18).astype("u8") << 8 | noise(9000, "u1", b"r"),
        "doubles": bell(9000, b"d").astype("f8"),
    }


def objects():
    shared, loop = np.arange(6.0), []
    loop.append(loop)
    fixed, error = np.arange(3), ValueError("why")
    vars(error)  # A loaded one has a dict too.
    fixed.flags.writeable = False
    records = np.dtype([("a", "u1"), ("b", ">f8", (2,))], align=True)
    cells = np.array([[1, "a"], [None, (2,)]], object, order="F")
    return {
        "loop": loop,
        "views": [shared, shared[1::2], fixed],
        "records": [np.ones(2, records), np.rec.array([(1, "x")], [("n", "i4"), ("o", "O")])],
        "cells": [cells, np.array(["free", "text"], np.dtypes.StringDType())],
        "subclasses": [np.ma.array([1, 2], mask=[0, 1]), np.matrix([[1.0]])],
        "python": [
            collections.OrderedDict(a=1),
            collections.deque([1], 3),
            collections.Counter("aab"),
            dt.datetime(2020, 1, 2, 3, tzinfo=dt.timezone.utc),
            decimal.Decimal("1.10"),
            pathlib.PurePosixPath("a/b"),
            re.compile("a+", re.IGNORECASE),
            functools.partial(np.clip, a_min=0),
            error,
            range(1, 9, 2),
            1j,
            np.log1p,
        ],
        "generators": [np.random.default_rng(1), np.random.RandomState(2)],
    }


def code():
    factor = 3

    class Stage(enum.Enum):
        FIT = 1

    @dataclasses.dataclass
    class Scale:
        by: float = 2.0

        def apply(self, x):
            return np.floor(x * self.by) + factor

    return [Scale(4.0).apply, lambda x: x * factor, Stage.FIT, eval("lambda: 5")]


def runtime():
    waiting = queue.Queue(4)
    waiting.put("job")
    return [threading.Lock(), threading.Event(), waiting]


def models():
    import lightgbm
    import xgboost
    from sklearn import ensemble, linear_model, pipeline, preprocessing, svm

    small = {"n_estimators": 3, "random_state": 0}
    scaled = preprocessing.StandardScaler(), linear_model.LogisticRegression()
    return {
        "forest": ensemble.RandomForestClassifier(**small),
        "regression_forest": ensemble.ExtraTreesRegressor(**small),
        "histogram_boosting": ensemble.HistGradientBoostingClassifier(max_iter=4),
        "xgboost": xgboost.XGBClassifier(n_estimators=12, n_jobs=1),
        "lightgbm": lightgbm.LGBMClassifier(n_estimators=12, n_jobs=1, verbose=-1),
        "pipeline": pipeline.make_pipeline(*scaled),
        "svm": svm.SVC(),
    }


def wide_forests():
    """Those of scikit-learn 1.10, with each kind of split."""
    from sklearn import ensemble

    small = {"n_estimators": 3, "random_state": 0}
    kinds = ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor
    return {
        "wide_forest": lambda: ensemble.RandomForestClassifier(**small).fit(ROWS, LABELS),
        "categorical_forests": lambda: [
            kind(categorical_features=[2], **small).fit(ROWS // 1, LABELS) for kind in kinds
        ],
    }


def stored(step):
    """Versions that give a store whole, joined and differing copies, and a patch."""
    moved = bell(17_000).view("u4") + noise(17_000, "u1", b"s") % 2 * np.uint32(step)
    small = [bell(200, bytes([i, step * (i == 0)])) for i in range(8)]
    lines = b"".join(b"%d\n" % each for each in noise(14_000, "u2"))
    return {"weights": moved.view("f4"), "small": small, "text": b"%d" % 10**step + lines}


def _write_store(folder):
    store = firkin.Store(folder / "store")
    for step in range(4):
        store.put("net", stored(step), {"step": step}, sign=step == 3 and _key())
    store.put_file("kept", folder / "signed.firkin")
    store.remove("net", 2)
    store.gc()
    store.put("größe", plain(), metrics={"auc": 0.5})
    with firkin.Checkpoints(folder / "checkpoints", keep_last=2, monitor="loss") as checkpoints:
        for step, loss in enumerate((3.0, 1.0, 2.0)):
            checkpoints.save(step, {"step": step}, {"loss": loss})


@functools.cache
def _key():
    """Made for the occasion, and then lost."""
    return subprocess.check_output(["openssl", "genpkey", "-algorithm", "ed25519"], text=True)


def _old_tree():
    """A pickle from scikit-learn 1.2, whose nodes are short."""
    sys.path.append(str(FOLDER.parent / "compat"))
    import environments

    script = f"""
import pickle, sys, sklearn.tree
tree = sklearn.tree.DecisionTreeClassifier().fit({ROWS.tolist()}, {LABELS.tolist()})
pickle.dump(tree, sys.stdout.buffer)"""
    python = environments.build("1.2", FOLDER.parents[1] / "build/environments")
    return subprocess.check_output([python, "-c", script])


def _write():
    import pandas_samples
    import scipy_samples
    from sklearn_samples import ESTIMATORS, fitted

    def write(name, make, **options):
        if not (FOLDER / f"{name}.firkin").exists():
            firkin.dump(make(), FOLDER / f"{name}.firkin", **{"sign": False, **options})

    for make in (plain, arrays, objects, code, runtime):
        write(make.__name__, make)
    write("uncompressed", plain, compress="none", metadata={"a": [1, None]})
    made = firkin.Provenance(data=ROWS, reference="golden", scores=[0.5])
    write("signed", lambda: [lambda: 7], sign=_key(), provenance=made)
    for name, model in models().items():
        write(name, functools.partial(model.fit, ROWS, LABELS), sample=ROWS)
    if "categorical_features" in models()["forest"].get_params():
        for name, make in wide_forests().items():
            write(name, make)
    if not (FOLDER / "short_tree.firkin").exists():
        command = ["firkin", "convert", "-", FOLDER / "short_tree.firkin"]
        subprocess.run(command, input=_old_tree(), check=True)
    write("estimators", lambda: {name: fitted(name)[0] for name in ESTIMATORS}, sample=False)
    write("pandas", pandas_samples.everything)
    write("scipy", scipy_samples.interpolators)
    if not (FOLDER / "store").exists():
        _write_store(FOLDER)
    sums = FOLDER / "SHA256SUMS"
    known = sums.read_text() if sums.exists() else ""
    for file in sorted(it for it in FOLDER.rglob("*") if it.is_file() and it != sums):
        if f"  {file.relative_to(FOLDER)}\n" not in known:
            known += (
                f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.relative_to(FOLDER)}\n"
            )
    sums.write_text(known)


if __name__ == "__main__":
    sys.exit(_write())
