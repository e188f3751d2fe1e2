"""The fields of each kind of tensor, and the tensor again from them. See docs/format.md."""

import math
from typing import Any

import torch

from firkin._errors import UnsavableError
from firkin.adapters._torch_memory import (
    Array,
    array_in,
    array_of,
    contiguous_strides,
    dtype_name,
    tensor_over,
    view_into,
)

Fields = dict[str, Any]

_BY_ROWS = ("sparse_csr", "sparse_bsr")
_BY_COLUMNS = ("sparse_csc", "sparse_bsc")
_PACKED = ("quint4x2", "quint2x4")


def is_wrapper(tensor: torch.Tensor) -> bool:
    """Whether it is of a subclass that has no elements, but keeps other tensors as attributes."""
    own_dispatch = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return own_dispatch and tensor.layout == torch.strided and tensor.data_ptr() == 0


def wrapper_fields(tensor: torch.Tensor) -> Fields:
    return {"data": None, "layout": "wrapper", **_outline(tensor)}


def fields_of(tensor: torch.Tensor) -> Fields:
    layout = str(tensor.layout).removeprefix("torch.")
    if tensor.is_meta:
        if layout != "strided" or tensor.is_nested or tensor.is_quantized:
            raise UnsavableError("it is on the meta device, and is not dense. Make it anew")
        return {"data": None, **_outline(tensor), **_lazy_bits(tensor)}
    if tensor.is_nested:
        return _nested_fields(tensor)
    if tensor.is_mkldnn:
        return {"data": array_of(tensor.detach().to_dense()), "layout": "mkldnn"}
    if layout != "strided":
        return _sparse_fields(tensor.detach(), layout)
    if tensor.is_quantized:
        return _quantized_fields(tensor)
    if tensor._is_zerotensor():
        tensor = torch.zeros(tensor.size(), dtype=tensor.dtype, device="cpu")
    elif tensor.device.type in ("xla", "lazy"):  # Their storage is not memory.
        tensor = tensor.detach().cpu()
    return {"data": array_of(tensor), **_idle_strides(tensor), **_lazy_bits(tensor)}


def _outline(tensor: torch.Tensor) -> Fields:
    return {"shape": tuple(tensor.size()), "strides": tensor.stride()}


def _lazy_bits(tensor: torch.Tensor) -> Fields:
    bits = {"conj": tensor.is_conj(), "neg": tensor.is_neg()}
    return {name: True for name, is_set in bits.items() if is_set}


def _idle_strides(tensor: torch.Tensor) -> Fields:
    shape = tuple(tensor.size())
    if min(shape, default=2) > 1 or tensor.stride() == contiguous_strides(shape):
        return {}
    return {"strides": tensor.stride()}


def _plain(part: torch.Tensor) -> Array:
    return array_of(part.detach().resolve_conj().resolve_neg())


def _sparse_fields(tensor: torch.Tensor, layout: str) -> Fields:
    more: Fields = {}
    if layout == "sparse_coo":
        values, indices = tensor._values(), [tensor._indices()]
        more = {"coalesced": tensor.is_coalesced()}
    elif layout in _BY_ROWS:
        values, indices = tensor.values(), [tensor.crow_indices(), tensor.col_indices()]
    elif layout in _BY_COLUMNS:
        values, indices = tensor.values(), [tensor.ccol_indices(), tensor.row_indices()]
    else:
        raise UnsavableError(f"firkin does not know the layout {layout}. Save its to_dense()")
    return {
        "data": _plain(values),
        "layout": layout,
        "shape": tuple(tensor.size()),
        "indices": tuple(map(_plain, indices)),
        **more,
    }


def _nested_fields(tensor: Any) -> Fields:
    tensor = tensor.detach()
    sizes, strides = tensor._nested_tensor_size(), tensor._nested_tensor_strides()
    if sizes.dim() == 0:  # It holds no tensors, and these numbers were never set.
        sizes = strides = torch.zeros((), dtype=torch.int64, device="cpu")
    indices = (sizes, strides, tensor._nested_tensor_storage_offsets())
    data = _plain(tensor.values())
    return {"data": data, "layout": "nested", "indices": tuple(map(_plain, indices))}


def _quantized_fields(tensor: torch.Tensor) -> Fields:
    fields: Fields
    if dtype_name(tensor.dtype) not in _PACKED:
        fields = {"data": array_of(tensor), **_idle_strides(tensor)}
    else:
        storage = tensor.untyped_storage()
        shape = tuple(tensor.size())
        if (
            tensor.storage_offset()
            or not tensor.is_contiguous()
            or storage.nbytes() != _packed_size(shape, tensor.dtype)
        ):
            raise UnsavableError("it is a view of elements smaller than a byte. Save the whole")
        fields = {"data": array_in(storage, torch.uint8, 0, (storage.nbytes(),), (1,))}
        fields["shape"] = shape
    if tensor.qscheme() == torch.per_tensor_affine:
        return {**fields, "scale": tensor.q_scale(), "zero_point": tensor.q_zero_point()}
    return {
        **fields,
        "scale": _plain(tensor.q_per_channel_scales()),
        "zero_point": _plain(tensor.q_per_channel_zero_points()),
        "axis": tensor.q_per_channel_axis(),
    }


def _packed_size(shape: tuple[int, ...], dtype: torch.dtype) -> int:
    """Each row starts at a new byte."""
    *rows, width = shape or (1,)
    return math.prod(rows) * -(-width // int(dtype_name(dtype)[-1]))


def make_wrapper(
    cls: type, dtype: torch.dtype, device: torch.device, requires_grad: bool, fields: Fields
) -> Any:
    return torch.Tensor._make_wrapper_subclass(
        cls,
        fields["shape"],
        strides=fields["strides"],
        dtype=dtype,
        device=device,
        requires_grad=requires_grad,
    )


def make_tensor(dtype: torch.dtype, device: torch.device, vetted: bool, fields: Fields) -> Any:
    """`vetted` says that the audit has checked the indices."""
    layout = fields.get("layout")
    if layout is not None:
        return _make_other_layout(tensor_over(fields["data"], device, dtype), vetted, fields)
    if "scale" in fields:
        return _make_quantized(dtype, device, fields)
    if fields["data"] is None:
        tensor = torch.empty_strided(fields["shape"], fields["strides"], dtype=dtype, device="meta")
    else:
        empty = torch.empty(0, dtype=dtype, device=device)
        tensor = view_into(empty, fields["data"], fields.get("strides"))
    if fields.get("conj"):
        tensor = tensor.conj().detach()
    if fields.get("neg"):
        tensor = torch._neg_view(tensor).detach()
    return tensor


def _make_other_layout(values: torch.Tensor, vetted: bool, fields: Fields) -> Any:
    layout = fields["layout"]
    if layout == "mkldnn":
        return values.to_mkldnn()
    home = torch.device("cpu") if layout == "nested" else values.device
    indices = [tensor_over(part, home) for part in fields["indices"]]
    if layout == "nested":
        parts = (part.contiguous() for part in (values, *indices))
        return torch._nested_view_from_buffer(*parts).detach()
    options = {"size": fields["shape"], "device": values.device, "check_invariants": not vetted}
    if layout == "sparse_coo":
        coalesced = bool(fields.get("coalesced"))
        return torch.sparse_coo_tensor(indices[0], values, is_coalesced=coalesced, **options)
    if layout not in (*_BY_ROWS, *_BY_COLUMNS):
        raise ValueError(f"there is no layout {layout!a}")
    starts, others = (part.contiguous() for part in indices)
    return torch.sparse_compressed_tensor(
        starts, others, values, layout=getattr(torch, layout), **options
    )


def _make_quantized(dtype: torch.dtype, device: torch.device, fields: Fields) -> Any:
    data, scale, zero_point = fields["data"], fields["scale"], fields["zero_point"]
    packed = dtype_name(dtype) in _PACKED
    shape = fields["shape"] if packed else (0,)
    if "axis" in fields:
        tensor = torch._empty_per_channel_affine_quantized(
            shape,
            scales=tensor_over(scale, device).contiguous(),
            zero_points=tensor_over(zero_point, device).contiguous(),
            axis=fields["axis"],
            dtype=dtype,
            device=device,
        )
    else:
        tensor = torch._empty_affine_quantized(
            shape, scale=scale, zero_point=zero_point, dtype=dtype, device=device
        )
    if not packed:
        return view_into(tensor, data, fields.get("strides"))
    own = torch.empty(0, dtype=torch.uint8, device=device).set_(tensor.untyped_storage())
    own.copy_(tensor_over(data, device))
    return tensor
