"""The rows that `dump` makes up: who gets them, and that making them leaves no trace."""

import concurrent.futures
import functools
import pickle
import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import threadpoolctl
import xgboost
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

import container
import firkin
from sklearn_samples import ESTIMATORS, LABELS, TARGET, TEXTS, X, fitted
from support import run_python

# These label or embed only the rows that they are fitted on.
NOTHING_TO_CALL = {
    *("AgglomerativeClustering", "DBSCAN", "HDBSCAN", "OPTICS", "SpectralClustering"),
    *("SpectralBiclustering", "SpectralCoclustering"),
    *("ClassicalMDS", "MDS", "SpectralEmbedding", "TSNE"),
}
FRAME = pd.DataFrame(
    {
        "income": np.where(np.arange(60) % 7, X[:, 0] * 1e4, np.nan),
        "city": pd.Series(["Oslo", "Lima", "Pune"] * 20).mask(np.arange(60) == 5),
        "size": pd.Categorical(["s", "m", "m", "l"] * 15),
        "rooms": np.arange(60) % 5,
        "member": np.arange(60) % 2 == 0,
        "review": TEXTS,
        "joined": pd.date_range("2020-01-01", periods=60),
    }
)
TYPED = FRAME[["income", "size", "rooms"]]


def checks_in(data):
    return firkin.loads(dict(container.split(data))[container.SAMPLE][0].stored)


def saved_checks(model):
    return checks_in(firkin.dumps(model, compress="none"))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_that_can_be_called_gets_rows_and_is_left_as_it_was(name):
    model, _ = fitted(name)
    before, random = firkin.dumps(model, sample=False), pickle.dumps(np.random.get_state())
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        data = firkin.dumps(model, compress="none")
    assert (heard, pickle.dumps(np.random.get_state())) == ([], random)
    assert firkin.dumps(model, sample=False) == before
    assert firkin.verify(data).status == ("unchecked" if name in NOTHING_TO_CALL else "identical")
    rows = None if name in NOTHING_TO_CALL else checks_in(data)[0]["rows"]
    if getattr(rows, "shape", ())[1:] == X.shape[1:]:
        assert np.nanmax(np.abs(rows[:, None] - X), axis=2).min() > 1e-3


def frame_pipeline(last):
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["income", "rooms"]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["city"]),
        (OrdinalEncoder(), make_column_selector(dtype_include="category")),
        (TfidfVectorizer(), "review"),
        ("passthrough", ["member"]),
    )
    return make_pipeline(columns, last)


def booster(library, **parameters):
    rows = X * 1000 + 5e4
    if library is xgboost:
        matrix = xgboost.DMatrix(rows, TARGET, feature_names=list("abcde"))
        return xgboost.train(parameters, matrix, 5)
    return lightgbm.train({"verbose": -1, "min_data": 3}, lightgbm.Dataset(rows, TARGET), 5)


LIGHT = {"n_estimators": 5, "min_child_samples": 3, "verbose": -1, "n_jobs": 1}
MODELS = {
    "frame": lambda: frame_pipeline(LogisticRegression()).fit(FRAME, LABELS),
    "frame, searched": lambda: GridSearchCV(
        frame_pipeline(Ridge()), {"ridge__alpha": [1]}, cv=2
    ).fit(FRAME, TARGET),
    "frame, then XGBoost": lambda: frame_pipeline(xgboost.XGBRegressor(n_estimators=5)).fit(
        FRAME, TARGET
    ),
    "frame between steps": lambda: make_pipeline(
        StandardScaler().set_output(transform="pandas"),
        make_column_transformer(("passthrough", ["income"])),
    ).fit(FRAME[["income", "rooms"]]),
    "objects by position": lambda: make_column_transformer(
        (OneHotEncoder(), [0]), remainder=StandardScaler()
    ).fit(FRAME[["size", "rooms"]].to_numpy()),
    "text": lambda: make_pipeline(CountVectorizer(ngram_range=(1, 2)), MultinomialNB()).fit(
        TEXTS, LABELS
    ),
    "characters": lambda: TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3)).fit(TEXTS),
    "logarithm first": lambda: make_pipeline(FunctionTransformer(np.log), Ridge()).fit(X, TARGET),
    "far from zero": lambda: LogisticRegression(max_iter=2000).fit(X * 10 + 100, LABELS),
    "float32": lambda: ESTIMATORS["KMeans"](3, random_state=0).fit(X.astype("f4")),
    "precomputed": lambda: ESTIMATORS["SVR"](kernel="precomputed").fit(X @ X.T, TARGET),
    "kernel function": lambda: ESTIMATORS["SVR"](kernel=rbf_kernel).fit(X, TARGET),
    "histograms": lambda: HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3).fit(
        TYPED, LABELS
    ),
    "XGBoost, categories": lambda: xgboost.XGBClassifier(
        n_estimators=5, enable_categorical=True
    ).fit(TYPED, LABELS),
    "XGBoost's booster": functools.partial(booster, xgboost),
    "XGBoost, linear": functools.partial(booster, xgboost, booster="gblinear"),
    "XGBoost, dropout": functools.partial(booster, xgboost, booster="dart", rate_drop=0.5),
    "LightGBM, categories": lambda: lightgbm.LGBMClassifier(**LIGHT).fit(TYPED, LABELS),
    "LightGBM's booster": functools.partial(booster, lightgbm),
}


@pytest.mark.parametrize("name", MODELS)
def test_rows_reach_the_part_of_the_input_where_the_model_does_something(name, capfd):
    model = MODELS[name]()
    capfd.readouterr()
    data = firkin.dumps(model, compress="none")
    assert firkin.verify(data).status == "identical"
    assert capfd.readouterr() == ("", "")
    outputs = checks_in(data)[0]["outputs"]
    (part,) = outputs.get("predict_proba") or outputs.get("transform") or outputs["predict"]
    values = part["values"] if isinstance(part, dict) else part
    assert len(np.unique(values.round(3))) >= 4


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("IterativeImputer", {"sample_posterior": True, "max_iter": 2}),
        ("DummyClassifier", {"strategy": "stratified", "random_state": None}),
        ("DummyClassifier", {"strategy": "uniform", "random_state": np.random.RandomState(1)}),
        ("KNeighborsRegressor", {"algorithm": "kd_tree", "n_jobs": 2}),
        ("RandomForestRegressor", {"n_jobs": 2, "verbose": 2, "n_estimators": 20}),
        ("StandardScaler", {"copy": False}),
        ("CountVectorizer", {"stop_words": ["the"]}),
    ],
    ids=lambda each: each if isinstance(each, str) else ",".join(each),
)
def test_a_model_whose_calls_have_effects_gives_the_same_bytes_each_time(name, options, capfd):
    model, (rows, *_) = fitted(name, **options)
    capfd.readouterr()
    before, random = pickle.dumps(model), pickle.dumps(np.random.get_state())
    for sample in (None, rows):
        files = {firkin.dumps(model, sample=sample) for _ in range(3)}
        assert [firkin.verify(data).status for data in files] == ["identical"]
    assert (pickle.dumps(model), pickle.dumps(np.random.get_state())) == (before, random)
    assert capfd.readouterr() == ("", "")


def test_bytes_depend_on_no_setting_of_the_process(tmp_path):
    models = [MODELS[name]() for name in ("frame", "float32", "LightGBM's booster")]
    firkin.dump(models, tmp_path / "m")
    code = """
        import firkin, sys
        firkin.dump(firkin.load(sys.argv[1]), sys.argv[1])
    """
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONHASHSEED"), "3")
    run_python(code, tmp_path / "m", env=threads)
    with sklearn.config_context(transform_output="pandas"), np.errstate(all="raise"):
        samples = [firkin.dumps(models), (tmp_path / "m").read_bytes()]
    ours, theirs = (dict(container.split(data))[container.SAMPLE] for data in samples)
    assert ours == theirs


def test_saves_on_several_threads_agree_and_restore_the_settings_of_the_process():
    model, _ = fitted("Pipeline")
    with threadpoolctl.threadpool_limits(2):
        before = threadpoolctl.threadpool_info(), list(warnings.filters)
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert len(set(pool.map(firkin.dumps, [model] * 12))) == 1
        assert (threadpoolctl.threadpool_info(), warnings.filters) == before


def test_models_are_found_in_plain_containers():
    model, _ = fitted("Ridge")
    bundle = {"scores": [1], "best": model, "folds": [(fitted("PCA")[0], lambda: 0)], 2.5: Ridge()}
    assert [check["path"] for check in saved_checks(bundle)] == ["['best']", "['folds'][0][0]"]
    assert len(saved_checks([fitted("Ridge")[0] for _ in range(12)])) == 8


def test_a_wide_model_gets_a_small_sample():
    model, _ = fitted("Ridge")
    model.n_features_in_, model.coef_ = 200_000, np.random.default_rng(0).normal(size=200_000)
    assert 0 < len(firkin.dumps(model)) - len(firkin.dumps(model, sample=False)) < 20_000


def test_a_large_array_is_not_written_to():
    model = ESTIMATORS["KNeighborsRegressor"](algorithm="brute")
    model.fit(np.random.default_rng(0).random((2100, 1000)), np.arange(2100.0))
    assert firkin.verify(firkin.dumps(model, compress="none")).status == "identical"
    assert model._fit_X.flags.writeable


def test_a_model_that_needs_trust_or_cannot_be_called_is_saved_without_rows():
    calls = []
    broken, _ = fitted("Ridge")
    broken.coef_ = broken.coef_.astype(str)
    impossible, _ = fitted("DecisionTreeRegressor")
    impossible.tree_.children_left[0] = 10**8
    reads_files = fitted("CountVectorizer")[0].set_params(input="filename")
    custom = make_pipeline(FunctionTransformer(lambda x: calls.append(1) or x), Ridge())
    for model in (Ridge(), broken, impossible, reads_files, custom.fit(X, TARGET), [1]):
        assert firkin.dumps(model) == firkin.dumps(model, sample=False)
    assert len(calls) == 1
