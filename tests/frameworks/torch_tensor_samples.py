"""Tensors of every kind, and a strict comparison of them."""

import warnings

import torch

DTYPES = sorted({v for v in vars(torch).values() if isinstance(v, torch.dtype)}, key=str)
QUANTIZED = [dtype for dtype in DTYPES if str(dtype).startswith("torch.q")]
PLAIN = [dtype for dtype in DTYPES if dtype not in QUANTIZED]


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def of_dtype(dtype):
    """Any bits at all, so NaNs with payloads too."""
    top = 2 if dtype == torch.bool else 256
    shape, seeded = (3, 4 * dtype.itemsize), torch.Generator().manual_seed(0)
    return torch.randint(top, shape, dtype=torch.uint8, generator=seeded).view(dtype)


def with_attributes(tensor, **attributes):
    vars(tensor).update(attributes)
    return tensor


def kinds():
    """What `torch.save` can store too."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {**_dense(), **_sparse(), **_quantized()}


def _dense():
    waves = torch.complex(noise(2, 3), noise(3, 2).T)
    last = torch.channels_last
    return {
        "scalar": torch.tensor(2.5),
        "empty": torch.empty(0),
        "empty rows": torch.empty(3, 0, 2),
        "empty transposed": torch.empty(3, 0, 2).permute(2, 0, 1),
        "transposed": noise(3, 5).T,
        "offset": noise(40)[3:],
        "expanded": noise(3, 1).expand(2, 3, 1000),
        "windows": noise(50).unfold(0, 10, 2),
        "large": noise(300, 100),
        "channels last": noise(2, 3, 4, 5).to(memory_format=last),
        "channels last 1x1": noise(4, 3, 1, 1).to(memory_format=last),
        "channels last 1 channel": noise(4, 1, 3, 3).to(memory_format=last),
        "conjugated": waves.conj(),
        "negated": torch._neg_view(noise(4)),
        "leaf": noise(3).requires_grad_(),
        "attributes": with_attributes(noise(2), tag="a", more=[noise(1)]),
        "parameter": torch.nn.Parameter(noise(2, 2)),
        "frozen": torch.nn.Parameter(noise(2), requires_grad=False),
        "tagged parameter": with_attributes(torch.nn.Parameter(noise(2)), no_decay=True),
        "buffer": torch.nn.Buffer(noise(2), persistent=False),
        "meta": torch.empty(10**6, 10**6, device="meta").T,
        "meta parameter": torch.nn.Parameter(torch.empty(2, 3, device="meta")),
        "nested": torch.nested.nested_tensor([noise(2, 3), noise(4, 3)]),
        "nested transposed": torch.nested.nested_tensor([noise(2, 3), noise(4, 3)]).transpose(1, 2),
    }


def _sparse():
    dense = noise(4, 6).relu()
    batch = torch.stack([dense, 2 * dense])
    repeated = torch.sparse_coo_tensor([[2, 0, 2]], noise(3), (10**12,), check_invariants=True)
    narrow = [torch.tensor(part, dtype=torch.int32) for part in ([0, 1, 2], [1, 0])]
    return {
        "coo": dense.to_sparse(),
        "coo uncoalesced": repeated,
        "coo hybrid": batch.to_sparse(2),
        "coo empty": torch.zeros(2, 3).to_sparse(),
        "coo scalar": torch.tensor(2.0).to_sparse(),
        "coo bfloat16": dense.bfloat16().to_sparse(),
        "coo parameter": torch.nn.Parameter(dense.to_sparse()),
        "csr": dense.to_sparse_csr(),
        "csr empty": torch.zeros(2, 3).to_sparse_csr(),
        "csr int32": torch.sparse_csr_tensor(*narrow, noise(2), (2, 2), check_invariants=True),
        "csr batched": batch.to_sparse_csr(),
        "csr hybrid": batch.permute(1, 2, 0).to_sparse_csr(dense_dim=1),
        "csc": dense.to_sparse_csc(),
        "bsr": dense.to_sparse_bsr((2, 3)),
        "bsr batched": batch.to_sparse_bsr((2, 2)),
        "bsc": dense.to_sparse_bsc((2, 3)),
    }


def _quantized():
    values, scales = noise(3, 5), torch.tensor([0.1, 0.2, 0.3])
    per_channel = torch.quantize_per_channel
    return {
        **{str(d): torch.quantize_per_tensor(values, 0.1, 1, d) for d in QUANTIZED},
        "quantized transposed": torch.quantize_per_tensor(values, 0.1, 1, torch.qint8).T,
        "per channel": per_channel(values, scales, torch.tensor([0, 1, 2]), 0, torch.qint8),
        "float parameters": per_channel(values, scales, scales, 0, torch.quint8),
        "packed per channel": per_channel(values, scales, scales, 0, torch.quint4x2),
    }


def storage_of(tensor):
    return tensor.untyped_storage()._cdata


def facts(tensor):
    """All that tells one tensor from another, as plain values."""
    found = [type(tensor), tensor.dtype, tensor.layout, tensor.device, tensor.requires_grad]
    found.append({name: repr(value) for name, value in vars(tensor).items()})
    tensor = tensor.detach()
    if tensor.is_nested:
        return [*found, [facts(part) for part in tensor.unbind()]]
    found.append(tensor.shape)
    if tensor.is_mkldnn:
        return [*found, facts(tensor.to_dense())]
    if tensor.is_sparse:
        return [*found, tensor.is_coalesced(), tensor._indices().tolist(), bits(tensor._values())]
    if tensor.layout != torch.strided:
        by_rows = tensor.layout in (torch.sparse_csr, torch.sparse_bsr)
        parts = ("crow_indices", "col_indices") if by_rows else ("ccol_indices", "row_indices")
        return [*found, *(bits(getattr(tensor, part)()) for part in (*parts, "values"))]
    found += [tensor.stride(), tensor.is_conj(), tensor.is_neg()]
    if tensor.is_quantized:
        return [*found, tensor.qscheme(), bits(tensor.int_repr()), bits(tensor.dequantize())]
    return found if tensor.is_meta else [*found, bits(tensor)]


def bits(tensor):
    tensor = tensor.detach().resolve_conj().resolve_neg()
    same_width = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
    if tensor.dtype == torch.complex128:
        tensor = torch.view_as_real(tensor)
    return tensor.view(same_width[tensor.itemsize]).tolist()
