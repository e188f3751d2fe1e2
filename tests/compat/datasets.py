"""Tiny data, the same under every Python and numpy, described by words such as "binary sparse".

Runs under Python 2.7 too. The fixtures' recorded outputs depend on every number here.
"""

import unicodedata

import numpy as np
import pandas as pd
import scipy.sparse as sp

ROWS = 42
TARGETS = (
    "classes label-column binary strings two-strings multilabel outputs unlabelled "
    "real reals column"
)
FEATURES = (
    "positive counts constant collinear wide narrow nan kernel distances sparse float32 frame "
    "ordinary vector text dicts categories mixed images labels tags empty edges decomposed"
)
TRAINING = "weights unfitted prefit partial sparsified no-target"
WORDS = frozenset(" ".join([TARGETS, FEATURES, TRAINING]).split())

_CAFE = b"caf\xc3\xa9".decode("utf-8")
_TOPICS = (
    ["cat", "dog", "purrs", "barks", "the", "Fur", "a", _CAFE],
    ["engine", "wheel", "roars", "the", "oil", "and", "Road", "x1"],
    ["bread", "salt", _CAFE, "and", "oven", "it's", "cat", _CAFE.upper()],
)
_NAMES = np.array(["pear", "apple", "fig"])


def _table(words):
    """Training rows; then 6 unseen rows, 2 seen ones, 3 large or zero ones and 2 very negative."""
    random = np.random.RandomState(0)
    width = 50 if "wide" in words else 4
    count = ROWS + 13
    centres = 1.2 * random.randn(3, width)
    X = centres[np.arange(count) % 3] + random.randn(count, width) * np.linspace(0.6, 1.8, width)
    X[np.arange(3, count, 4), np.arange(3, count, 4) // 4 % width] = 0
    X = X.round(3)
    if words & {"positive", "counts"}:
        X = np.abs(X) + (0 if words & {"sparse", "counts"} else 0.125)
    if "counts" in words:
        X = np.floor(X).clip(0, 3)
    if "constant" in words:
        X[:ROWS, 1] = 1.1
    if "collinear" in words:
        X[:ROWS, 2] = 2 * X[:ROWS, 0]
    X[ROWS + 6 : ROWS + 8] = X[:2]
    if "ordinary" not in words:
        X[-5:] = np.abs(X[-5:]) * np.array([[8], [300], [0], [-20], [-1000]])
        X[-2, ::2] *= -1
    if "nan" in words:
        X[1::5, 0] = X[2::7, 2] = X[ROWS + 2, 3] = np.nan
    if "empty" in words:
        X[:ROWS, 1] = np.nan
    if "edges" in words:
        low, high = X[:ROWS].min(axis=0), X[:ROWS].max(axis=0)
        X[ROWS : ROWS + 3] = low + (high - low) * np.array([[0.25], [0.5], [0.75]]) - 5e-9
    return X.astype(int) if "counts" in words else X


def _texts():
    random = np.random.RandomState(1)
    texts = [
        " ".join(_TOPICS[i % 3][j] for j in random.randint(8, size=3 + i % 4))
        for i in range(ROWS + 8)
    ]
    return texts + ["cat " * 50, "unseen words only", "", "  two  spaces\tand\na line ", "a b c"]


def _mixed(X, words):
    colours = np.array(["red", "green", "blue", "red", "red", "green", "grey"], dtype=object)
    colour = colours[np.arange(len(X)) % 7]
    size = np.array(["s", "m"], dtype=object)[np.arange(len(X)) % 2]
    if "nan" in words:
        colour[4::9] = np.nan
    colour[-2:] = "mauve"
    if "categories" in words:
        return np.c_[colour, size]
    columns = {"a": X[:, 0], "b": X[:, 1], "colour": colour, "size": size}
    return pd.DataFrame(columns, columns=sorted(columns))


def _features(words):
    X = _table(words)
    if "decomposed" in words:
        return [unicodedata.normalize("NFKD", text + _CAFE) for text in _texts()]
    if "text" in words:
        return _texts()
    if "tags" in words:
        return [text.lower().split()[:3] for text in _texts()]
    if "dicts" in words:
        return [{"size": float(x[0]), "kind": "abc"[i % 3]} for i, x in enumerate(X)]
    if "labels" in words:
        return _target(words, len(X))
    if "images" in words:
        return np.resize(X, (len(X), 4, 4))
    if words & {"categories", "mixed"}:
        X = _mixed(X, words)
    if words & {"kernel", "distances"}:
        squares = ((X[:, None] - X[None, :ROWS]) ** 2).sum(axis=2)
        X = np.exp(-squares / 8) if "kernel" in words else np.sqrt(squares)
    if "narrow" in words:
        X = X[:, :1]
    if "vector" in words:
        X = X[:, 0]
    if "float32" in words:
        X = X.astype(np.float32)
    if "sparse" in words:
        return sp.csr_matrix(X)
    if "frame" in words:
        return pd.DataFrame(X, columns=["f" + str(i) for i in range(X.shape[1])])
    return X


def _target(words, count=ROWS):
    X = _table(words & {"wide"})[:count]
    group = np.arange(count) % 3
    group[[5, 8, 20]] = 0
    real = np.abs(X[:, :4].dot([1.0, -2.0, 0.5, 0.0]) + 6 + np.arange(count) % 5 / 4.0) + 0.5
    choices = {
        "binary": np.where(group == 1, 1, -1),
        "strings": _NAMES[group],
        "two-strings": _NAMES[group % 2],
        "multilabel": np.c_[group == 0, group != 1, X[:, 0] > X[:, 1]].astype(int),
        "outputs": np.c_[group, 3 + 2 * (X[:, 0] > X[:, 1])],
        "unlabelled": np.where(np.arange(count) % 4 == 3, -1, group),
        "label-column": group[:, None],
        "real": real,
        "reals": np.c_[real, X[:, 0] ** 2 - X[:, 3]],
        "column": real[:, None],
    }
    for word in sorted(words & set(choices)):
        return choices[word]
    return np.array([2, 5, 7])[group]


class Dataset:
    def __init__(self, description):
        self.words = set(description.split())
        if self.words - WORDS:
            raise KeyError(self.words - WORDS)
        self._features, self._target = _features(self.words), _target(self.words)

    def _slice(self, start, stop):
        part = self._features[start:stop]
        return list(part) if isinstance(part, list) else part.copy()

    def unseen(self, count):
        """The first `count` rows that are not for training, as a copy that a model may change."""
        return self._slice(ROWS, ROWS + count)

    def arguments(self):
        X = self._slice(0, ROWS)
        return (X,) if self.words & {"labels", "tags", "no-target"} else (X, self._target.copy())

    def fit(self, model):
        options = {}
        if "weights" in self.words:
            options["sample_weight"] = 0.5 + np.arange(ROWS) % 4 * 0.75
        if "partial" in self.words:
            if hasattr(model, "predict") and not self.words & {"real", "reals"}:
                options["classes"] = np.unique(self._target)
            model.partial_fit(*self.arguments(), **options)
        elif "prefit" not in self.words:
            model.fit(*self.arguments(), **options)
        if "sparsified" in self.words:
            model.sparsify()
        return model


_made = {}


def dataset(description):
    if description not in _made:
        _made[description] = Dataset(description)
    return _made[description]
