"""What the recorded models cannot show: other inputs, single fixes of a release, and odd states."""

import io
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.decomposition import SparseCoder
from sklearn.ensemble import RandomForestClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.manifold import MDS
from sklearn.metrics import make_scorer, mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

import firkin
from sklearn_samples import LABELS, X

pytestmark = pytest.mark.filterwarnings("ignore::firkin.MigrationWarning")

FRAME = pd.DataFrame({"a": [1.0], "b": [20.0], "c": [300.0]})
REVERSED = FRAME[["c", "b", "a"]]


class Old:
    """Pickles as an instance of a class below `sklearn`, with exactly this state."""

    def __init__(self, name, version, /, **state):
        self.module, _, self.name = f"sklearn.{name}".rpartition(".")
        self.state = {**state, "_sklearn_version": version} if version else state


class OldPickler(pickle._Pickler):
    def save(self, obj, save_persistent_id=True):
        if not isinstance(obj, Old):
            return super().save(obj, save_persistent_id)
        self.write(f"c{obj.module}\n{obj.name}\n)".encode() + pickle.NEWOBJ)
        self.save(obj.state)
        return self.write(pickle.BUILD)


def loaded(obj, **options):
    file = io.BytesIO()
    OldPickler(file, 3).dump(obj)
    return firkin.loads(file.getvalue(), **options)


def dated(model, version, **changes):
    name = f"{type(model).__module__}.{type(model).__name__}".removeprefix("sklearn.")
    return Old(name, version, **{**vars(model), **changes})


class Stateless(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X + 1


def columns(version, selected, rest=None, named=True):
    """A ColumnTransformer that halves one of FRAME's columns, and perhaps passes on the rest."""
    halving = Old("preprocessing.data.MaxAbsScaler", version, copy=True, scale_=np.array([2.0]))
    remainder = ("remainder", "passthrough" if rest else "drop", rest)
    names = {"_feature_names_in": np.array(FRAME.columns, dtype=object), "_n_features": 3}
    return Old(
        "compose._column_transformer.ColumnTransformer",
        version,
        transformers=[("half", halving, selected)],
        transformers_=[("half", halving, selected), *([remainder] if rest else [])],
        remainder=remainder[1],
        _remainder=remainder,
        _columns=[selected],
        sparse_threshold=0.3,
        n_jobs=None,
        transformer_weights=None,
        verbose=False,
        sparse_output_=False,
        **(names if named else {}),
    )


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_columns_that_were_chosen_by_position_still_are():
    assert loaded(columns("0.22.2", [0])).transform(REVERSED).tolist() == [[150]]


@pytest.mark.parametrize("key", [["a"], pd.Index(["a"], dtype=object), slice("a", "a")], ids=repr)
def test_the_remainder_of_named_columns_does_not_follow_a_frames_order(key):
    model = loaded(columns("0.22.2", key, rest=[1, 2]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert model.transform(REVERSED).tolist() == [[0.5, 20, 300]]
    assert model.get_feature_names_out().tolist() == ["half__a", "remainder__b", "remainder__c"]


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_column_transformer_that_recorded_no_names_still_selects_by_them():
    model = loaded(columns("0.20.0", ["c"], rest=[0, 1], named=False))
    assert model.transform(FRAME).tolist() == [[150, 1, 20]]


def integer_encoder(**changes):
    """As fitted on the values 0, 2 and 3 in the second of two columns."""
    state = {
        "n_values": "auto",
        "categorical_features": [1],
        "dtype": np.float64,
        "sparse": False,
        "handle_unknown": "error",
        "n_values_": np.array([4]),
        "feature_indices_": np.array([0, 4]),
        "active_features_": np.array([0, 2, 3]),
    }
    return Old("preprocessing.data.OneHotEncoder", "0.19.2", **{**state, **changes})


def test_the_integer_encoder_truncates_and_rejects_only_values_beyond_its_range():
    encoder = loaded(integer_encoder())
    rows, encoded = [[7.5, 2.9], [8, 1]], [[0, 1, 0, 7.5], [0, 0, 0, 8]]
    assert encoder.transform(rows).tolist() == encoded
    assert clone(encoder).fit([[9, 0], [9, 2], [9, 3]]).transform(rows).tolist() == encoded
    assert encoder.get_feature_names_out(["p", "q"]).tolist() == ["q_0", "q_2", "q_3", "p"]
    with pytest.raises(ValueError, match="unknown categories"):
        encoder.transform([[0, 4]])


def test_the_old_imputer_still_takes_none_for_a_missing_number():
    imputer = Old(
        "preprocessing.imputation.Imputer",
        "0.19.2",
        missing_values="NaN",
        strategy="most_frequent",
        axis=0,
        verbose=0,
        copy=True,
        statistics_=np.array([1.5, 4.0]),
    )
    rows = np.array([[None, 2]], dtype=object)
    assert loaded(imputer).transform(rows).tolist() == [[1.5, 2]]


def test_a_constant_imputer_keeps_empty_features_when_it_is_fitted_again():
    imputer = loaded(dated(SimpleImputer(strategy="constant"), "1.7.2"))
    assert imputer.fit_transform([[np.nan, 1]]).tolist() == [[0, 1]]


@pytest.mark.parametrize("in_union", [False, True])
def test_a_pipeline_that_ends_in_a_stateless_step_still_runs(in_union):
    last = dated(FeatureUnion([("own", Stateless())]), "1.5.2") if in_union else Stateless()
    steps = [("scale", dated(StandardScaler().fit(X), "1.5.2")), ("last", last)]
    model = loaded(dated(Pipeline(steps), "1.5.2"), trust=[Stateless])
    np.testing.assert_allclose(model.transform(X).mean(axis=0), 1)


def test_a_pipeline_whose_last_step_shows_its_fit_stays_a_plain_one():
    steps = [("own", Stateless()), ("scale", dated(StandardScaler().fit(X), "1.5.2"))]
    assert type(loaded(dated(Pipeline(steps), "1.5.2"), trust=[Stateless])) is Pipeline


def false_discoveries(version, pvalues):
    state = {
        "score_func": None,
        "alpha": 0.05,
        "scores_": np.ones(2),
        "pvalues_": np.array(pvalues),
    }
    return Old("feature_selection.univariate_selection.SelectFdr", version, **state)


def power(version, lambdas):
    state = {"method": "yeo-johnson", "standardize": False, "copy": True}
    return Old("preprocessing.data.PowerTransformer", version, lambdas_=np.array(lambdas), **state)


@pytest.mark.parametrize(
    ("affected", "unaffected", "mended", "why"),
    [
        (
            false_discoveries("0.18", [0.01, 0.04]),
            false_discoveries("0.18", [0.01, 0.02]),
            false_discoveries("0.18.1", [0.01, 0.04]),
            "miscounted the ranks",
        ),
        (
            power("0.20.0", [1, -0.5]),
            power("0.20.0", [1, 2]),
            power("0.20.1", [1, -0.5]),
            "formula",
        ),
    ],
    ids=["SelectFdr", "PowerTransformer"],
)
def test_a_fault_of_one_fix_refuses_only_the_models_that_it_affects(
    affected, unaffected, mended, why
):
    with pytest.raises(firkin.IncompatibleError, match=why):
        loaded(affected)
    assert loaded(unaffected).transform([[1.0, 2.0]]).shape == (1, 2)
    assert loaded(mended).transform([[1.0, 2.0]]).shape == (1, 2)


def test_a_function_that_was_passed_the_target_is_refused():
    transformer = Old(
        "preprocessing._function_transformer.FunctionTransformer",
        "0.18.2",
        func=np.add,
        pass_y=True,
    )
    with pytest.raises(firkin.IncompatibleError, match="passes y"):
        loaded(transformer)


def test_a_scorer_of_the_root_of_squared_errors_still_takes_the_root():
    state = {"_score_func": mean_squared_error, "_sign": -1, "_kwargs": {"squared": False}}
    scorer = loaded(Old("metrics._scorer._PredictScorer", None, **state))
    model = Ridge().fit(X, X[:, 0] ** 2)
    squared = make_scorer(mean_squared_error)(model, X, X[:, 1])
    assert scorer(model, X, X[:, 1]) == pytest.approx(-(squared**0.5))


def test_a_grid_follows_its_estimators_retired_values():
    forest = dated(RandomForestClassifier(2, max_features="auto"), "1.0.2")
    model = dated(Pipeline([("forest", forest)]), "1.0.2")
    grid = {"forest__max_features": ["auto", "log2", 1]}
    best = {"forest__max_features": "auto"}
    search = loaded(dated(GridSearchCV(model, grid, cv=2), "1.0.2", best_params_=best))
    assert search.param_grid == {"forest__max_features": ["sqrt", "log2", 1]}
    assert search.best_params_ == {"forest__max_features": "sqrt"}
    assert np.isfinite(search.fit(X, LABELS).cv_results_["mean_test_score"]).all()


def test_a_grid_keeps_values_that_were_not_simply_respelled():
    model = dated(LogisticRegression(solver="saga"), "1.7.2", penalty="l2", l1_ratio=None)
    search = loaded(dated(GridSearchCV(model, {"penalty": ["l1", "l2"]}), "1.7.2"))
    assert search.param_grid == {"penalty": ["l1", "l2"]}


def mixture(covariances):
    state = {
        "covariance_type": "full",
        "means_": np.zeros((1, 2)),
        "covars_": np.array(covariances),
    }
    return Old("mixture.gmm.GMM", "0.19.2", **state)


@pytest.mark.parametrize(
    "model",
    [
        integer_encoder(n_values_=np.array([-4])),
        integer_encoder(active_features_=np.array([3, 0])),
        integer_encoder(n_values=4, n_values_=np.array([2**40])),
        mixture([[[1.0, 2], [2, 1]]]),
        mixture([[[1.0]]]),
        Old("decomposition.pca.RandomizedPCA", "0.19.2", whiten=True, components_=np.eye(2)),
        Old("impute._knn.KNNImputer", "0.24.2", _mask_fit_X=np.zeros((3, 0), dtype=bool)),
        Old("cross_decomposition._pls.CCA", "1.4.2", coef_=np.eye(2), _x_std=np.ones(3)),
        Old("feature_extraction.text.TfidfTransformer", "1.4.2", use_idf=True, _idf_diag=np.eye(2)),
    ],
    ids=lambda model: model.name,
)
def test_a_state_that_no_release_wrote_is_refused_by_its_class_name(model):
    with pytest.raises((firkin.IncompatibleError, firkin.CorruptFileError), match=model.name):
        loaded(model)


WITH_EMPTY_FEATURE = [[np.nan, 1, 2], [np.nan, np.nan, 3], [np.nan, 2, 5]]


@pytest.mark.filterwarnings("ignore:Skipping features", "ignore:.*Early stopping")
@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: MaxAbsScaler(clip=True), "clip=True"),
        (lambda: SimpleImputer(strategy="constant").fit(WITH_EMPTY_FEATURE), "empty features"),
        (lambda: IterativeImputer(keep_empty_features=True).fit(WITH_EMPTY_FEATURE), "first guess"),
        (lambda: SparseCoder(np.eye(2), transform_algorithm="lasso_cd"), "tolerance"),
        (lambda: MDS(metric="cosine"), "metric"),
    ],
    ids=["clip", "constant", "iterative", "lasso_cd", "metric"],
)
def test_what_an_older_release_would_compute_differently_is_refused(monkeypatch, make, why):
    saved = firkin.dumps(make(), sample=False)
    monkeypatch.setattr(sklearn, "__version__", "1.3.2")
    with pytest.raises(firkin.IncompatibleError, match=why):
        firkin.loads(saved)
