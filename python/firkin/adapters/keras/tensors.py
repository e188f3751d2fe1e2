"""Moves values between numpy and the backend, so that a file names no backend."""

from typing import Any

import keras
import ml_dtypes
import numpy as np

from firkin._errors import IncompatibleError
from firkin._names import Name
from firkin._recipe import How, Recipe
from firkin.adapters import Adapter

BACKEND: str = keras.config.backend()
Array = np.ndarray[Any, Any]

if BACKEND == "torch":
    import torch
elif BACKEND == "tensorflow":
    import tensorflow as tf
elif BACKEND == "jax":
    import jax


def to_numpy(tensor: Any) -> Array:
    """The same bits, without a copy where the backend allows."""
    if BACKEND == "torch":
        tensor = tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor
        name = str(tensor.dtype).removeprefix("torch.")
        flat = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous().view(-1)
        if not flat.numel():
            return np.empty(tuple(tensor.shape), _dtype(name))
        # Unlike numpy(), this takes every dtype, and leaves the storage resizable.
        raw = np.from_dlpack(flat.view(torch.uint8))
        return np.reshape(raw.view(_dtype(name)), tuple(tensor.shape))
    return np.asarray(tf.convert_to_tensor(tensor)._numpy() if BACKEND == "tensorflow" else tensor)


def from_numpy(array: Array) -> Any:
    """A tensor with memory of its own. Keras would convert to the dtype that it prefers."""
    array = np.array(array, array.dtype.newbyteorder("="), order="C")
    if BACKEND == "torch":
        dtype = getattr(torch, array.dtype.name)
        device = keras.ops.convert_to_tensor(0).device
        if not array.size:
            return torch.empty(array.shape, dtype=dtype, device=device)
        raw = torch.from_numpy(array.reshape(-1).view(np.uint8))
        return raw.view(dtype).reshape(array.shape).detach().to(device)
    if BACKEND == "jax":
        return jax.device_put(_narrowed(array, jax.dtypes.canonicalize_dtype(array.dtype)))
    return tf.convert_to_tensor(array) if BACKEND == "tensorflow" else array


def _narrowed(array: Array, dtype: Any) -> Array:
    if array.dtype == dtype:
        return array
    narrow = array.astype(dtype)
    if array.dtype.kind not in "iu" or not np.array_equal(narrow, array):
        raise IncompatibleError(
            f"it holds {array.dtype}, which JAX would cut to {dtype}. Set JAX_ENABLE_X64=1."
        )
    return narrow


def _dtype(name: str) -> Any:
    return np.dtype(getattr(ml_dtypes, name, name))


def is_constant(value: Any) -> bool:
    """Whether it is a backend's tensor that an array says all about."""
    if BACKEND == "torch":
        plain = type(value) is torch.Tensor and value.layout == torch.strided
        return plain and not (value.requires_grad or value.is_meta or value.is_quantized)
    if BACKEND == "tensorflow":
        if not isinstance(value, tf.__internal__.EagerTensor):
            return False
        return bool(value.dtype.is_numeric or value.dtype.is_bool)
    if BACKEND == "jax" and isinstance(value, jax.Array) and not isinstance(value, jax.core.Tracer):
        return not (value.weak_type or jax.dtypes.issubdtype(value.dtype, jax.dtypes.extended))
    return False


class Constant:
    """Is saved in the place of a tensor, and loads as one of the backend that is in use then."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def __reduce_ex__(self, protocol: object) -> Any:
        fields: dict[str, object] = {"value": to_numpy(self._tensor)}
        return Recipe(How.ADAPTED, ConstantAdapter.saved_name, ConstantAdapter.name, None, fields)


class ConstantAdapter(Adapter[Any]):
    name = "keras.constant"
    saved_name = Name("keras.ops", "convert_to_tensor")

    def fields(self, value: Any) -> None:
        return None

    def make(self, cls: Any, /, value: Array) -> Any:
        return from_numpy(value)
