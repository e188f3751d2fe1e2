"""A Predictor answers as scikit-learn does, for random parameters and every form of input."""

import itertools
import random

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import get_tags

import firkin
from predictor_spaces import SPACES
from predictor_support import FULL, assert_agrees, draw, methods_of, native
from sklearn_samples import ESTIMATORS, fitted, make

pytestmark = pytest.mark.filterwarnings("ignore")
DRAWS = 60 if FULL else 5
TRAINED = 90


def random_data(seed, model):
    """Rows, of which the first are for training, and their targets."""
    dice = random.Random(f"data {seed}")
    numbers = np.random.default_rng(dice.getrandbits(32))
    tags, count = get_tags(model), TRAINED + dice.choice([1, 9, 45])
    groups = np.arange(count) % dice.choice([2, 3, 5])
    X = np.abs(numbers.normal(size=(count, 5)) + groups[:, None] * numbers.random(5)) + 0.1
    y = groups
    if is_regressor(model):
        y = X @ np.arange(1.0, 6) + numbers.random(count)
    elif is_classifier(model):
        y = dice.choice([groups, groups * 7 - 3, np.array(["b", "a", "é", "=c", "10"])[groups]])
    takes_several = tags.target_tags.multi_output and type(model).__name__ != "DummyClassifier"
    if not tags.target_tags.single_output or (takes_several and dice.random() < 0.3):
        y = np.c_[y, np.roll(y, 1)]
    if tags.input_tags.categorical:
        X = np.floor(X)
    if tags.input_tags.allow_nan and dice.random() < 0.6:
        X[numbers.random(X.shape) < 0.1] = np.nan
    X = X.astype(dice.choice([np.float64, np.float64, np.float32]))
    if tags.input_tags.sparse and dice.random() < 0.3:
        X[:, 1:][numbers.random((count, 4)) < 0.3] = 0
        X = sp.csr_matrix(np.nan_to_num(X) if type(model).__name__ == "IsolationForest" else X)
    return X, y


def draws(name):
    """Fitted models and new rows. Parameters that scikit-learn itself refuses are drawn again."""
    for attempt in range(20 * DRAWS):
        seed = f"{name} {attempt}"
        model = clone(make(name, **draw(seed, SPACES[name])))
        X, y = random_data(seed, model)
        try:
            model.fit(X[:TRAINED], y[:TRAINED])
            for method in methods_of(model):
                getattr(model, method)(X[TRAINED:].copy())
        except (ValueError, TypeError, RuntimeError, np.linalg.LinAlgError):
            continue
        yield model, X[TRAINED:]


@pytest.mark.parametrize("name", SPACES)
def test_it_answers_as_the_library_does(name):
    drawn = list(itertools.islice(draws(name), DRAWS))
    assert len(drawn) == DRAWS
    for model, X in drawn:
        # Gradient boosting gives its first estimator float32 rows.
        narrow = X.dtype == np.float32 or hasattr(getattr(model, "init", None), "fit")
        assert_agrees(model, X, 2e-4 if narrow else 1e-7)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_any_estimator_is_either_right_or_refused(name):
    model, (X, *_) = fitted(name)
    try:
        predictor = firkin.Predictor(firkin.dumps(model))
    except firkin.UnsupportedError as error:
        assert name not in SPACES, error  # noqa: PT017
        assert "cannot predict natively with model" in str(error)  # noqa: PT017
    else:
        assert_agrees(model, X, 1e-6, predictor)


@pytest.mark.parametrize("name", SPACES)
def test_an_unfitted_estimator_is_refused_or_needs_no_fitting(name):
    model = clone(make(name))
    if name in ("Binarizer", "Normalizer", "FunctionTransformer", "FrozenEstimator"):
        assert_agrees(model, np.eye(5))
    else:
        with pytest.raises(firkin.UnsupportedError):
            native(model)


@pytest.mark.parametrize("name", SPACES)
def test_no_rows_give_no_results(name):
    model, (X, *_) = fitted(name)
    predictor = native(model)
    for method in methods_of(model):
        assert getattr(predictor, method)(X[:0]).shape == (0, *getattr(model, method)(X).shape[1:])
