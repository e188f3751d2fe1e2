"""The runtimes that a Predictor is measured beside, each set up as its documentation advises."""

import hashlib
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import firkin
from workloads import Array, versions

Predict: TypeAlias = Callable[[Array], Any]
"""From float32 rows to probabilities, of which the last column is the second class's."""


class Runtime(NamedTuple):
    name: str
    prepare: Callable[[Any, int, Path], Predict]
    """Takes the model, the number of threads, and a folder for what is slow to make."""
    requirements: tuple[str, ...] = ()


def _firkin(model: Any, threads: int, _: Path) -> Predict:
    return firkin.Predictor(firkin.dumps(model, sign=False), threads=threads).predict_proba


def _library(model: Any, threads: int, _: Path) -> Predict:
    from threadpoolctl import ThreadpoolController

    if "n_jobs" in model.get_params():
        own = pickle.loads(pickle.dumps(model)).set_params(n_jobs=threads)
        # The boosters' own entry points, without the wrappers' checks.
        if hasattr(own, "get_booster"):
            return lambda X: own.get_booster().inplace_predict(X)
        if hasattr(own, "booster_"):
            return lambda X: own.booster_.predict(X, num_threads=threads)
        return lambda X: own.predict_proba(X)
    limited: Predict = ThreadpoolController().wrap(limits=threads)(model.predict_proba)
    return limited


def _onnx(model: Any, threads: int, _: Path) -> Predict:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read as the library loads.
    import onnxruntime
    from skl2onnx import to_onnx

    row = np.zeros((1, model.n_features_in_), np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    converted = to_onnx(model, row, options={"zipmap": False}).SerializeToString()
    session = onnxruntime.InferenceSession(converted, options, ["CPUExecutionProvider"])
    return lambda X: session.run(["probabilities"], {"X": X})[0]


def _compiled(model: Any, threads: int, cache: Path) -> Predict:
    import tl2cgen
    import treelite

    if hasattr(model, "get_booster"):
        trees = treelite.frontend.from_xgboost(model.get_booster())
    elif hasattr(model, "booster_"):
        trees = treelite.frontend.from_lightgbm(model.booster_)
    else:
        trees = treelite.sklearn.import_model(model)
    key = hashlib.sha256(trees.serialize_bytes() + repr(versions(["tl2cgen"])).encode())
    library = cache / f"tl2cgen-{key.hexdigest()[:12]}.so"
    if not library.exists():
        partial = library.with_name("partial.so")
        tl2cgen.export_lib(trees, "gcc", partial, {"parallel_comp": 32, "quantize": 1})
        partial.replace(library)
    predictor = tl2cgen.Predictor(library, nthread=threads)
    return lambda X: predictor.predict(tl2cgen.DMatrix(X))


FIRKIN = Runtime("firkin", _firkin)
LIBRARY = Runtime("its library", _library)
ONNX = Runtime("ONNX Runtime", _onnx, ("onnxruntime", "skl2onnx"))
COMPILED = Runtime("TL2cgen", _compiled, ("treelite", "tl2cgen"))
RUNTIMES = (FIRKIN, LIBRARY, ONNX, COMPILED)
