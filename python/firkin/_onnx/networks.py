"""Exports a network with its framework's own exporter."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from firkin._errors import InputError, PredictionMismatchError, UnsupportedError
from firkin._frameworks import as_numpy
from firkin._onnx import OnnxExport, required
from firkin._onnx.checking import Batch, Expected, check
from firkin._proof import calling, outputs
from firkin._proof.table import Array

_MOST_ROWS = 256


def _arrays(rows: Any) -> list[Array]:
    """One for each of the network's inputs."""
    if isinstance(rows, dict):
        rows = tuple(rows.values())
    parts = [as_numpy(each) for each in rows] if isinstance(rows, list | tuple) else []
    if not parts or not all(getattr(each, "shape", ()) for each in parts):
        parts = [as_numpy(rows)]
    return [np.asarray(each) for each in parts]


def _like(rows: Any, arrays: list[Any]) -> Any:
    if isinstance(rows, dict):
        return dict(zip(rows, arrays, strict=True))
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def _from_torch(model: Any, rows: Any) -> bytes:
    torch = required("torch")
    required("onnxscript")
    weights = [each.dtype for each in model.parameters() if each.is_floating_point()]
    # A batch of one would be taken for a fixed size.
    tensors = [torch.tensor(np.resize(each, (2, *each.shape[1:]))) for each in _arrays(rows)]
    tensors = [it.to(weights[0]) if weights and it.is_floating_point() else it for it in tensors]
    shapes = [{0: torch.export.Dim.DYNAMIC} for _ in tensors]
    by_name = isinstance(rows, dict)
    program = torch.onnx.export(
        model.cpu().eval(),
        () if by_name else tuple(tensors),
        kwargs=_like(rows, tensors) if by_name else None,
        dynamic_shapes=_like(rows, shapes) if by_name else tuple(shapes),
        dynamo=True,
        verbose=False,
    )
    # Its notes on each node hold stack traces, with the paths of this machine.
    proto = program.model_proto
    for node in (*proto.graph.node, *(node for it in proto.functions for node in it.node)):
        node.ClearField("metadata_props")
    return bytes(proto.SerializeToString())


def _from_keras(model: Any, rows: Any) -> bytes:
    if required("keras").backend.backend() != "torch":
        required("tf2onnx")
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "model.onnx"))
        model.export(path, format="onnx", verbose=False)
        return bytes(required("onnx").load(path).SerializeToString())


def _from_tensorflow(model: Any, rows: Any) -> bytes:
    tf, convert = required("tensorflow"), required("tf2onnx").convert
    weights = [each.dtype for each in model.variables if each.dtype.is_floating]
    signature = [
        tf.TensorSpec(
            (None, *each.shape[1:]),
            weights[0] if weights and each.dtype.kind == "f" else each.dtype,
            f"input_{position}",
        )
        for position, each in enumerate(_arrays(rows))
    ]

    def call(*inputs: Any) -> Any:
        return model(**_like(rows, [*inputs])) if isinstance(rows, dict) else model(*inputs)

    return bytes(convert.from_function(tf.function(call), signature)[0].SerializeToString())


def _paired(wanted: list[Array], found: list[Array]) -> list[tuple[Expected, Array]]:
    if len(wanted) != len(found):
        raise PredictionMismatchError(
            f"the ONNX export has {len(found)} outputs where the model has {len(wanted)}. Nothing "
            "was written."
        )
    return [(Expected(f"output {i}", wanted[i]), found[i]) for i in range(len(wanted))]


def export(model: Any, samples: list[Any]) -> tuple[bytes, OnnxExport]:
    exporters = [
        ("keras", "Model", _from_keras),
        ("torch", "Module", _from_torch),
        ("tensorflow", "Module", _from_tensorflow),
    ]
    exporter = next(
        (it for package, base, it in exporters if calling.is_a(model, package, base)), None
    )
    if exporter is None:
        raise UnsupportedError(
            f"there is no ONNX exporter for a {type(model).__name__}. If a file holds the model in "
            "a dict or a list, name its path with only= or --only."
        )
    if not samples:
        raise InputError(
            "a network is exported and checked with rows that it accepts. Pass sample=, or save it "
            "with firkin.dump(model, file, sample=rows)."
        )
    batches = []
    for rows in samples:
        # One row alone shows whether the size of a batch was baked in.
        for count in (_MOST_ROWS, 1):
            arrays = [each[:count] for each in _arrays(rows)]
            wanted = outputs.parts_of(calling.call(model, "__call__", _like(rows, arrays)))
            batches.append(Batch(arrays, functools.partial(_paired, wanted)))
    data = exporter(model, samples[0])
    return data, check(data, batches, calling.tolerance_of(model))
