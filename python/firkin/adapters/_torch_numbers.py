"""A tensor's values as an ordinary numpy array, and back, with nothing rounded."""

import numpy as np
import torch

from firkin.adapters._torch_memory import Array, array_of, carrier, dtype_name


def _wider(dtype: torch.dtype) -> torch.dtype | None:
    """For a type that numpy lacks and PyTorch can convert, one that holds all of its values."""
    name = dtype_name(dtype)
    if name == "bfloat16" or name.startswith("float8"):
        return torch.float32
    return torch.complex64 if name == "complex32" else None


def to_numpy(tensor: torch.Tensor) -> Array:
    """It may share the tensor's memory.

    bfloat16 and float8 become float32, and complex32 becomes complex64. A quantized tensor gives
    its integers, another opaque type its bits, and a sparse tensor is made dense.
    """
    with torch._C.DisableTorchFunctionSubclass():
        if tensor.is_meta or tensor.is_nested:
            raise ValueError("a meta or nested tensor has no array of values")
        plain = tensor.detach()
        if plain.layout != torch.strided:
            plain = plain.to_dense()
        plain = plain.int_repr() if plain.is_quantized else plain.resolve_conj().resolve_neg()
        if wider := _wider(plain.dtype):
            plain = plain.to(wider)
        array = array_of(plain.cpu())
    return array.view(f"u{array.itemsize}") if array.dtype.kind == "V" else array


def from_numpy(array: Array, like: torch.Tensor) -> torch.Tensor:
    """A new dense tensor on the CPU, whose `to_numpy` is `array`, with the dtype of `like`.

    Raises ValueError if that would round a value.
    """
    given = torch.from_numpy(np.array(array, order="C"))
    if like.is_quantized:
        if given.shape != like.shape or dtype_name(like.dtype) in ("quint4x2", "quint2x4"):
            raise ValueError(f"the values of a {like.dtype} tensor cannot be set")
        made = like.detach().cpu().clone(memory_format=torch.contiguous_format)
        array_of(made)[...] = array
        return made
    if _wider(like.dtype) is None:
        return given.view(like.dtype) if carrier(like.dtype).kind == "V" else given
    made = given.to(like.dtype)
    if not np.array_equal(to_numpy(made), array, equal_nan=True):
        raise ValueError(f"it has values that {like.dtype} cannot hold exactly; round them first")
    return made
