"""PyTorch's modules, optimizers, schedulers, tensors and generators."""

import contextlib
import dataclasses
import inspect
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils import prune
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm
from torch.utils import data

from firkin._frameworks import Array, Framework, Variable
from firkin._frameworks import _torch_optimizers as optimizers
from firkin._frameworks import _torch_variables as variables
from firkin._values.contents import attribute_step, item_step
from firkin.adapters._torch_hooks import hook_tables
from firkin.adapters._torch_numbers import to_numpy

_TABLES = ("_parameters", "_buffers", "_modules")
_NOT_VALUES = (*_TABLES, "_flat_weights", "_flat_weight_refs", "_compiled_call_impl")
_SEQUENCES = (nn.Sequential, nn.ModuleList, nn.ParameterList)


class Torch(Framework):
    def variable(self, obj: Any) -> Variable | None:
        if isinstance(obj, torch.Generator):
            return variables.GeneratorState(obj)
        if isinstance(obj, torch.ScriptObject):
            return variables.PackedWeights()
        if not isinstance(obj, torch.Tensor) or nn.parameter.is_lazy(obj):
            return None
        encoded = obj.is_quantized or obj.layout != torch.strided
        return variables.EncodedTensor(obj) if encoded else variables.DenseTensor(obj)

    def parts(self, obj: Any) -> Iterable[tuple[str, object]] | None:
        if isinstance(obj, nn.Module):
            return _parts_of_module(obj)
        if isinstance(obj, torch.optim.Optimizer):
            return optimizers.parts_of(obj)
        if isinstance(obj, torch.optim.lr_scheduler.LRScheduler):
            return optimizers.entries(vars(obj), attribute_step, ())
        if isinstance(obj, torch.amp.GradScaler):
            keys = ("scale", "_growth_tracker") if obj.is_enabled() else ()
            return [(f".{key}", variables.ScalerEntry(obj, key)) for key in keys]
        if isinstance(obj, data.DataLoader | data.Sampler):
            names = ("generator", "sampler", "batch_sampler")
            return [(f".{name}", vars(obj)[name]) for name in names if name in vars(obj)]
        return () if isinstance(obj, data.Dataset | torch.Tensor) else None

    def adopt(self, obj: Any, values: Mapping[str, Array]) -> Callable[[], None] | None:
        is_optimizer = isinstance(obj, torch.optim.Optimizer)
        return optimizers.adopt_slots(obj, values) if is_optimizer else None

    def freeze(self, obj: Any) -> None:
        # Parameters stay parameters, since so much code asks the first one for its device.
        if isinstance(obj, nn.Module):
            obj.eval()
        elif isinstance(obj, torch.Tensor) and obj.is_leaf:
            obj.requires_grad = False
            obj.grad = None

    def methods(self, model: Any) -> tuple[str, ...] | None:
        if not isinstance(model, nn.Module) or isinstance(model, nn.modules.loss._Loss):
            return None
        is_stock = type(model).__module__.startswith("torch.")
        # Its kernel indexes with the targets unchecked, and a stock wrapper would hand them on.
        if is_stock and any(isinstance(part, nn.CTCLoss) for part in model.modules()):
            return None
        return ("__call__",)

    def call(self, model: Any, method: str, rows: Any) -> Any:
        held = itertools.chain(model.parameters(), model.buffers())
        like = next((tensor for tensor in held if tensor.is_floating_point()), None)
        inputs = _as_tensors(rows, like)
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

    @contextlib.contextmanager
    def steady(self) -> Iterator[None]:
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


def _parts_of_module(module: Any) -> Iterator[tuple[str, object]]:
    own = vars(module)
    if "dynamo_ctx" in own:  # Compiling a module does not change its paths.
        yield from _parts_of_module(module._orig_mod)
        return
    for table in _TABLES:
        for position, (name, part) in enumerate(own[table].items()):
            if isinstance(module, _SEQUENCES) and name == str(position):
                yield item_step(position), part
            elif isinstance(module, nn.ModuleDict | nn.ParameterDict):
                yield item_step(name), part
            else:
                yield f".{name}" if name.isidentifier() else f".{table}[{name!r}]", part
    passed_over = {*_NOT_VALUES, *hook_tables(own), *_computed(module)}
    yield from ((attribute_step(name), own[name]) for name in own if name not in passed_over)


def _computed(module: Any) -> Iterator[str]:
    """The attributes that a hook works out from the module's parameters before each call."""
    for hook in module._forward_pre_hooks.values():
        if isinstance(hook, WeightNorm | SpectralNorm):
            yield hook.name
        elif isinstance(hook, prune.BasePruningMethod):
            yield hook._tensor_name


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


FRAMEWORK = Torch()
