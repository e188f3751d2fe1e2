"""Holds a Predictor to the library that trained its model."""

import os
import random

import numpy as np
import pandas as pd
import scipy.sparse as sp

import firkin

METHODS = ("predict", "predict_proba", "decision_function", "score_samples", "transform")
FULL = os.environ.get("FIRKIN_FULL") == "1"

WORDS = [
    "the",
    "a",
    "cat",
    "CAT",
    "Cats",
    "naïve",
    "NAÏVE",
    "ΟΔΟΣ",
    "οδος",
    "İstanbul",
    "straße",
    "ǅ",
    "ﬁne",
    "x_y",
    "42",
    "3.14",
    "can't",
    "½",
    "٣٤",
    "日本語",
    "テキスト",
    "é́",
    "①",
    "😀",
    "a-b",
    "<b>",
    "ẞ",
    "Ⅷ",
    "²",
    "और",
]
GAPS = [" ", " ", "  ", ", ", "\n", "\t", "\u00a0", "\x1c", "", ". "]


def documents(seed, count):
    dice = random.Random(seed)
    return [
        "".join(dice.choice(WORDS) + dice.choice(GAPS) for _ in range(dice.randrange(12)))
        for _ in range(count)
    ]


def people(seed, count=200, strangers=False):
    numbers = np.random.default_rng(seed)
    towns = ["Oslo", "Köln", "NA", "10", np.nan, *["Oslo", "Köln"] * 4, *["Rome"] * strangers]
    return pd.DataFrame(
        {
            "id": pd.date_range("2020-01-01", periods=count),
            "Age": np.where(numbers.random(count) < 0.1, np.nan, numbers.normal(40, 9, count)),
            "town": numbers.choice(np.array(towns, object), count),
            "rooms": numbers.choice([1, 2, 3, 3, 3, 8, *[5] * strangers], count),
            "weight": numbers.random(count, np.float32),
            "owns": numbers.random(count) < 0.5,
            "note": documents(seed, count),
        }
    )


def native(model, **options):
    return firkin.Predictor(firkin.dumps(model, sample=False), **options)


def methods_of(model):
    return [name for name in METHODS if hasattr(model, name)]


def draw(seed, space):
    """One value from each list. A function among them is called, to make a fresh estimator."""
    dice = random.Random(seed)
    chosen = {name: dice.choice(values) for name, values in space.items()}
    return {k: v() if getattr(v, "__name__", "") == "<lambda>" else v for k, v in chosen.items()}


def assert_close(actual, expected, tolerance, what=""):
    if isinstance(expected, list):
        assert len(actual) == len(expected), what
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, tolerance, what)
        return
    assert sp.issparse(actual) == sp.issparse(expected), what
    actual, expected = (
        np.asarray(x.toarray() if sp.issparse(x) else x) for x in (actual, expected)
    )
    assert actual.shape == expected.shape, what
    if expected.dtype.kind == "O" and not any(isinstance(x, str) for x in expected.flat):
        actual, expected = actual.astype(float), expected.astype(float)
    if expected.dtype.kind != "f":
        assert [*map(_comparable, actual.flat)] == [*map(_comparable, expected.flat)], what
        return
    if expected.dtype == np.float32 and tolerance:
        tolerance = max(tolerance, 2e-5)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(actual, expected, tolerance, tolerance * scale, err_msg=what)


def _comparable(value):
    return "missing" if value != value else value


def assert_agrees(model, X, tolerance=1e-9, predictor=None):
    """Each method that the model has. Returns the Predictor."""
    predictor = predictor or native(model)
    assert methods_of(predictor) == methods_of(model)
    for name in methods_of(model):
        expected, actual = getattr(model, name)(X.copy()), getattr(predictor, name)(X)
        assert_close(actual, expected, tolerance, f"{name} of {model!r}")
    return predictor
