"""Sees a tensor's memory as a numpy array, and an array's as a tensor, with no copy either way.

firkin then finds what shares memory, and stores it once, just as it does for any other arrays.
"""

import weakref
from typing import Any, TypeAlias

import numpy as np
import torch

from firkin._errors import IncompatibleError, UnsavableError

Array: TypeAlias = np.ndarray[Any, Any]

_ALIGNMENT = 64
_CODES = {
    **{name: name for name in ("bool", "float16", "float32", "float64", "complex64", "complex128")},
    **{f"{kind}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("quint8", "quint4x2", "quint2x4"), "uint8"),
    "qint8": "int8",
    "qint32": "int32",
}


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def dtype_named(name: str) -> torch.dtype:
    dtype = vars(torch).get(name)
    if not isinstance(dtype, torch.dtype):
        raise IncompatibleError(f"this PyTorch has no dtype {name!a}. Upgrade torch.")
    return dtype


def carrier(dtype: torch.dtype) -> np.dtype[Any]:
    """The array type that holds such elements. What numpy lacks is opaque items of that size."""
    return np.dtype(_CODES.get(dtype_name(dtype), f"V{dtype.itemsize}"))


def device_here(name: str) -> torch.device:
    """That device if this machine has it, and else the CPU."""
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "meta"):
        found = torch.accelerator.current_accelerator(check_available=True)
        if found is None or found.type != kind:
            return torch.device("cpu")
        if int(index or 0) >= torch.accelerator.device_count():
            return torch.device("cpu")
    return torch.device(name)


class LentMemory:
    """Shows numpy some of `owner`'s memory. The capture knows this class by its name."""

    def __init__(self, owner: object, address: int, phase: int | None = None, **layout: Any):
        self.owner = owner
        self.firkin_phase = phase
        self.__array_interface__ = {"version": 3, "data": (address, False), **layout}


def array_of(tensor: torch.Tensor) -> Array:
    """The elements of a strided tensor as they lie in memory, so without its conj and neg bits.

    `Tensor.numpy` will not do: it forbids the storage ever to be resized.
    """
    return array_in(
        tensor.untyped_storage(),
        tensor.dtype,
        int(tensor.storage_offset()),
        tuple(tensor.size()),
        tensor.stride(),
    )


def array_in(
    storage: Any, dtype: torch.dtype, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]
) -> Array:
    items = carrier(dtype)
    if 0 in shape:
        return np.empty(shape, items)
    start = offset * items.itemsize
    steps = tuple(stride * items.itemsize for stride in strides)
    end = start + items.itemsize + sum((n - 1) * step for n, step in zip(shape, steps, strict=True))
    if end > storage.nbytes() or not storage.data_ptr():
        raise UnsavableError(
            "its storage has been freed or shrunk, as when its weights are sharded or offloaded. "
            "Gather them first"
        )
    owner = storage if _is_on_host(storage) else _HostCopy.of(storage, start, end)
    address = owner.data_ptr() + start
    phase = start % _ALIGNMENT
    return np.asarray(
        LentMemory(owner, address, phase, shape=shape, strides=steps, typestr=items.str)
    )


def _is_on_host(storage: Any) -> bool:
    return bool(storage.device.type == "cpu")


class _HostCopy:
    """One place in main memory for a device's storage, so that its views still overlap."""

    def __init__(self, storage: Any) -> None:
        self._original = storage  # Keeps its id from being used again.
        self._copy: Any = torch.UntypedStorage(storage.nbytes(), device="cpu")

    @classmethod
    def of(cls, storage: Any, start: int, end: int) -> "_HostCopy":
        """With just those bytes brought up to date. Pages that no view needs are never touched."""
        found = _host_copies.setdefault((id(storage), storage.nbytes()), cls(storage))
        found._copy[start:end].copy_(storage[start:end])
        return found

    def data_ptr(self) -> int:
        return int(self._copy.data_ptr())


_host_copies: "weakref.WeakValueDictionary[tuple[int, int], _HostCopy]"
_host_copies = weakref.WeakValueDictionary()

# By the id of the array that holds a whole buffer, which the storage keeps alive, and the device.
_storages: "weakref.WeakValueDictionary[tuple[int, torch.device], Any]"
_storages = weakref.WeakValueDictionary()


def storage_for(array: Array, device: torch.device) -> tuple[Any, int, tuple[int, ...]]:
    """A storage with a loaded array's elements, and their offset and strides in it, in elements.

    Arrays that share a buffer get the same storage.
    """
    size = array.itemsize
    whole = _buffer_under(array)
    strides = tuple(
        stride // size if extent > 1 else 0
        for extent, stride in zip(array.shape, array.strides, strict=True)
    )
    if array.size == 0:
        return torch.UntypedStorage(0, device=device), 0, strides
    if min(strides, default=0) < 0:
        raise ValueError("a tensor cannot have a negative stride")
    if whole is None:
        # It is small and shares nothing. In memory of PyTorch's own it is aligned, and can grow.
        reach = sum((n - 1) * step for n, step in zip(array.shape, strides, strict=True))
        return _copied(_storage_over(array, (reach + 1) * size), device), 0, strides

    storage = _storages.get((id(whole), device))
    if storage is None:
        storage = _storage_over(whole, whole.nbytes)
        if device.type != "cpu":
            storage = _copied(storage, device)
            _forget_with(whole, (id(whole), device))
        _storages[id(whole), device] = storage
    return storage, (_address(array) - _address(whole)) // size, strides


def _forget_with(whole: Array, key: tuple[int, torch.device]) -> None:
    """A device's copy outlives the array that it came from, whose id may then be used again."""
    weakref.finalize(whole, _storages.pop, key, None)


def _buffer_under(array: Array) -> Array | None:
    """The loader's buffer. It may be written to: a mapped page is copied, and the file is kept."""
    whole = array.base
    if not isinstance(whole, np.ndarray) or type(whole.base).__name__ != "PyCapsule":
        return None
    return None if _address(array) % array.itemsize or _address(whole) % array.itemsize else whole


def _address(array: Array) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def _storage_over(array: Array, size: int) -> Any:
    lent = LentMemory(array, _address(array), shape=(size,), typestr="|u1")
    return torch.from_numpy(np.asarray(lent)).untyped_storage()


def _copied(storage: Any, device: torch.device) -> Any:
    return torch.UntypedStorage(storage.nbytes(), device=device).copy_(storage)


def contiguous_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides, step = [], 1
    for extent in reversed(shape):
        strides.append(step)
        step *= max(extent, 1)
    return tuple(reversed(strides))


def view_into(
    empty: torch.Tensor, array: Array, saved_strides: tuple[int, ...] | None = None
) -> torch.Tensor:
    """Points a tensor that has the right dtype and device at a loaded array."""
    if array.dtype != carrier(empty.dtype):
        raise TypeError(f"an array of {array.dtype} does not hold {empty.dtype}")
    storage, offset, strides = storage_for(array, empty.device)
    # An array does not keep the strides that lead nowhere. They tell PyTorch the memory format.
    idle = saved_strides or contiguous_strides(array.shape)
    strides = tuple(
        stride if extent > 1 and array.size else saved
        for extent, stride, saved in zip(array.shape, strides, idle, strict=True)
    )
    return empty.set_(storage, offset, array.shape, strides)


def tensor_over(array: Array, device: torch.device, dtype: torch.dtype | None = None) -> Any:
    dtype = dtype or dtype_named(array.dtype.name)
    return view_into(torch.empty(0, dtype=dtype, device=device), array)
