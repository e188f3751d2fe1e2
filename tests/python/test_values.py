"""values, assign and freeze, for scikit-learn and plain containers."""

import collections
import dataclasses
import functools
import logging
import threading
import types

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import firkin
from sklearn_samples import ESTIMATORS, LABELS, TARGET, TEXTS, X, fitted, make, outputs
from support import assert_same

pytestmark = pytest.mark.filterwarnings("ignore")
Pair = collections.namedtuple("Pair", "w b")


def state_of(model):
    return firkin.dumps(model, sample=False)


def pipeline():
    return make_pipeline(StandardScaler(), LogisticRegression())


def test_paths_lead_to_copies_of_the_fitted_attributes():
    model = pipeline().fit(X, LABELS)
    values = firkin.values(model)

    assert {".steps[0][1].mean_", ".steps[1][1].coef_", ".steps[1][1].classes_"} <= values.keys()
    assert ".steps[1][1].C" not in values
    for path, array in values.items():
        assert type(array) is np.ndarray
        np.testing.assert_array_equal(array, eval("model" + path))
        assert not np.shares_memory(array, eval("model" + path))


@pytest.mark.parametrize("fit_first", [True, False])
def test_a_pipeline_built_in_code_takes_the_values(fit_first):
    source, target = pipeline().fit(X, LABELS), pipeline()
    if fit_first:
        target.fit(X[::-1] * 3, LABELS)
    values = firkin.values(source)

    assert firkin.assign(target, values) is target
    values[".steps[1][1].coef_"][:] = 0
    np.testing.assert_array_equal(target.predict_proba(X), source.predict_proba(X))


@pytest.mark.parametrize("name", sorted(ESTIMATORS))
def test_an_estimator_answers_as_its_source_does_or_is_refused(name):
    source, (rows, *target) = fitted(name)
    before = state_of(source)
    values = firkin.values(source)
    frozen = firkin.freeze(source)
    assert state_of(source) == before
    expected = outputs(firkin.clone(source), rows)
    assert_same(outputs(frozen, rows), expected)
    assert_same(outputs(firkin.assign(firkin.clone(source), values), rows), expected)

    others = [make(name)]
    if isinstance(rows, np.ndarray) and rows.dtype == float and name != "FrozenEstimator":
        others.append(make(name).fit(rows**1.1, *target))
    for other in others:
        untouched = state_of(other)
        try:
            firkin.assign(other, values)
        except firkin.AssignmentError:
            assert state_of(other) == untouched
        else:
            # A stateless estimator has no values, and may still want a fit.
            assert_same(outputs(other if values else source, rows), expected)


@pytest.mark.parametrize(
    "model",
    [
        MLPClassifier((4,), max_iter=200, tol=1e-2, random_state=0),
        KNeighborsClassifier(algorithm="kd_tree"),
        DecisionTreeClassifier(max_depth=1),
        GridSearchCV(Ridge(), {"alpha": [1e-3, 1e3]}, cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_native_and_nested_state_is_assigned(model):
    source = clone(model).fit(X, LABELS)
    target = clone(model).fit(np.random.default_rng(1).random(X.shape), LABELS)
    assert not np.array_equal(target.predict(X), source.predict(X))

    firkin.assign(target, firkin.values(source))
    np.testing.assert_array_equal(target.predict(X), source.predict(X))


def test_every_fault_is_listed_and_nothing_changes():
    model = pipeline().fit(X, LABELS)
    before = state_of(model)
    values = firkin.values(pipeline().fit(X * 2, LABELS))
    values[".steps[1][1].coeff_"] = values.pop(".steps[1][1].coef_")
    values[".steps[0][1].var_"] = np.zeros(4)
    values[".steps[0][1].scale_"] = np.zeros(5, np.float32)

    with pytest.raises(firkin.AssignmentError) as caught:
        firkin.assign(model, values)
    for fault in (
        "model.steps[1][1].coeff_: the model has no such value (it has .steps[1][1].coef_)",
        "model.steps[1][1].coef_: no value was given",
        "model.steps[0][1].var_: it has the shape (5,), and the value has (4,)",
        "model.steps[0][1].scale_: it has the dtype float64, and the value has float32",
    ):
        assert fault in str(caught.value)
    assert state_of(model) == before


def test_partial_leaves_the_rest():
    model = Ridge().fit(X, TARGET)
    coefficients = model.coef_.copy()
    firkin.assign(model, {".intercept_": 2.5}, partial=True)
    np.testing.assert_array_equal(model.predict(X), X @ coefficients + 2.5)
    with pytest.raises(firkin.AssignmentError, match="no such value"):
        firkin.assign(model, {".bias_": 2.5}, partial=True)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda values: values.pop(".intercept_"), "with these values alone it raises"),
        (lambda values: values.update({".weights_": X}), "has no fitted attribute 'weights_'"),
        (lambda values: values.update({".predict": X}), "has no fitted attribute 'predict'"),
        (lambda values: values.update({".coef_": X}), "with these values alone it raises"),
    ],
)
def test_an_unfitted_estimator_checks_what_it_is_given(change, fault):
    values, target = firkin.values(LogisticRegression().fit(X, LABELS)), LogisticRegression()
    change(values)
    with pytest.raises(firkin.AssignmentError, match=fault):
        firkin.assign(target, values)
    assert state_of(target) == state_of(LogisticRegression())


def test_the_training_data_is_not_written_to():
    data = X[::-1].copy()
    target = KNeighborsClassifier(algorithm="brute").fit(data, LABELS)
    assert target._fit_X is data
    firkin.assign(target, firkin.values(KNeighborsClassifier(algorithm="brute").fit(X, LABELS)))
    np.testing.assert_array_equal(data, X[::-1])
    np.testing.assert_array_equal(target._fit_X, X)


def test_a_setting_that_a_search_chose_is_a_value():
    search = GridSearchCV(SVC(), {"kernel": ["linear"]}, cv=2).fit(X, LABELS)
    assert firkin.values(search)[".best_estimator_.kernel"] == "linear"


def test_another_vocabulary_is_refused():
    values = firkin.values(TfidfVectorizer().fit(["aa bb", "bb cc"]))
    with pytest.raises(firkin.AssignmentError, match=r"vocabulary_\['cc'\]"):
        firkin.assign(TfidfVectorizer().fit(["aa bb", "bb dd"]), values)
    assert firkin.values(TfidfVectorizer().fit(TEXTS))[".vocabulary_['cat']"] == 1


def test_an_impossible_tree_is_refused():
    model = DecisionTreeClassifier(max_depth=2).fit(X, LABELS)
    before, values = state_of(model), firkin.values(model)
    values[".tree_.nodes"]["left_child"][0] = 1000
    with pytest.raises(firkin.AssignmentError, match=r"model\.tree_: "):
        firkin.assign(model, values)
    assert state_of(model) == before


def test_a_booster_is_not_passed_over():
    source = XGBClassifier(n_estimators=2).fit(X, LABELS)
    target = XGBClassifier(n_estimators=3).fit(X, LABELS)
    with pytest.raises(firkin.AssignmentError, match="_Booster"):
        firkin.assign(target, firkin.values(source))


class Learner(TransformerMixin, BaseEstimator):
    def fit(self, frame, y=None):
        self.learned_ = types.SimpleNamespace(
            middle=float(frame.median().iloc[0]),
            means=frame.mean(),
            first=scipy.sparse.csr_array(frame.to_numpy()[:1]),
        )
        return self

    def transform(self, frame):
        learned = self.learned_
        return (frame - learned.means).to_numpy() * learned.middle + learned.first.toarray()


def test_numbers_frames_and_sparse_matrices_of_a_users_estimator():
    frame = pd.DataFrame(X)
    source, target = Learner().fit(frame), Learner().fit(frame * 2)
    firkin.assign(target, firkin.values(source))
    np.testing.assert_array_equal(target.transform(frame), source.transform(frame))
    assert type(target.learned_.middle) is float


@dataclasses.dataclass(frozen=True)
class Fixed:
    array: np.ndarray


def constant(value):
    array = np.full(2, value)
    array.flags.writeable = False
    return array


def network(value):
    tied, offset = np.full(3, value), constant(value)
    net = types.SimpleNamespace(
        layers=[{"w": tied}, Pair(tied, constant(value))],
        fixed=Fixed(constant(value)),
        shift=lambda x: x + offset,
        add=functools.partial(np.add, constant(value)),
        rng=np.random.default_rng(int(value)),
        lock=threading.Lock(),
        logger=logging.getLogger("net"),
        epoch=int(value),
    )
    net.itself = net
    return net


def test_containers_closures_ties_and_cycles():
    source, target = network(1.0), network(2.0)
    tied, fixed = target.layers[0]["w"], target.fixed
    values = firkin.values(source)
    assert [path for path in values if not path.startswith(".rng")] == [
        ".layers[0]['w']",
        ".layers[1].b",
        ".fixed.array",
        ".shift.__closure__['offset']",
        ".add.args[0]",
    ]

    firkin.assign(target, values)
    assert_same(firkin.values(target), values)
    assert target.layers[0]["w"] is target.layers[1].w is tied
    assert (target.shift(0)[0], target.add(0)[0], fixed.array[0], target.epoch) == (1, 1, 2, 2)
    assert target.rng.random() == source.rng.random()


def test_a_root_that_cannot_change_is_returned_anew():
    pair = Pair(constant(1.0), constant(1.0))
    new = firkin.assign(pair, {".w": np.zeros(2), ".b": np.ones(2)})
    assert (type(new), new.w[0], pair.w[0]) == (Pair, 0, 1)


def test_values_that_are_the_models_own_arrays_can_be_swapped():
    model = {"a": np.zeros(2), "b": np.ones(2)}
    firkin.assign(model, {"['a']": model["b"], "['b']": model["a"]})
    assert (model["a"][0], model["b"][0]) == (1, 0)


def test_a_frozen_copy_ignores_a_fit_and_its_source_does_not():
    model = pipeline().fit(X, LABELS)
    expected = model.predict_proba(X)
    frozen = firkin.freeze({"models": (model,)})["models"][0]
    assert_same(firkin.values(frozen), firkin.values(model))
    with pytest.raises(ValueError, match="read-only"):
        frozen.steps[1][1].coef_[0] = 0

    assert not np.array_equal(model.fit(X * X, LABELS).predict_proba(X), expected)
    frozen = firkin.loads(firkin.dumps(frozen.fit(X * X, LABELS)))
    np.testing.assert_array_equal(frozen.predict_proba(X), expected)
