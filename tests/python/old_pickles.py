# Python 2.7 runs this too.
# ruff: noqa: UP004, UP031
"""Writes one model in every way that the running Python and its libraries can.

old_pickles.tar.xz holds what this wrote under each of RELEASES, in a folder of that name. To add
one, install those packages, run `python - FOLDER < old_pickles.py` here, which records no path, and
add the folder to the archive.
"""

import collections
import functools
import os
import pickle
import sys

import numpy as np

RELEASES = {
    "py27-joblib0.8": "numpy==1.11.3 joblib==0.8.4 dill==0.2.5 cloudpickle==0.2.2",
    "py27-joblib0.14": "numpy==1.16.6 joblib==0.14.1 dill==0.3.3 cloudpickle==1.3.0",
    "py36-joblib0.9": "numpy==1.13.3 joblib==0.9.4 cloudpickle==0.5.3",
    "py36-joblib0.10": "numpy==1.18.5 joblib==0.10.3 cloudpickle==1.2.2",
    "py39-joblib1.2": "numpy==1.26.4 joblib==1.2.0 dill==0.3.5.1 cloudpickle==1.6.0",
}


class Classic:
    """In Python 2, this is not a type."""

    def __init__(self):
        self.weights = [0.5, 2]


class Scaler(object):
    def __init__(self):
        self.factor = np.float64(3)

    def apply(self, value):
        return value * self.factor


def halve(value):
    return value / 2.0


def native(text):
    return text if sys.version_info[0] > 2 else text.encode("utf-8")


def model():
    labels = [native(b"gr\xc3\xbcn".decode("utf-8")), "yes"]
    random = np.random.RandomState(7)
    random.normal()
    return collections.OrderedDict(
        [
            (
                "numbers",
                [True, False, None, 0, -1, 2**31, -(2**63), 10**30, 0.1, float("-inf"), 1j],
            ),
            ("text", [labels[0], "a'\"\\\n\r\0", b"\xe2\x82\xac\\u0041\n".decode("utf-8")]),
            ("bytes", [b"\xff\x00\xfe", bytearray(b"a\xff")]),
            ("sets", [{1, 2}, frozenset(["a"]), slice(1, None)]),
            ("names", [int, dict, len, np.float32, np.log1p, np.mean]),
            ("matrix", np.asfortranarray(np.arange(6.0).reshape(2, 3))),
            ("class", np.arange(4).reshape(2, 2).view(np.matrix)),
            ("long", np.zeros(3000, "i4")),
            ("empty", np.zeros((0, 2), "f4")),
            (
                "labels",
                np.array(labels[::-1], dtype=native("U5" if sys.version_info[0] > 2 else "S5")),
            ),
            ("label", np.array(["no"])[0]),
            ("raw", np.array([b"\xff", b"a"])),
            ("objects", np.array([labels[0], 2, None], dtype=object)),
            ("times", np.array(["2016-02-29"], "M8[D]")),
            ("records", np.array([(1, (2.0, 3.0))], [("id", "u1"), ("at", "f8", (2,))])),
            ("masked", np.ma.array([1.0, 2.0], mask=[True, False])),
            ("random", random),
        ]
    )


def write(folder):
    import joblib

    import old_pickles

    def save(name, dump, value, *args):
        with open(os.path.join(folder, name), "wb") as file:
            dump(value, file, *args)

    os.makedirs(folder)
    modules = [pickle] if sys.version_info[0] > 2 else [pickle, __import__("cPickle")]
    for module in modules:
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            value = model()
            if protocol < 2 and sys.version_info[0] == 2:
                value["sets"].pop()  # A slice needed protocol 2.
            save("model.%s%d" % (module.__name__, protocol), module.dump, value, protocol)
            instances = [old_pickles.Classic(), old_pickles.Scaler()]
            save("instances.%s%d" % (module.__name__, protocol), module.dump, instances, protocol)
    joblib.dump(model(), os.path.join(folder, "model.joblib"))
    joblib.dump(model(), os.path.join(folder, "model.compressed"), compress=3)
    if joblib.__version__.startswith(("0.8", "0.9")):
        value = model()
        if joblib.__version__.startswith("0.8"):
            del value["objects"]  # It could not read those back.
        joblib.dump(value, os.path.join(folder, "model.sides"), compress=3, cache_size=0)
    if hasattr(np.random, "default_rng"):
        save("generator.pickle", pickle.dump, np.random.default_rng(3))
    # Importing dill changes how the others pickle, so it comes last. Under 3.6 it fails on numpy.
    for name in ("cloudpickle", "dill")[: 1 if sys.version_info[:2] == (3, 6) else 2]:
        module = __import__(name)
        save("model." + module.__name__, module.dump, model())
        code = {
            "function": halve,
            "instance": Scaler(),
            "partial": functools.partial(np.sum, axis=0),
        }
        save("code." + module.__name__, module.dump, code)


if __name__ == "__main__":
    write(sys.argv[1])
