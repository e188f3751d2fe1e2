"""Every scikit-learn estimator comes back with no trust, with the same state and the same bits."""

import copy
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.utils import get_tags

import firkin
from firkin._names import resolve
from sklearn_samples import ESTIMATORS, data_for, fitted, make, outputs
from support import assert_same, quiet, round_trip

pytestmark = pytest.mark.filterwarnings("ignore")
CATALOG = Path(__file__).parents[2] / "catalog"


def assert_comes_back(model, rows):
    data = firkin.dumps(model)
    firkin.loads(data)
    with quiet():
        loaded = firkin.loads(data)
    assert_same(loaded, model)
    assert firkin.dumps(model) == data, "saving changed the model"
    assert repr(loaded) == repr(model) or " at 0x" in repr(model)
    # Some models keep the training rows, and take a shortcut when they are given that very object.
    rows = copy.deepcopy(rows)
    assert_same(outputs(loaded, rows), outputs(model, rows))
    return loaded


@pytest.mark.parametrize("name", ESTIMATORS)
def test_fitted_estimator(name):
    model, data = fitted(name)
    loaded = assert_comes_back(model, data[0])
    assert_same(clone(loaded), clone(model))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_unfitted_estimator(name):
    assert_same(round_trip(make(name)), make(name))


def takes_a_table(name):
    tags = get_tags(make(name)).input_tags
    return tags.two_d_array and not tags.pairwise and np.ndim(data_for(make(name))[0]) == 2


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if takes_a_table(name)])
def test_estimator_fitted_on_a_frame_or_a_sparse_matrix(name):
    model = make(name)
    rows, *rest = data_for(model)
    if get_tags(model).input_tags.sparse and name not in ("FeatureAgglomeration", "PCA"):
        rows = sp.csr_array(rows)
    else:
        rows = pd.DataFrame(rows.astype(np.float32), columns=list("abcde"))
    assert_comes_back(model.fit(rows, *rest), rows)


@pytest.mark.parametrize(
    "name", [name for name in ESTIMATORS if hasattr(make(name), "partial_fit")]
)
def test_training_goes_on_as_if_it_had_not_stopped(name):
    model, data = fitted(name)
    loaded = round_trip(model)
    for each in (model, loaded):
        each.partial_fit(*copy.deepcopy(data))
    assert_same(outputs(loaded, data[0]), outputs(model, data[0]))


def test_the_catalog_has_reviewed_every_hook_of_the_installed_release():
    sys.path.insert(0, str(CATALOG))
    import draft

    catalog = json.loads((CATALOG / "sklearn.json").read_text())
    for key, entry in catalog["types"].items():
        is_gone = "PassiveAggressive" in key and "PassiveAggressiveRegressor" not in ESTIMATORS
        if entry.get("how") == "method" or is_gone:
            continue
        cls = resolve(*key.split(":"))
        assert draft.is_reviewed(cls, entry), f"review {key}; see draft.py"
        for base in cls.__mro__[1:] if "extra" in entry else ():
            reviewed = catalog["bases"].get(base.__qualname__, {})
            assert draft.is_reviewed(base, reviewed), f"review {base}; see draft.py"
