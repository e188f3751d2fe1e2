"""Runs an exported model in ONNX Runtime, and compares its answers with the model's own."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from firkin._errors import PredictionMismatchError
from firkin._onnx import OnnxExport, required
from firkin._proof import outputs
from firkin._proof.table import Array

_TYPES = {"float": "float32", "double": "float64"}


class Expected(NamedTuple):
    """What the model itself gives for one output of the graph."""

    method: str
    values: Array
    scores: Array | None = None
    """For labels: the scores that chose them, so that a tie may go either way."""


class Batch(NamedTuple):
    inputs: Sequence[Array]
    """In the order of the graph's inputs."""
    expected: Callable[[list[Array]], list[tuple[Expected, Array]]]
    """Pairs the model's answers with the graph's outputs."""
    advice: str = ""
    """For when they differ."""


def _type_of(argument: Any) -> str:
    name: str = argument.type.removeprefix("tensor(").removesuffix(")")
    return _TYPES.get(name, name)


def _difference(expected: Expected, actual: Array, tolerance: float, advice: str) -> float:
    (wanted, *_), (found, *_) = outputs.parts_of(expected.values), outputs.parts_of(actual)
    wanted = wanted.toarray() if hasattr(wanted, "toarray") else wanted
    if np.squeeze(found).shape == np.squeeze(wanted).shape:
        found = found.reshape(wanted.shape)
    gap = outputs.gap(wanted, found, tolerance)
    wrong = gap.beyond_rounding
    scores = expected.scores
    are_labels = scores is not None and wrong.shape == scores.shape[:1]
    if are_labels and outputs.ties(np.asarray(scores, np.float32))[wrong].all():
        return 0.0
    if wrong.any():
        raise PredictionMismatchError(
            f"the ONNX export does not give the model's answers: {expected.method} {gap.text}."
            f"{advice} Nothing was written. firkin.Predictor or firkin.load can serve the model."
        )
    return gap.size


def check(data: bytes, batches: Sequence[Batch], tolerance: float = 0.0) -> OnnxExport:
    runtime = required("onnxruntime")
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    session = runtime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    inputs = {each.name: _type_of(each) for each in session.get_inputs()}
    rows, largest = 0, 0.0
    for batch in batches:
        feed = {
            name: np.asarray(array, object if kind == "string" else kind)
            for (name, kind), array in zip(inputs.items(), batch.inputs, strict=True)
        }
        pairs = batch.expected(session.run(None, feed))
        largest = max(largest, *(_difference(*pair, tolerance, batch.advice) for pair in pairs))
        rows += len(batch.inputs[0])
    return OnnxExport(inputs, tuple(each.name for each in session.get_outputs()), rows, largest)
