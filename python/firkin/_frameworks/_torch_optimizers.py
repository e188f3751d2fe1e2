"""An optimizer's values: its slots, numbered as in its state dict, and its groups' settings."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

from firkin._frameworks import Array, Learned
from firkin._frameworks._torch_variables import Numbers
from firkin._values.contents import attribute_step, item_step
from firkin.adapters._torch_hooks import hook_tables
from firkin.adapters._torch_numbers import from_numpy, to_numpy

_SLOT = re.compile(r"\.state\[(\d+)\]\['(\w+)'\](.*)")
_NOT_VALUES = ("defaults", "state", "param_groups", "step", "_params", "_numel_cache")


def entries(holder: Any, step: Callable[[str], str], without: Any) -> Iterator[tuple[str, object]]:
    for key, value in holder.items():
        if key not in without:
            yield step(key), Numbers(holder, key) if Numbers.fits(value) else value


def parts_of(optimizer: Any) -> Iterator[tuple[str, object]]:
    """The parameters are left to the model, so that their paths are the model's."""
    for index, group in enumerate(optimizer.param_groups):
        for step, value in entries(group, item_step, ["params"]):
            yield f".param_groups[{index}]{step}", value
    for index, (_, parameter) in enumerate(_parameters(optimizer)):
        if slots := optimizer.state.get(parameter):
            yield f".state[{index}]", Learned(slots)
    own = vars(optimizer)
    yield from entries(own, attribute_step, {*_NOT_VALUES, *hook_tables(own)})


def adopt_slots(optimizer: Any, values: Mapping[str, Array]) -> Callable[[], None] | None:
    """An optimizer makes a parameter's slots in the first step that finds a gradient for it."""
    parameters = _parameters(optimizer)
    given: dict[int, dict[str, Array]] = defaultdict(dict)
    for path, array in values.items():
        if not (match := _SLOT.fullmatch(path)) or int(match[1]) >= len(parameters):
            return None
        if match[3]:
            raise ValueError(f"only its own steps can make what holds {path}. Load it instead")
        given[int(match[1])][match[2]] = array
    made = {}
    for index, arrays in given.items():
        group, parameter = parameters[index]
        if any(slot is not None for slot in optimizer.state.get(parameter, {}).values()):
            return None
        expected = _first_slots(optimizer, group, parameter)
        if expected is None:
            expected = {name: _guessed(array, parameter) for name, array in arrays.items()}
        if arrays.keys() != expected.keys():
            raise ValueError(
                f"parameter {index} takes the slots {sorted(expected)}, not {sorted(arrays)}"
            )
        made[parameter] = {
            name: _filled(slot, arrays[name], f".state[{index}][{name!r}]")
            for name, slot in expected.items()
        }
    return lambda: optimizer.state.update(made)


def _parameters(optimizer: Any) -> list[tuple[dict[str, Any], Any]]:
    return [(group, parameter) for group in optimizer.param_groups for parameter in group["params"]]


def _first_slots(optimizer: Any, group: dict[str, Any], parameter: Any) -> dict[str, Any] | None:
    """The slots as one of torch's own optimizers would make them."""
    cls = type(optimizer)
    if not inspect.unwrap(cls.step).__module__.startswith("torch.optim"):
        return None
    if isinstance(optimizer, torch.optim.SGD):
        return {"momentum_buffer": torch.zeros_like(parameter)} if group["momentum"] else {}
    if isinstance(optimizer, torch.optim.SparseAdam):
        moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
        return {"step": 0, **moments}
    if isinstance(optimizer, torch.optim.LBFGS):
        raise ValueError("only its own steps can make its history. Load it instead")
    if not hasattr(cls, "_init_group"):
        return None
    scratch, twin = object.__new__(cls), parameter.detach()
    vars(scratch).update(vars(optimizer), state=defaultdict(dict))
    twin.grad = parameter.detach()
    lists = len(inspect.signature(scratch._init_group).parameters) - 1
    scratch._init_group(group | {"params": [twin]}, *([] for _ in range(lists)))
    return dict(scratch.state[twin])


def _guessed(array: Array, parameter: Any) -> object:
    """For another optimizer, there are only the values to go by."""
    like_parameter = array.dtype == to_numpy(parameter.new_empty(0)).dtype
    if array.shape == parameter.shape and like_parameter:
        return torch.zeros_like(parameter)
    if array.ndim == 0 and (array.dtype.kind in "biU" or array.dtype == np.float64):
        return array.item()
    return torch.tensor(array, device=parameter.device if array.ndim else None)


def _filled(slot: Any, array: Array, path: str) -> object:
    now = to_numpy(slot) if isinstance(slot, torch.Tensor) else np.array(slot)
    if (array.shape, array.dtype) != (now.shape, now.dtype):
        raise ValueError(
            f"its {path} takes {now.dtype} of the shape {now.shape}, and the value is "
            f"{array.dtype} of the shape {array.shape}"
        )
    return slot.copy_(from_numpy(array, slot)) if isinstance(slot, torch.Tensor) else array.item()
