"""torch's optimizers with what their own pickles drop, and the closures of torch.optim."""

import copyreg
import functools
import inspect
import types
import weakref
from typing import Any

from torch.optim import Optimizer, swa_utils

from firkin._names import Name
from firkin.adapters import FunctionAdapter, Reducer
from firkin.adapters._torch_hooks import hook_tables, with_state

_PROTOCOL = 4


class OptimizerReducer(Reducer):
    """torch keeps three attributes, and so loses hooks, LBFGS's list and what a subclass adds."""

    name = "torch_optim.optimizer"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, Optimizer) and cls not in copyreg.dispatch_table

    def reduce(self, value: Any) -> tuple[Any, ...]:
        reduced: tuple[Any, ...] = value.__reduce_ex__(_PROTOCOL)
        if len(reduced) < 3 or type(reduced[2]) is not dict:
            return reduced
        kept = vars(value)
        if type(value).__getstate__ is not Optimizer.__getstate__:
            of_schedulers = {name: kept[name] for name in ("step", "_opt_called") if name in kept}
            kept = hook_tables(kept) | of_schedulers
        return with_state(reduced, kept | reduced[2])


class TrackedStepAdapter(FunctionAdapter):
    """What a scheduler puts in place of `optimizer.step`, to learn that it was called."""

    name = "torch_optim.tracked_step"
    saved_name = Name("torch.optim.optimizer", "Optimizer.step")

    def recognizes(self, function: types.FunctionType) -> bool:
        optimizer = self._optimizer(function)
        if optimizer is None:
            return False
        # The class's method may have been wrapped for its hooks since.
        return inspect.unwrap(function) is inspect.unwrap(type(optimizer).step)

    def _optimizer(self, function: Any) -> Any:
        if not hasattr(function, "_wrapped_by_lr_sched"):
            return None
        reference = inspect.getclosurevars(function).nonlocals.get("opt_ref")
        return reference and reference()

    def fields(self, value: Any) -> dict[str, object]:
        return {"optimizer": self._optimizer(value)}

    def make(self, cls: Any, optimizer: Any) -> Any:
        opt_ref = weakref.ref(optimizer)

        @functools.wraps(type(optimizer).step)
        def step(*args: Any, **kwargs: Any) -> Any:
            owner: Any = opt_ref()
            owner._opt_called = True
            return type(owner).step(owner, *args, **kwargs)

        vars(step)["_wrapped_by_lr_sched"] = True
        return step


class AveragingAdapter(FunctionAdapter):
    """What `swa_utils.get_ema_avg_fn` and the like return."""

    def __init__(self, maker: str) -> None:
        self.name = f"torch_optim.{maker.removeprefix('get_')}"
        self.saved_name = Name(swa_utils.__name__, maker)
        self._maker = getattr(swa_utils, maker)

    def recognizes(self, function: types.FunctionType) -> bool:
        return _layers(function) == _layers(self._maker())

    def fields(self, value: Any) -> dict[str, object]:
        return dict(inspect.getclosurevars(inspect.unwrap(value)).nonlocals)

    def make(self, cls: Any, /, **fields: Any) -> Any:
        return self._maker(**fields)


def _layers(function: Any) -> tuple[object, ...]:
    inner = getattr(function, "__wrapped__", None)
    return function.__code__, getattr(inner, "__code__", None), hasattr(inner, "__wrapped__")


ADAPTERS = (
    OptimizerReducer(),
    TrackedStepAdapter(),
    *(
        AveragingAdapter(f"get_{kind}_fn")
        for kind in ("ema_avg", "ema_multi_avg", "swa_avg", "swa_multi_avg")
    ),
)
