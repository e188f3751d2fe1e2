"""The models that are measured, and how to tell whether one came back."""

import functools
import hashlib
import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Kind: TypeAlias = Literal["forest", "booster", "lightgbm", "tensors", "small"]


class UnavailableError(Exception):
    """The data for a workload cannot be had."""


@dataclass(frozen=True)
class Inputs:
    cache: Path
    eeg_csv: Path | None


@dataclass(frozen=True)
class Subject:
    model: Any
    rows: Array | None = None  # What an estimator is asked to predict.


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    kind: Kind
    make: Callable[[Inputs], Subject]
    trained: bool = True  # Slow enough to make that it is kept between runs.
    firkin_only: bool = False

    def subject(self, inputs: Inputs) -> Subject:
        if not self.trained:
            return self.make(inputs)
        libraries = ("numpy", "scikit-learn", "xgboost", "xgboost-cpu", "lightgbm")
        key = hashlib.sha256(repr(versions(libraries)).encode() + Path(__file__).read_bytes())
        path = inputs.cache / f"{self.name}-{key.hexdigest()[:12]}.pickle"
        if not path.exists():
            partial = path.with_suffix(".partial")
            partial.write_bytes(pickle.dumps(self.make(inputs)))
            partial.replace(path)
        # Read back even on the first run, so that every run measures the same object.
        subject: Subject = pickle.loads(path.read_bytes())
        return subject


def versions(distributions: Iterable[str]) -> dict[str, str]:
    """The versions of those that are installed."""
    found = {}
    for name in distributions:
        for distribution in metadata.distributions(name=name):
            found[name] = distribution.version
    return found


def eeg(inputs: Inputs) -> tuple[Array, Array]:
    if inputs.eeg_csv is not None:
        table = np.loadtxt(inputs.eeg_csv, delimiter=",", skiprows=1)
        return table[:, :-1], table[:, -1].astype(int)
    from sklearn.datasets import fetch_openml

    try:
        X, labels = fetch_openml(
            data_id=1471, data_home=inputs.cache, as_frame=False, return_X_y=True, n_retries=1
        )
    except (OSError, ValueError, ImportError) as error:
        raise UnavailableError(
            f"the EEG data could not be fetched from OpenML ({error}). Download data set 1471 as "
            "CSV and pass its path with --eeg or FIRKIN_EEG_CSV"
        ) from error
    return X, np.unique(labels, return_inverse=True)[1]


def _digits(_: Inputs) -> Any:
    from sklearn.datasets import load_digits

    return load_digits(return_X_y=True)


def _friedman(_: Inputs) -> Any:
    from sklearn.datasets import make_friedman1

    return make_friedman1(10000, noise=1, random_state=0)


def _fitted(
    data: Callable[[Inputs], tuple[Array, Array]], name: str, **parameters: int
) -> Callable[[Inputs], Subject]:
    def make(inputs: Inputs) -> Subject:
        X, y = data(inputs)
        module, _, cls = name.rpartition(".")
        estimator = getattr(__import__(module, fromlist=[cls]), cls)(random_state=0, **parameters)
        return Subject(estimator.fit(X, y), X[:1000].copy())

    return make


def _gpt2(dtype: str, _: Inputs) -> Subject:
    import ml_dtypes  # noqa: F401 - teaches numpy the name "bfloat16"
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    try:
        path = hf_hub_download("distilbert/distilgpt2", "model.safetensors")
    except Exception as error:  # The hub's errors have no narrower base in common.
        raise UnavailableError(f"distilgpt2 could not be downloaded ({error})") from error
    # The causal masks are not weights, and would flatter whatever finds repeats.
    weights = sorted(load_file(path).items())
    return Subject({k: v.astype(dtype) for k, v in weights if not k.endswith(".attn.bias")})


def _plain(_: Inputs) -> Subject:
    return Subject({f"k{i}": [i, float(i), f"s{i}", (i, None)] for i in range(200_000)})


def _tiny(_: Inputs) -> Subject:
    from sklearn.datasets import load_iris
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X, y = load_iris(return_X_y=True)
    return Subject(make_pipeline(StandardScaler(), LogisticRegression(random_state=0)).fit(X, y), X)


def _arrays(count: int, _: Inputs) -> Subject:
    random = np.random.default_rng(0)
    return Subject({f"w{i}": random.standard_normal(2**29 // 10, np.float32) for i in range(count)})


_FOREST = "sklearn.ensemble.RandomForestClassifier"
_HISTOGRAM = "sklearn.ensemble.HistGradientBoostingClassifier"

WORKLOADS = (
    Workload("rf_eeg", "a random forest on the EEG data", "forest", _fitted(eeg, _FOREST)),
    Workload("rf_digits", "a random forest on digits", "forest", _fitted(_digits, _FOREST)),
    Workload(
        "et_eeg",
        "50 extra trees on the EEG data",
        "forest",
        _fitted(eeg, "sklearn.ensemble.ExtraTreesClassifier", n_estimators=50),
    ),
    Workload(
        "rf_reg",
        "a regression forest of 50 trees on Friedman's first problem",
        "forest",
        _fitted(_friedman, "sklearn.ensemble.RandomForestRegressor", n_estimators=50),
    ),
    Workload(
        "boost_sklearn",
        "histogram boosting, 300 rounds on the EEG data",
        "booster",
        _fitted(eeg, _HISTOGRAM, max_iter=300),
    ),
    Workload(
        "boost_xgboost",
        "XGBoost, 300 rounds on the EEG data",
        "booster",
        _fitted(eeg, "xgboost.XGBClassifier", n_estimators=300),
    ),
    Workload(
        "boost_lightgbm",
        "LightGBM, 300 rounds on the EEG data",
        "lightgbm",
        _fitted(eeg, "lightgbm.LGBMClassifier", n_estimators=300, verbose=-1),
    ),
    *(
        Workload(
            f"gpt2_{dtype}",
            f"distilgpt2's weights as {dtype}",
            "tensors",
            functools.partial(_gpt2, dtype),
            trained=False,
        )
        for dtype in ("float32", "bfloat16")
    ),
    Workload("plain", "a dict of 200,000 short lists", "small", _plain, trained=False),
    Workload("tiny", "a scaler and a logistic regression on iris", "small", _tiny, trained=False),
    *(
        Workload(
            f"scale_trees_{times}x",
            f"a random forest of {100 * times} trees on digits",
            "forest",
            _fitted(_digits, _FOREST, n_estimators=100 * times),
            firkin_only=True,
        )
        for times in (1, 10)
    ),
    *(
        Workload(
            f"scale_bytes_{times}x",
            f"{times / 5:g} GiB of normally distributed float32",
            "tensors",
            functools.partial(_arrays, times),
            trained=False,
            firkin_only=True,
        )
        for times in (1, 10)
    ),
)


def subject_of(name: str, inputs: Inputs) -> Subject:
    return next(each for each in WORKLOADS if each.name == name).subject(inputs)
