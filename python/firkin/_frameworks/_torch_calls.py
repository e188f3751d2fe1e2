"""Calls a private copy of a module with sample rows, which a file may have chosen."""

import contextlib
import dataclasses
import inspect
import itertools
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils import parametrizations
from torch.optim.swa_utils import AveragedModel

from firkin._frameworks import Array
from firkin.adapters._torch_numbers import to_numpy

# Some of their kernels index with one input into another, unchecked.
_NOT_MODELS = (nn.modules.loss._Loss, parametrizations._WeightNorm)
_WRAPPERS = (nn.DataParallel, AveragedModel)
_TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 1e-1}


def takes_rows(model: Any) -> bool:
    receiver = _receiver(model)
    return isinstance(receiver, nn.Module) and not isinstance(receiver, _NOT_MODELS)


def call(model: Any, rows: Any) -> list[Array]:
    inputs = _as_tensors(rows, next(_floats_of(model), None))
    is_bag = type(_receiver(model)).forward is nn.EmbeddingBag.forward
    if is_bag and not isinstance(inputs, torch.Tensor):
        raise TypeError(
            "its kernel does not check offsets, so give it one array, with a bag in each row"
        )
    model.eval()
    if isinstance(inputs, dict) and _takes(model, **inputs):
        output = model(**inputs)
    elif isinstance(inputs, tuple | list) and _are_inputs(model, inputs):
        output = model(*inputs)
    else:
        output = model(inputs)
    if not (arrays := list(_arrays_in(output))):
        raise TypeError("it returns no tensors")
    return arrays


def tolerance(model: Any) -> float:
    return max((_TOLERANCES.get(each.dtype, 0.0) for each in _floats_of(model)), default=0.0)


@contextlib.contextmanager
def steady() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
        stack.enter_context(torch.random.fork_rng(devices, device_type="cuda"))
        for generator in (torch.default_generator, *torch.cuda.default_generators):
            generator.manual_seed(0)
        stack.enter_context(torch.no_grad())
        stack.enter_context(torch.autocast("cpu", enabled=False))
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        yield


def _receiver(model: Any) -> Any:
    """Of torch's modules, only these wrappers hand several inputs on to any other."""
    seen = set()
    while isinstance(model, _WRAPPERS) and id(model) not in seen:
        seen.add(id(model))
        model = vars(model).get("_modules", {}).get("module")
    return model


def _floats_of(model: Any) -> Iterator[Any]:
    held = itertools.chain(model.parameters(), model.buffers())
    return (tensor for tensor in held if tensor.is_floating_point())


def _as_tensors(rows: Any, like: Any) -> Any:
    """Floats take the model's own type, since numpy's are mostly float64."""
    if isinstance(rows, dict):
        return {name: _as_tensors(part, like) for name, part in rows.items()}
    if isinstance(rows, tuple) or (isinstance(rows, list) and isinstance(rows[0], np.ndarray)):
        return type(rows)(_as_tensors(part, like) for part in rows)
    array = np.array(rows, order="C")
    if array.dtype.kind not in "biufc":
        return rows
    tensor = torch.from_numpy(array)
    if like is None:
        return tensor
    return tensor.to(like.device, like.dtype if tensor.is_floating_point() else None)


def _are_inputs(model: Any, given: Any) -> bool:
    return all(isinstance(part, torch.Tensor) for part in given) and _takes(model, *given)


def _takes(model: Any, /, *args: Any, **keywords: Any) -> bool:
    try:
        inspect.signature(model.forward).bind(*args, **keywords)
    except TypeError:
        return False
    return True


def _arrays_in(output: Any) -> Iterator[Array]:
    """Passes over what holds no prediction, such as a transformer's cache."""
    if isinstance(output, torch.Tensor):
        yield to_numpy(output.dequantize() if output.is_quantized else output).copy()
    elif isinstance(output, np.ndarray | np.generic | int | float | str):
        yield np.array(output)
    elif isinstance(output, torch.distributions.Distribution):
        yield from _arrays_in(output.sample())
    elif isinstance(output, Mapping):
        yield from _arrays_in(list(output.values()))
    elif isinstance(output, list | tuple):
        for part in output:
            yield from _arrays_in(part)
    elif dataclasses.is_dataclass(output):
        yield from _arrays_in([getattr(output, each.name) for each in dataclasses.fields(output)])
