"""PyTorch's modules, optimizers, schedulers, tensors and generators."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch
from torch import nn
from torch.nn.utils import prune
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm
from torch.utils import data

from firkin._frameworks import Array, Framework, Variable
from firkin._frameworks import _torch_calls as calls
from firkin._frameworks import _torch_optimizers as optimizers
from firkin._frameworks import _torch_variables as variables
from firkin._values.contents import attribute_step, item_step
from firkin.adapters._torch_hooks import hook_tables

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
        if isinstance(obj, torch.optim.Optimizer):
            return optimizers.adopt_slots(obj, values)
        if isinstance(obj, nn.Module):
            lazy = {step: it for step, it in _parts_of_module(obj) if nn.parameter.is_lazy(it)}
            return variables.adopt_lazy(lazy, values) if lazy.keys() & values.keys() else None
        return None

    def freeze(self, obj: Any) -> None:
        # Parameters stay parameters, since so much code asks the first one for its device.
        if isinstance(obj, nn.Module):
            obj.eval()
        elif isinstance(obj, torch.Tensor) and obj.is_leaf:
            obj.requires_grad = False
            obj.grad = None

    def methods(self, model: Any) -> tuple[str, ...] | None:
        return ("__call__",) if calls.takes_rows(model) else None

    def call(self, model: Any, method: str, rows: Any) -> Any:
        return calls.call(model, rows)

    def tolerance(self, model: Any) -> float:
        return calls.tolerance(model)

    def steady(self) -> contextlib.AbstractContextManager[object]:
        return calls.steady()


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


FRAMEWORK = Torch()
