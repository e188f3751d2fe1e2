"""The things in a PyTorch model that `values` reads and `assign` writes."""

from collections.abc import Callable, Mapping, MutableMapping
from typing import Any, NoReturn

import numpy as np
import torch

from firkin._frameworks import Array, Variable
from firkin.adapters._torch_numbers import from_numpy, to_numpy


class DenseTensor(Variable):
    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def read(self) -> Array:
        return to_numpy(self._tensor)

    def check(self, array: Array) -> None:
        from_numpy(array, self._tensor)
        repeated = np.broadcast_to(array[self._distinct()], array.shape)
        if repeated.strides != array.strides and repeated.tobytes() != array.tobytes():
            raise ValueError("it is an expanded tensor, and the value does not repeat as it does")

    def write(self, array: Array) -> None:
        distinct = self._distinct()
        with torch.inference_mode(self._tensor.is_inference()), torch.no_grad():
            self._tensor[distinct].copy_(from_numpy(array, self._tensor)[distinct])

    def _distinct(self) -> tuple[Any, ...]:
        return *(slice(None if stride else 1) for stride in self._tensor.stride()), ...


def adopt_lazy(tensors: Mapping[str, Any], values: Mapping[str, Array]) -> Callable[[], None]:
    """A lazy module's tensors take their shapes from the values, as in `load_state_dict`."""
    if tensors.keys() != values.keys():
        raise ValueError(f"it is lazy, and takes {sorted(tensors)} together, not {sorted(values)}")
    made = {}
    for step, tensor in tensors.items():
        like = torch.empty(0, dtype=tensor.dtype)
        if (dtype := to_numpy(like).dtype) != values[step].dtype:
            raise ValueError(
                f"its {step} has the dtype {dtype}, and the value has {values[step].dtype}"
            )
        made[step] = from_numpy(values[step], like)

    def materialize() -> None:
        for step, tensor in tensors.items():
            tensor.materialize(made[step].shape)
            tensor.detach().copy_(made[step])

    return materialize


class EncodedTensor(Variable):
    """Is read as the numbers that it stands for, since its integers or indices say too little."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def read(self) -> Array:
        return self._numbers(self._tensor)

    def check(self, array: Array) -> None:
        if not np.array_equal(self._numbers(self._encoded(array)), array, equal_nan=True):
            raise ValueError("its scale or its compressed indices cannot express the value")

    def write(self, array: Array) -> None:
        with torch.no_grad():
            self._tensor.copy_(self._encoded(array))

    def _numbers(self, tensor: Any) -> Array:
        return to_numpy(tensor.dequantize() if tensor.is_quantized else tensor)

    def _encoded(self, array: Array) -> Any:
        old = self._tensor.detach()
        if old.is_quantized:
            return old.clone().copy_(torch.tensor(array, device=old.device))
        dense = from_numpy(array, old).to(old.device)
        if old.is_mkldnn:
            return dense.to_mkldnn()
        return dense.to_sparse(old.sparse_dim()) if old.is_sparse else dense.sparse_mask(old)


class PackedWeights(Variable):
    def read(self) -> NoReturn:
        raise TypeError(
            "a quantized module's weights are packed for its kernels, so they are not arrays. Use "
            "its state_dict() and load_state_dict()"
        )

    def write(self, array: Array) -> NoReturn:
        self.read()


class GeneratorState(Variable):
    def __init__(self, generator: Any) -> None:
        self._generator = generator

    def read(self) -> Array:
        return to_numpy(self._generator.get_state())

    def check(self, array: Array) -> None:
        try:
            torch.Generator(self._generator.device).set_state(torch.tensor(array))
        except RuntimeError as error:
            raise ValueError("it is not the state of a generator") from error

    def write(self, array: Array) -> None:
        self._generator.set_state(torch.tensor(array))


class Numbers(Variable):
    """A number in a dict, or a list or tuple of them.

    They are float64, because a rate may start as an int; and a list is replaced, because which
    schedulers share one changes as they go.
    """

    def __init__(self, holder: MutableMapping[str, Any], key: str) -> None:
        self._holder, self._key = holder, key

    @staticmethod
    def fits(value: object) -> bool:
        items = value if type(value) in (list, tuple) and value else [value]
        return all(isinstance(it, int | float) and type(it) is not bool for it in items)  # type: ignore[attr-defined]

    def read(self) -> Array:
        return np.array(self._holder[self._key], np.float64)

    def write(self, array: Array) -> None:
        old = self._holder[self._key]
        new = type(old)(map(_like, array, old)) if array.ndim else _like(array[()], old)
        self._holder[self._key] = new


def _like(number: Any, old: object) -> float:
    return int(number) if type(old) is int and number.is_integer() else float(number)


class ScalerEntry(Variable):
    def __init__(self, scaler: Any, key: str) -> None:
        self._scaler, self._key = scaler, key

    def read(self) -> Array:
        return np.array(self._scaler.state_dict()[self._key], np.float64)

    def write(self, array: Array) -> None:
        state = self._scaler.state_dict()
        self._scaler.load_state_dict(state | {self._key: _like(array[()], state[self._key])})
