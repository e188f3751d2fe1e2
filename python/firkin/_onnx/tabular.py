"""Exports a scikit-learn estimator or a booster, in the precision that keeps its answers."""

import contextlib
import functools
import json
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from firkin._errors import InputError, PredictionMismatchError
from firkin._onnx import OnnxExport, required
from firkin._onnx.checking import Batch, Expected, check
from firkin._proof import calling, synthetic
from firkin._proof.table import Array

skl2onnx = required("skl2onnx")

from firkin._onnx import boosters, trees  # noqa: E402 - they import it

_MOST_ROWS = 20_000
_MADE_UP_ROWS = 512
# What runtimes of the last few years all have.
_OPSETS = {"": 18, "ai.onnx.ml": 3}
_METHODS = ("predict", "predict_proba", "decision_function", "transform")
_ARITHMETIC = {"Scaler", "Normalizer", "Add", "Sub", "Mul", "Div", "MatMul", "Gemm", "Pow", "Log"}

# Rows, and what each of the model's methods gives for them.
Case: TypeAlias = tuple[Any, dict[str, Any]]


def _rows(sample: Any) -> Any:
    """As an array or a frame, which holds for a list of documents too."""
    if hasattr(sample, "columns"):
        return (
            sample.iloc[:_MOST_ROWS] if hasattr(sample, "iloc") else sample[:_MOST_ROWS].to_pandas()
        )
    if hasattr(sample, "tocsr"):
        return sample.tocsr()[:_MADE_UP_ROWS].toarray()
    rows = np.asarray(sample)[:_MOST_ROWS]
    return rows.astype(object) if rows.dtype.kind == "U" else rows


def _answers(model: Any, rows: Any) -> dict[str, Any]:
    return {
        name: calling.call(model, name, rows.copy()) for name in _METHODS if hasattr(model, name)
    }


def _with_holes(model: Any, rows: Any) -> list[Case]:
    """A model that takes missing values must treat them alike in ONNX."""
    rows = rows[:_MADE_UP_ROWS]
    holes = np.random.RandomState(0).random_sample(rows.shape) < 0.15
    if hasattr(rows, "columns"):
        rows = rows.mask(holes & [dtype.kind == "f" for dtype in rows.dtypes])
    elif rows.dtype.kind == "f":
        rows = np.where(holes, np.nan, rows)
    else:
        return []
    try:
        return [(rows, _answers(model, rows))]
    except Exception:
        return []


def _cases(model: Any, samples: list[Any]) -> list[Case]:
    """Rows that the model accepts, with its answers."""
    try:
        cases = [(rows, _answers(model, rows)) for rows in map(_rows, samples)]
    except Exception as error:
        raise InputError(
            f"the model does not take the sample: {calling.describe(error)}."
        ) from error
    for candidate in synthetic.candidates(model, _MADE_UP_ROWS):
        with contextlib.suppress(Exception):
            rows = _rows(candidate.fresh())
            cases.append((rows, _answers(model, rows)))
            break
    if not cases:
        raise InputError(
            "no rows could be made up to check the export with. If the model is fitted, pass "
            "sample=, or save it with firkin.dump(model, file, sample=rows)."
        )
    return cases


def _estimators(model: Any) -> Iterator[Any]:
    yield model
    for name in ("steps", "transformer_list"):
        for _, step in getattr(model, name, ()):
            yield from _estimators(step)
    if hasattr(model, "best_estimator_"):
        yield from _estimators(model.best_estimator_)


class _Inputs:
    """One matrix; or, if the model picks its columns by name or has text, one input for each."""

    def __init__(self, model: Any, rows: Any) -> None:
        self.names = [
            str(name) for name in getattr(rows, "columns", getattr(model, "feature_names_in_", ()))
        ]
        picks = any(calling.is_a(it, "sklearn", "ColumnTransformer") for it in _estimators(model))
        self.is_split = hasattr(rows, "columns") and (picks or np.asarray(rows).dtype.kind == "O")
        self._first = self.arrays(rows)

    def arrays(self, rows: Any) -> list[Array]:
        table = np.asarray(rows)
        if not self.is_split:
            return [table]
        columns = [
            rows.iloc[:, i] if hasattr(rows, "iloc") else table[:, i] for i in range(table.shape[1])
        ]
        return [np.asarray(column).reshape(-1, 1) for column in columns]

    def types(self, dtype: str) -> list[tuple[str, Any]]:
        kinds = skl2onnx.common.data_types
        numbers = kinds.FloatTensorType if dtype == "float32" else kinds.DoubleTensorType
        return [
            (
                name,
                (kinds.StringTensorType if _is_text(array) else numbers)([None, *array.shape[1:]]),
            )
            for name, array in zip(self.names if self.is_split else ["X"], self._first, strict=True)
        ]


def _is_text(array: Array) -> bool:
    return array.dtype.kind == "O" and any(isinstance(cell, str) for cell in array.flat)


def _convert(model: Any, inputs: _Inputs, dtype: str) -> Any:
    if boosters.is_booster(model):
        return boosters.convert(model, inputs.types(dtype)[0][1].shape[1])
    boosters.register()
    convert = functools.partial(
        skl2onnx.convert_sklearn,
        _convertible(model),
        "model",
        inputs.types(dtype),
        target_opset=_OPSETS,
        custom_conversion_functions=trees.CONVERTERS,
    )
    try:
        # Plain tensors, and not a list of dicts.
        proto = convert(options={"zipmap": False} if hasattr(model, "classes_") else None)
    except NameError:  # This converter has no such option.
        proto = convert()
    except skl2onnx.common.exceptions.MissingShapeCalculator as error:
        kind = str(error).partition("<class '")[2].partition("'")[0]
        raise NotImplementedError(f"skl2onnx has no converter for {kind}") from error
    for node in proto.graph.node:
        # The default is American English, which a server often lacks.
        if node.op_type == "StringNormalizer":
            node.attribute.append(required("onnx").helper.make_attribute("locale", "C.UTF-8"))
    return proto


def _convertible(model: Any) -> Any:
    """The same answers, without what skl2onnx stumbles over. `model` is a copy."""
    while calling.is_a(model, "sklearn", "BaseSearchCV", "FrozenEstimator"):
        model = getattr(model, "best_estimator_", model.estimator)
    for each in _estimators(model):
        if hasattr(each, "flatten_transform"):
            each.flatten_transform = False
    return model


def _paired(
    own: dict[str, Any], is_booster: bool, found: list[Array]
) -> list[tuple[Expected, Array]]:
    if is_booster:
        last = found[-1]
        is_binary = np.ndim(own["predict"]) == 1 and last.shape[1:] == (2,)
        return [(Expected("predict", own["predict"]), last[:, 1] if is_binary else last)]
    if len(found) == 1:
        method = "predict" if "predict" in own else "transform"
        return [(Expected(method, own[method]), found[0])]
    method = next(name for name in (*_METHODS[1:], "") if name in own or not name)
    if not method or len(found) != 2:
        raise NotImplementedError(
            "the model has no method that its outputs could be checked against"
        )
    scores, second = own[method], found[1]
    if np.ndim(scores) == 1 and second.shape[1:] == (2,):
        second = second[:, 1]
    ranked = -scores if method == "transform" else scores
    labels = Expected("predict", own["predict"], ranked if isinstance(ranked, np.ndarray) else None)
    return [(Expected(method, scores), second), (labels, found[0])]


def _computes_before_trees(proto: Any) -> bool:
    """Then float32 would move some rows across a threshold, though perhaps none that is checked."""
    computed: set[str] = set()
    for node in proto.graph.node:
        is_fed = not computed.isdisjoint(node.input)
        if is_fed and node.op_type.startswith("TreeEnsemble"):
            return True
        if is_fed or node.op_type in _ARITHMETIC:
            computed.update(node.output)
    return False


def export(
    model: Any, samples: list[Any], dtype: str | None, missing_values: bool
) -> tuple[bytes, OnnxExport]:
    with calling.steady():
        cases = _cases(model, samples)
        holed = _with_holes(model, cases[0][0]) if missing_values else []
    inputs = _Inputs(model, cases[0][0])
    advice = " That is with missing values; if your rows have none, pass missing_values=False."
    batches = [
        Batch(
            inputs.arrays(rows), functools.partial(_paired, own, boosters.is_booster(model)), note
        )
        for some, note in ((cases, ""), (holed, advice))
        for rows, own in some
    ]

    def checked(proto: Any) -> tuple[bytes, OnnxExport]:
        if inputs.names:
            proto.metadata_props.add(key="feature_names", value=json.dumps(inputs.names))
        data = proto.SerializeToString()
        return data, check(data, batches)

    first = _convert(model, inputs, dtype or "float32")
    if dtype is None and _computes_before_trees(first):
        with contextlib.suppress(Exception):
            return checked(_convert(model, inputs, "float64"))
        return checked(first)
    try:
        return checked(first)
    except PredictionMismatchError:
        if dtype is None:
            with contextlib.suppress(Exception):
                return checked(_convert(model, inputs, "float64"))
        raise
