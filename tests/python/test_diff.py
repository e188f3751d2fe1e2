"""`firkin.diff` finds every change, and only changes."""

import collections
import copy
import json
import pickle
import random

import joblib
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import firkin
from commands import firkin_command
from sklearn_samples import LABELS, X, fitted
from support import quiet

pytestmark = pytest.mark.filterwarnings("ignore")


def diff(a, b, **options):
    return firkin.diff(*(firkin.dumps(each, sample=False) for each in (a, b)), **options)


def of_models(found):
    return [each for each in found.changes if each.topic != "version"]


@pytest.mark.parametrize(
    "name",
    [
        "Pipeline",
        "RandomForestClassifier",
        "SimpleImputer",
        "TfidfVectorizer",
        "SVC",
        "KNeighborsRegressor",
    ],
)
def test_a_model_is_the_same_in_any_kind_of_file(name, tmp_path):
    model, _ = fitted(name)
    for other in (firkin.dumps(model, compress="none"), pickle.dumps(model)):
        found = firkin.diff(firkin.dumps(model), other)
        assert (found.same_model, bool(found), of_models(found)) == (True, False, [])
    joblib.dump(model, tmp_path / "joblib", compress=3)
    lost = {it.detail for it in of_models(firkin.diff(firkin.dumps(model), tmp_path / "joblib"))}
    assert lost <= {"it is no longer shared with another part"}


def test_parameters_steps_and_arrays_of_a_pipeline():
    a = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, LABELS)
    b = make_pipeline(StandardScaler(), PCA(5), LogisticRegression(C=10.0)).fit(X, LABELS)
    changes = {each.path: each for each in diff(a, b).changes}
    assert [
        (it.path, it.before, it.after) for it in changes.values() if it.topic == "parameter"
    ] == [("model.steps[2][1].C", "1.0", "10.0")]
    assert (changes["model.steps[1]"].topic, changes["model.steps[1]"].before) == (
        "structure",
        None,
    )
    moved, gaps = changes["model.steps[2][1].coef_"], b[-1].coef_ - a[-1].coef_
    assert (moved.count, moved.largest) == (15, np.abs(gaps).max())
    assert moved.relative == pytest.approx(np.linalg.norm(gaps) / np.linalg.norm(a[-1].coef_))
    assert not any(path.startswith("model.steps[0]") for path in changes)


def test_the_trees_of_a_forest_are_summed_up_unless_all_are_asked_for():
    a, b = (RandomForestClassifier(50, random_state=seed).fit(X, LABELS) for seed in (0, 1))
    brief, whole = diff(a, b), diff(a, b, all=True)
    assert len(brief.changes) < 30 < 150 < len(whole.changes)
    assert sum(1 + each.alike for each in brief.changes) + brief.omitted == len(whole.changes)
    assert [each.path for each in whole.changes if each.topic == "parameter"] == [
        "model.random_state"
    ]


def test_no_topic_crowds_out_another():
    a, b = (
        {**{f"k{i}": i + shift for i in range(1000)}, "w": np.full(2, shift)} for shift in (0, 1)
    )
    found = diff(a, b)
    assert (found.omitted, found.changes[0].path) == (700, "model['w']")


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.int8, np.uint64])
def test_the_size_of_a_change_in_any_type(dtype):
    a, b = np.array([[3, 0], [4, 0]], dtype), np.array([[3, 0], [6, 0]], dtype)
    (change,) = of_models(diff(a, np.asfortranarray(b)))
    assert (change.count, change.largest, change.relative) == (1, 2, pytest.approx(0.4))
    assert change.before == f"{np.dtype(dtype).name} array [2, 2]"


def test_a_cast_is_measured_and_a_new_nan_is_infinitely_far():
    weights = np.random.default_rng(0).normal(size=100).astype(np.float32) * np.logspace(
        -7, 2, 100, dtype="f4"
    )
    (change,) = diff(weights, weights.astype(np.float16)).changes
    assert change.largest == np.abs(weights.astype(np.float16) - weights.astype(float)).max()
    assert diff(np.array([1, np.nan]), np.array([np.nan, np.nan])).changes[0].largest == np.inf


def tied():
    weights = np.ones(3)
    return [weights, weights]


def loop(last):
    made = [last]
    made.append(made)
    return made


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (1, True),
        (1, 1.0),
        (0.0, -0.0),
        (2**100, 2**100 + 1),
        (np.float32(1), np.float64(1)),
        ("x" * 100 + "a", "x" * 100 + "b"),
        (b"x" * 5000 + b"a", b"x" * 5000 + b"b"),
        ([1], (1,)),
        ({1, 2}, {1, 3}),
        ({(1, "a"): 0}, {(1, "b"): 0}),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        ({None: 1}, {0: 1}),
        ([("a", 1), ("b", 2)], [("b", 2), ("a", 1)]),
        ([("a", 1), 5], [5, ("a", 1)]),
        (collections.OrderedDict(a=1), collections.OrderedDict(a=2)),
        (np.zeros(2), -np.zeros(2)),
        (np.zeros((2, 3)), np.zeros((3, 2))),
        (np.zeros(0), np.zeros(0, int)),
        (np.zeros(2, "M8[s]"), np.zeros(2, "M8[ms]")),
        (np.zeros(2, "f4,i4"), np.array([(0, 0), (0, 1)], "f4,i4")),
        (np.zeros(2, [("a", "f4")]), np.zeros(2, [("b", "f4")])),
        (np.array(["a", "b"]), np.array(["a", "c"])),
        (np.array([1j]), np.array([2j])),
        (np.array([[1, "a"]], object), np.array([[1], ["a"]], object)),
        (np.array([(1, "a")], "i4,O"), np.array([(1, "b")], "i4,O")),
        (pd.DataFrame({"a": ["x", "y"]}), pd.DataFrame({"a": ["x", "z"]})),
        ({"\ud800": "a"}, {"\ud800": "\udfff"}),
        (np.sin, np.cos),
        (tied(), [np.ones(3), np.ones(3)]),
        (loop(1), loop(2)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_least_change_is_found_and_a_copy_has_none(a, b):
    assert diff(a, b)
    assert diff(b, a)
    assert diff(a, copy.deepcopy(a)).changes == ()


def nested(dice, depth):
    kind = dice.choice([list, tuple, dict, None]) if depth else None
    if kind is None:
        return dice.choice([None, 1, "a", "b"])
    items = [nested(dice, depth - 1) for _ in range(dice.randrange(3))]
    return dict(zip(dice.sample("ab", 2), items, strict=False)) if kind is dict else kind(items)


def test_random_values_differ_just_when_they_print_differently():
    dice = random.Random(0)
    for _ in range(1500):
        a, b = ([nested(dice, 2) for _ in range(dice.randrange(1, 3))] for _ in range(2))
        assert bool(diff(a, b)) == (repr(a) != repr(b)), (a, b)


def scaler(factor):
    def scale(rows):
        rows = list(rows)
        return [row * factor for row in rows]

    return scale


def shifter(factor):
    def scale(rows):
        rows = list(rows)
        return [row + factor for row in rows]

    return scale


def test_code_is_compared_line_by_line_and_never_run():
    a, b = firkin.dumps(scaler(2)), firkin.dumps(shifter(3))
    with quiet():
        source, captured, *_ = firkin.diff(a, b).changes
    assert [line.split(maxsplit=1) for line in source.detail.splitlines()] == [
        ["-3", "return [row * factor for row in rows]"],
        ["+3", "return [row + factor for row in rows]"],
    ]
    assert (captured.topic, captured.path, captured.after) == (
        "code",
        "model.__closure__['factor']",
        "3",
    )


def test_the_command(tmp_path):
    firkin.dump({"\x1b[2J": 1}, tmp_path / "a", metadata={"metrics": {"auc": 0.8}})
    firkin.dump({"\x1b[2J": 1}, tmp_path / "b", metadata={"metrics": {"auc": 0.9}})
    firkin.dump({"\x1b[2J": 2}, tmp_path / "c")
    assert firkin_command("diff", "a", "b", cwd=tmp_path)[:2] == (
        0,
        "Metadata\n  metrics.auc: 0.8 -> 0.9\n\nThe models themselves are the same.\n",
    )
    status, output, _ = firkin_command(
        "diff", "a", "-", cwd=tmp_path, input=(tmp_path / "c").read_bytes()
    )
    assert (status, output) == (1, f"{firkin.diff(tmp_path / 'a', tmp_path / 'c')}\n")
    assert "model['\\x1b[2J']: 1 -> 2" in output
    assert (
        json.loads(firkin_command("diff", "--json", "a", "c", cwd=tmp_path)[1])["same_model"]
        is False
    )
    assert [firkin_command("diff", *files, cwd=tmp_path)[0] for files in ("a", "abc", "ax")] == [
        2
    ] * 3


def test_an_error_names_the_file_that_is_damaged(tmp_path):
    data = firkin.dumps(np.arange(5000), compress="none")
    (tmp_path / "bad").write_bytes(data[:9000] + b"\xff" + data[9001:])
    with pytest.raises(firkin.CorruptFileError, match=f"^{tmp_path / 'bad'}: "):
        firkin.diff(data, tmp_path / "bad")
