"""Pickles that real releases of Python, pandas, scipy and the boosters wrote; see pickled/."""

import copy
import io
import json
import lzma
import os
import pickle
import sys
from pathlib import Path

import environments
import numpy as np
import pytest
from sklearn.base import clone

import firkin
from pickled import boosters, values
from pickled.observe import observe
from support import quiet, run_command

pytestmark = pytest.mark.filterwarnings("ignore")
ROOT = Path(__file__).parents[2]
FOLDER = Path(__file__).parent / "pickled"
SAMPLES = json.loads(lzma.decompress((FOLDER / "pickles.json.xz").read_bytes()))
TOLERANCE = {"stdlib": 0, "pandas": 0, "scipy": 1e-9, "xgboost": 2e-6, "lightgbm": 1e-12}

# For a part of an expression: the last set of releases that does not simply load, and the reason.
NOT_LOADED = {
    "CloughTocher": ("0.24", "evaluate it differently"),
    "NearestND": ("0.19", "laid out in another way"),
    "cKDTree": ("0.19", "laid out in another way"),
    "spatial.KDTree": ("1.1", "without trust"),
    "rv_histogram": ("1.1", "without trust"),
    "CustomBusinessMonthEnd": ("0.20", "without trust"),
    'two, boosting_type="rf"': ("0.25", "random forest's average"),
    "xgb_stopped": ("0.20", "stopped early"),
}
# What the newest set of releases writes, and the installed XGBoost cannot take.
TOO_NEW = {'booster="dart"': "misread its dropout weights"}


def reason_not_loaded(release, expression):
    if release == "pandas-3.0":
        return next((reason for part, reason in TOO_NEW.items() if part in expression), None)
    written = environments.numbers(release.removeprefix("pandas-"))
    for part, (last, reason) in NOT_LOADED.items():
        if part in expression and written <= environments.numbers(last):
            return reason
    return None


def outcome(group, expression, value):
    is_booster = group in ("xgboost", "lightgbm")
    found = observe(boosters.predictions(value, expression) if is_booster else value)
    return json.loads(json.dumps(found))


def agree(actual, expected, tolerance):
    if type(actual) is not type(expected):
        return False
    if isinstance(actual, list):
        return len(actual) == len(expected) and all(
            agree(*pair, tolerance) for pair in zip(actual, expected, strict=True)
        )
    if isinstance(actual, float):
        return abs(actual - expected) <= tolerance * (abs(expected) + 0.1)
    return actual == expected


@pytest.mark.parametrize(("release", "group"), sorted({tuple(s[:2]) for s in SAMPLES}))
def test_an_old_pickle_means_what_it_meant_or_is_refused(release, group):
    for _, _, expression, text, expected in (s for s in SAMPLES if s[:2] == [release, group]):
        data = text.encode("latin-1")
        if reason := reason_not_loaded(release, expression):
            with pytest.raises((firkin.IncompatibleError, firkin.UntrustedError), match=reason):
                firkin.loads(data)
        else:
            loaded = firkin.loads(data)
            if hasattr(loaded, "set_params"):
                # XGBoost also hands each of the wrapper's other parameters to the booster.
                loaded.set_params(n_jobs=1)
            actual = outcome(group, expression, loaded)
            assert agree(actual, expected, TOLERANCE[group]), (expression, actual, expected)


@pytest.mark.parametrize("protocol", [0, 2, 5])
@pytest.mark.parametrize("group", ["stdlib", "pandas", "scipy"])
def test_todays_pickles_load_as_pickle_loads_them(group, protocol):
    names = {}
    exec(values.PRELUDE, names)
    compared = 0
    for expression in values.expressions()[group]:
        try:
            data = pickle.dumps(eval(expression, names), protocol)
            expected = outcome(group, expression, pickle.loads(data))
        except (TypeError, ValueError):
            continue  # This protocol cannot hold it, or this release has dropped it.
        assert outcome(group, expression, firkin.loads(data)) == expected, expression
        compared += 1
    assert compared > 0.7 * len(values.expressions()[group])


def old_models(expression):
    found = [sample for sample in SAMPLES if sample[2] == expression]
    return [pytest.param(s[1], s[2], s[3].encode("latin-1"), id=f"{s[1]}-{s[0]}") for s in found]


@pytest.mark.parametrize(
    ("group", "expression", "data"),
    [
        *old_models('xgb("Classifier", np.array(["no", "yes"])[two])'),
        *old_models('xgb("RFClassifier", three * 2.0)'),
        *old_models('xgb("Classifier", two, as_frame(X))'),
        *old_models('lgb("Classifier", np.array(["a", "b", "c"])[three])'),
    ],
)
def test_an_old_classifier_prints_copies_saves_and_refits(group, expression, data):
    model = firkin.loads(data).set_params(n_jobs=1)
    expected = outcome(group, expression, model)
    assert type(model).__name__ in repr(model)
    assert model.feature_importances_.shape == (model.n_features_in_,)
    for same in (copy.deepcopy(model), firkin.loads(firkin.dumps(model, sign=False))):
        assert outcome(group, expression, same) == expected

    labels = model.classes_
    X = np.arange(60.0).repeat(3).reshape(60, 3)
    y = labels.repeat(60 // len(labels))
    for refitted in (clone(model).fit(X, y), model.fit(X, y, eval_set=[(X, y)])):
        assert list(refitted.classes_) == list(labels)
        assert refitted.score(X, y) > 0.9


def test_reading_and_auditing_every_sample_is_quiet():
    pickles = [s[3].encode("latin-1") for s in SAMPLES if not reason_not_loaded(s[0], s[2])]
    firkin.audit(io.BytesIO(pickles[0]))
    firkin.audit(io.BytesIO(pickles[-1]))
    with quiet():
        assert all(firkin.audit(io.BytesIO(data)).safe for data in pickles)


@pytest.mark.heavy
def test_firkins_files_go_both_ways_between_numpy_1_and_2(tmp_path):
    """The older environment also has scipy 1.11 and pandas 2.1, and no pyarrow."""
    pythons = [environments.build("1.3", ROOT / "build" / "environments"), sys.executable]
    path = os.pathsep.join([str(ROOT / "python"), str(FOLDER)])
    options = {"env": {**os.environ, "PYTHONPATH": path}}
    for saver, loader in (pythons, pythons[::-1]):
        saved, loaded = tmp_path / "saved.json", tmp_path / "loaded.json"
        run_command(saver, FOLDER / "exchange.py", "save", saved, **options)
        run_command(loader, FOLDER / "exchange.py", "load", saved, loaded, **options)
        records = json.loads(saved.read_text())
        assert len(records) > 140
        for (expression, _, expected), actual in zip(
            records, json.loads(loaded.read_text()), strict=True
        ):
            if isinstance(actual, dict):
                lacking = ("pyarrow", "StringDType", "NdBSpline")
                assert any(name in actual["refused"] for name in lacking), actual
            elif 'StringDtype("python", np.nan)' not in expression:  # It loads as objects.
                assert agree(actual, expected, 1e-9), (expression, actual, expected)
