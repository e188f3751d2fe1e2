"""PyTorch's tensors, storages, generators and constants. See docs/format.md."""

import warnings
from typing import Any

import torch
from torch.nn.parameter import Parameter, UninitializedTensorMixin
from torch.utils.hooks import RemovableHandle

from firkin._errors import UnsavableError
from firkin._names import Name
from firkin._notes import Note
from firkin.adapters import Adapter, Reducer
from firkin.adapters import _torch_layouts as layouts
from firkin.adapters._runtime import attributes_of, set_attributes
from firkin.adapters._torch_memory import (
    Array,
    array_in,
    array_of,
    device_here,
    dtype_name,
    dtype_named,
    storage_for,
    tensor_over,
)

_STOCK_REDUCERS = [cls.__reduce_ex__ for cls in (torch.Tensor, Parameter, UninitializedTensorMixin)]
_HOOKS = ("_backward_hooks", "_post_accumulate_grad_hooks")
# What PyTorch caches on a wrapper subclass, and works out again.
_CACHES = [f"_sym_{part}_capsule{end}" for part in ("sizes", "strides") for end in ("", "_len")]

# A subclass's `__torch_function__` would otherwise see, and might change, every step.
_as_plain_tensor = torch._C.DisableTorchFunctionSubclass


def _placed(device: torch.device) -> dict[str, object]:
    return {} if device.type == "cpu" else {"device": str(device)}


class TensorAdapter(Adapter[Any]):
    """Its state is a pair: the Python attributes, and what autograd has put on the tensor."""

    name = "torch_tensors.tensor"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, torch.Tensor) and cls.__reduce_ex__ in _STOCK_REDUCERS

    def fields(self, value: Any) -> dict[str, object]:
        with _as_plain_tensor():
            if any(getattr(value, "names", ())):
                raise UnsavableError("its dimensions are named. Save its rename(None)")
            wraps = layouts.is_wrapper(value)
            kind = layouts.wrapper_fields(value) if wraps else layouts.fields_of(value)
            fields = {"data": kind.pop("data"), "dtype": dtype_name(value.dtype), **kind}
            fields.update(_placed(value.device))
            return {**fields, "requires_grad": True} if value.requires_grad else fields

    def make(
        self, cls: Any, /, dtype: str, device: str = "cpu", requires_grad: bool = False, **kind: Any
    ) -> Any:
        elements, place, requires_grad = (
            dtype_named(dtype),
            device_here(device),
            bool(requires_grad),
        )
        if kind.get("layout") == "wrapper":
            return layouts.make_wrapper(cls, elements, place, requires_grad, kind)
        tensor = layouts.make_tensor(elements, place, cls in (torch.Tensor, Parameter), kind)
        if cls is torch.Tensor:
            return tensor.requires_grad_() if requires_grad else tensor
        return torch.Tensor._make_subclass(cls, tensor, requires_grad)

    def state(self, value: Any) -> object:
        with _as_plain_tensor():
            autograd = {name: hooks for name in _HOOKS if (hooks := getattr(value, name))}
            if _grad_dtype(value) != value.dtype:
                autograd["grad_dtype"] = value.grad_dtype
            if (grad := _grad(value)) is not None and _fits(grad, value):
                autograd["grad"] = grad
        if getattr(type(value), "__getstate__", None) is getattr(object, "__getstate__", None):
            attributes = attributes_of(value, _CACHES) or None
        else:
            attributes = value.__getstate__()
        if attributes is None and not autograd and not _restores_itself(value):
            return None
        return attributes, autograd

    def fill(self, value: Any, state: Any) -> None:
        attributes, autograd = state
        with _as_plain_tensor():
            for name in ("grad_dtype", "grad"):
                if name in autograd:
                    getattr(torch.Tensor, name).__set__(value, autograd[name])
        for name in _HOOKS:
            if (hooks := autograd.get(name)) is not None:
                _attach(value, name, hooks)
        if _restores_itself(value):
            value.__setstate__(attributes)
        else:
            for part in attributes if isinstance(attributes, tuple) else (attributes,):
                set_attributes(value, part or {})

    def note(self, value: Any) -> Note | None:
        with _as_plain_tensor():
            if (grad := _grad(value)) is not None and not _fits(grad, value):
                return Note(
                    "dropped",
                    "it no longer has the shape, dtype and device of its tensor",
                    "Set it to None.",
                    step=".grad",
                    type=type(grad),
                )
            if value.is_leaf:
                return None
            return Note(
                "dropped",
                "the tensor keeps its values, but not the operations that made it, so gradients "
                "stop at it",
                "Compute it again after loading, or save its detach().",
                cache=True,
                step=".grad_fn",
                type=type(value.grad_fn),
            )


def _restores_itself(tensor: Any) -> bool:
    return type(tensor).__setstate__ is not torch.Tensor.__setstate__


def _grad(tensor: Any) -> Any:
    return tensor.grad if tensor.is_leaf or tensor.retains_grad else None


def _grad_dtype(tensor: Any) -> Any:
    return getattr(tensor, "grad_dtype", tensor.dtype) if tensor.is_leaf else tensor.dtype


def _fits(grad: Any, tensor: Any) -> bool:
    """Assigning to `data` leaves the old gradient in place, which could not be set again."""
    same_shape = tensor.is_nested or grad.size() == tensor.size()
    return same_shape and grad.device == tensor.device and _grad_dtype(tensor) in (None, grad.dtype)


def _attach(tensor: Any, name: str, hooks: Any) -> None:
    if not isinstance(hooks, dict):
        raise TypeError("its hooks are not in a dict")
    with _as_plain_tensor():
        setattr(tensor, name, hooks)
    # A hook that is added later must not be given the number of one of these, and so replace it.
    numbers = [key + 1 for key, hook in hooks.items() if isinstance(key, int) and callable(hook)]
    RemovableHandle.next_id = max([RemovableHandle.next_id, *numbers])


class StorageAdapter(Adapter[Any]):
    name = "torch_tensors.storage"
    types = (torch.UntypedStorage, torch.TypedStorage)

    def fields(self, value: Any) -> dict[str, object]:
        typed = isinstance(value, torch.TypedStorage)
        storage = value._untyped_storage if typed else value
        if storage.device.type == "meta":
            raise UnsavableError("it is on the meta device. Save a tensor over it instead")
        dtype = value.dtype if typed else torch.uint8
        data = array_in(storage, dtype, 0, (storage.nbytes() // dtype.itemsize,), (1,))
        kind = {"dtype": dtype_name(dtype)} if typed else {}
        return {"data": data, **kind, **_placed(storage.device)}

    def make(self, cls: Any, /, data: Array, dtype: str = "uint8", device: str = "cpu") -> Any:
        storage, offset, _ = storage_for(data, device_here(device))
        if storage.nbytes() != data.nbytes:
            start = offset * data.itemsize
            storage = storage[start : start + data.nbytes]
        if cls is torch.UntypedStorage:
            return storage
        return cls(wrap_storage=storage, dtype=dtype_named(dtype), _internal=True)


class GeneratorAdapter(Adapter[Any]):
    name = "torch_tensors.generator"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, torch.Generator) and cls.__reduce__ is torch.Generator.__reduce__

    def fields(self, value: Any) -> dict[str, object]:
        return {"device": str(value.device), "state": array_of(value.get_state())}

    def make(self, cls: Any, /, device: str, state: Array) -> Any:
        place = device_here(device)
        generator = torch.Generator.__new__(cls, place)
        if place.type == device.partition(":")[0]:
            generator.set_state(tensor_over(state, torch.device("cpu")).clone())
            return generator
        warnings.warn(
            f"a torch.Generator for {device!a} is loaded as one for the CPU, because this machine "
            "has no such device. It starts again from its seed, and gives other numbers.",
            RuntimeWarning,
            stacklevel=2,
        )
        generator.manual_seed(int.from_bytes(state[:8].tobytes(), "little"))
        return generator

    def state(self, value: Any) -> object:
        return attributes_of(value) or None

    def fill(self, value: Any, state: Any) -> None:
        set_attributes(value, state)


class Constants(Reducer):
    """Each is one object, which PyTorch's own pickling names oddly or gets through a helper."""

    name = "torch_tensors.constant"

    def accepts(self, cls: type) -> bool:
        return cls in (torch.dtype, torch.layout, torch.memory_format, torch.qscheme)

    def reduce(self, value: Any) -> Name:
        return Name("torch", str(value).removeprefix("torch."))


ADAPTERS = (TensorAdapter(), StorageAdapter(), GeneratorAdapter(), Constants())
