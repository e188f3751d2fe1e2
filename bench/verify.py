"""Decides whether what a serializer loaded is what it was given."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workloads import Array, Kind, Subject


class WrongResultError(Exception):
    """The loaded model differs by more than rounding."""


def bits_of(tensor: Any) -> Array:
    """A flat view of a numpy array or a torch tensor, as unsigned integers."""
    if not isinstance(tensor, np.ndarray):
        import torch

        tensor = tensor.view({2: torch.int16, 4: torch.int32}[tensor.element_size()]).numpy()
    bits: Array = tensor.reshape(-1).view(f"u{tensor.itemsize}")
    return bits


def read_every_byte(tensors: Mapping[str, Any]) -> None:
    """Makes a serializer that only maps its file pay for reading it."""
    for tensor in tensors.values():
        bits_of(tensor).max()


def verdict(kind: Kind, subject: Subject, loaded: Any) -> str:
    """Return "exact", or how a lossy serializer's result differs."""
    if kind == "tensors":
        same = loaded.keys() == subject.model.keys() and all(
            _same_tensor(loaded[name], tensor) for name, tensor in subject.model.items()
        )
    elif subject.rows is None:
        same = repr(loaded) == repr(subject.model)
    else:
        return _estimator_verdict(subject, loaded)
    if not same:
        raise WrongResultError("it loaded other values than it saved")
    return "exact"


def _same_tensor(loaded: Any, saved: Array) -> bool:
    return (
        tuple(loaded.shape) == saved.shape
        and str(loaded.dtype).removeprefix("torch.") == str(saved.dtype)
        and np.array_equal(bits_of(loaded), bits_of(saved))
    )


def _estimator_verdict(subject: Subject, loaded: Any) -> str:
    method = "predict_proba" if hasattr(subject.model, "predict_proba") else "predict"
    actual, expected = (getattr(model, method)(subject.rows) for model in (loaded, subject.model))
    if not np.allclose(actual, expected, rtol=1e-4, atol=1e-4):
        raise WrongResultError("the loaded model predicts differently")
    if not np.array_equal(actual, expected):
        return "lossy: predictions are rounded"
    if _trees(loaded) != _trees(subject.model):
        return "lossy: tree fields differ"
    return "exact"


def _trees(model: Any) -> list[bytes]:
    """All that a model's trees hold, including what no prediction depends on."""
    if hasattr(model, "get_booster"):
        return [bytes(model.get_booster().save_raw())]
    if hasattr(model, "booster_"):
        return [model.booster_.model_to_string().partition("end of trees")[0].encode()]
    states = [each.tree_.__getstate__() for each in getattr(model, "estimators_", ())]
    nodes = [state["nodes"] for state in states]
    nodes += [tree.nodes for trees in getattr(model, "_predictors", ()) for tree in trees]
    fields = [array[name].tobytes() for array in nodes for name in array.dtype.names]
    return fields + [state["values"].tobytes() for state in states]
