"""The files that the fuzzers start from: small models of every kind, in every format."""

import io
import json
import lzma
import pickle
import pickletools
import tarfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import dill
import joblib
import lightgbm
import ml_dtypes
import numpy as np
import safetensors.numpy
import scipy.sparse
import xgboost

import firkin
import pandas_samples
import scipy_samples
import sklearn_samples

TESTS = Path(__file__).parents[1] / "tests"
LARGEST = 40_000

_TABLES = [
    "age,Größe,city\n31,1.82,Köln\n,1.6,NA\n",
    'Report\r\n\r\nage;Größe;city;\r\n31;"1.234,5";"Kö""ln";\r\nTotal;1;2;\r\n',
    "1 2 3\n4e5  -inf 6%\n",
    '\tage\tGröße\tcity\n0\t1\t2\t"a\nb"\n',
    'sep=|\n# a|b|c\n---|---|---\n(1)|$2|=1+1\n""\n',
]


def _boosters() -> Iterator[Any]:
    X, y = sklearn_samples.X, sklearn_samples.LABELS
    frame = pandas_samples.pd.DataFrame({"a": X[:, 0], "b": pandas_samples.pd.Categorical(y)})
    for options in ({}, {"booster": "gblinear"}, {"multi_strategy": "multi_output_tree"}):
        yield xgboost.XGBClassifier(n_estimators=3, max_depth=3, **options).fit(X, y)
    yield xgboost.XGBRegressor(n_estimators=3, enable_categorical=True).fit(frame, X[:, 1])
    small = {"n_estimators": 3, "min_child_samples": 3, "min_data_per_group": 2, "verbose": -1}
    yield lightgbm.LGBMClassifier(**small).fit(X, y)
    yield lightgbm.LGBMRegressor(**small).fit(frame, X[:, 1])
    yield lightgbm.LGBMRegressor(linear_tree=True, **small).fit(X, X[:, 1])


def _arrays() -> Iterator[Any]:
    random = np.random.default_rng(0)
    for dtype in (np.float32, np.float64, np.float16, ml_dtypes.bfloat16, np.int32, np.int64):
        yield (random.normal(size=3000) * 9).astype(dtype)
        yield np.arange(20_000).astype(dtype)
        yield (random.integers(4, size=20_000) // 3).astype(dtype).reshape(-1, 100)
    yield np.zeros(3, [("a", "<i2"), ("b", "O"), ("c", "<U2", (2,))]), np.eye(4)[::2, ::-1]
    yield scipy.sparse.random(9, 9, 0.3, "csr", rng=0), random, np.datetime64("2020", "D")


def _plain() -> Iterator[Any]:
    class Scale:
        def transform(self, X: Any) -> Any:
            return np.log1p(X) * factor

    factor = 2
    loop: list[Any] = [1, 2.5, 10**30, "é" * 5000, b"\0", {frozenset("ab"): (None, True)}, {3}]
    loop.append(loop)
    yield from (loop, Scale(), lambda x: x + factor)


def _models() -> Iterator[Any]:
    yield from (sklearn_samples.fitted(name)[0] for name in sklearn_samples.ESTIMATORS)
    yield from _boosters()
    yield from list(pandas_samples.everything().values())[::7]
    yield from scipy_samples.interpolators()
    yield from _arrays()
    yield from _plain()


def _joblib(model: object, compress: object) -> bytes:
    file = io.BytesIO()
    joblib.dump(model, file, compress=compress)
    return file.getvalue()


def _written(number: int, model: Any) -> Iterator[bytes]:
    provenance = firkin.Provenance(scores=[0.5, 0.7], data=[1, 2]) if number % 9 == 0 else None
    yield firkin.dumps(model, provenance=provenance)
    yield firkin.dumps(model, compress="none", sample=False, metadata={"auc": 0.9})
    try:
        yield cloudpickle.dumps(model, protocol=number % 6)
    except TypeError:  # The first two protocols cannot hold slots.
        yield cloudpickle.dumps(model)
    try:
        yield _joblib(model, (0, 0, 0, 0, "zlib", "gzip", "bz2", "xz", "lz4")[number % 9])
    except (pickle.PicklingError, AttributeError):
        yield dill.dumps(model)
    if isinstance(model, np.ndarray):
        yield safetensors.numpy.save({"w": model.ravel()[:9], "b": np.ones((2, 0))}, {"a": "b"})
    if isinstance(model, xgboost.XGBModel):
        yield b"blob:" + model.get_booster().__getstate__()["handle"]
    if isinstance(model, lightgbm.LGBMModel):
        yield b"blob:" + model.booster_.model_to_string().encode()


def _old_files() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted(TESTS.glob("golden/**/*.firkin")))
    for archive in ("compat/fixtures.tar.xz", "python/old_pickles.tar.xz"):
        with tarfile.open(TESTS / archive) as members:
            yield from (file.read() for each in members if (file := members.extractfile(each)))
    samples = json.loads(lzma.decompress((TESTS / "python/pickled/pickles.json.xz").read_bytes()))
    for _, group, _, text, _ in samples:
        yield text.encode("latin-1")
        if group == "xgboost" and text[0] == "\x80":
            for _, argument, _ in pickletools.genops(text.encode("latin-1")):
                if isinstance(argument, bytes | bytearray) and len(argument) > 500:
                    yield b"blob:" + argument


def _torch_files() -> Iterator[bytes]:
    """What torch_seeds.py wrote, so that this needs no torch."""
    with zipfile.ZipFile(Path(__file__).with_name("torch_seeds.zip")) as archive:
        yield from map(archive.read, archive.namelist())


def write(folder: Path) -> None:
    warnings.simplefilter("ignore")
    folder.mkdir(parents=True, exist_ok=True)
    files = [data for number, model in enumerate(_models()) for data in _written(number, model)]
    files += [*_old_files(), *_torch_files()]
    files += [b"csv:" + table.encode(code) for table in _TABLES for code in ("utf-8", "utf-16")]
    for number, data in enumerate(files):
        if len(data) <= LARGEST:
            (folder / f"{number:05}").write_bytes(data)
