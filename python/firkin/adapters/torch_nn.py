"""torch's modules are a class and its attributes, as in torch's own pickles, but for these."""

import copyreg
import types
from typing import Any

import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize

from firkin._errors import UnsavableError
from firkin._names import Name
from firkin.adapters import Adapter, FunctionAdapter, Reducer, inherits_pickling
from firkin.adapters._runtime import attributes_of, set_attributes
from firkin.adapters._torch_hooks import NEW, last_handle, with_state

_PROTOCOL = 4


def _attributes(module: Any, given: dict[str, Any]) -> dict[str, Any]:
    state = dict(given)
    if (compiled := vars(module).get("_compiled_call_impl")) is not None:
        from firkin.adapters.torch_compiled import CompiledCall

        state["_compiled_call_impl"] = CompiledCall(module, compiled)
    return state


class ModuleReducer(Reducer):
    name = "torch_nn.module"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, nn.Module) and cls not in copyreg.dispatch_table

    def reduce(self, value: Any) -> tuple[Any, ...]:
        reduced: tuple[Any, ...]
        if inherits_pickling(type(value), nn.RNNBase):
            # Its __getstate__ does the same, after changing the module.
            reduced = (NEW, (type(value),), attributes_of(value, ["_flat_weight_refs"]))
        else:
            reduced = value.__reduce_ex__(_PROTOCOL)
        if len(reduced) < 3 or type(reduced[2]) is not dict:
            return reduced
        return with_state(reduced, _attributes(value, reduced[2]))


class ParametrizedAdapter(Adapter[Any]):
    """torch gives such a module a class of its own, with a property for each tensor."""

    name = "torch_nn.parametrized"
    saved_name = Name("torch.nn.utils.parametrize", "register_parametrization")

    def accepts(self, cls: type) -> bool:
        refusal = vars(cls).get("__getstate__")
        return bool(getattr(refusal, "__module__", None) == parametrize.__name__)

    def fields(self, value: Any) -> dict[str, object]:
        (base,) = type(value).__bases__
        if hasattr(base, "__del__"):
            raise UnsavableError(
                "it is parametrized, and its class has a __del__, which a save would run. Save its "
                "state_dict(), or call torch.nn.utils.parametrize.remove_parametrizations first"
            )
        plain: Any = object.__new__(base)
        set_attributes(plain, attributes_of(value))
        names = (name for name, each in vars(type(value)).items() if isinstance(each, property))
        return {"module": plain, "names": tuple(names)}

    def make(self, cls: Any, module: Any, names: tuple[str, ...]) -> Any:
        if not isinstance(module, nn.Module) or self.accepts(type(module)):
            raise TypeError("it is not a module without parametrizations")
        parametrize._inject_new_class(module)
        for name in names:
            parametrize._inject_property(module, name)
        return module


class WeightNormHookAdapter(FunctionAdapter):
    """The hook by which `weight_norm` reads the state dicts of its older form."""

    name = "torch_nn.weight_norm_hook"
    saved_name = Name("torch.nn.utils.parametrizations", "weight_norm")

    def recognizes(self, function: types.FunctionType) -> bool:
        code = function.__code__
        return (code.co_name, code.co_freevars) == ("_weight_norm_compat_hook", ("name",))

    def fields(self, value: Any) -> dict[str, object]:
        return {"name": value.__closure__[0].cell_contents}

    def make(self, cls: Any, name: str) -> Any:
        scratch = nn.Module()
        scratch.register_buffer(name, torch.ones(1, 1))
        parametrizations.weight_norm(scratch, name)
        (wrapped,) = scratch._load_state_dict_pre_hooks.values()
        return wrapped.hook


class AttributesAdapter(Adapter[Any]):
    """Makes a module from its attributes, whatever its class would pickle."""

    def fields(self, value: Any) -> dict[str, object]:
        return {"last_handle": last_handle(vars(value))}

    def make(self, cls: Any, /, last_handle: object) -> Any:
        return object.__new__(cls)

    def state(self, value: Any) -> object:
        return _attributes(value, nn.Module.__getstate__(value))

    def fill(self, value: Any, state: Any) -> None:
        nn.Module.__setstate__(value, state)


class QuantizedConvolutionAdapter(AttributesAdapter):
    """Its own pickle leaves out all that makes it a module, so that the copy cannot be called."""

    name = "torch_nn.quantized_convolution"

    def accepts(self, cls: type) -> bool:
        hook = getattr(cls, "__setstate__", None)
        return getattr(hook, "__module__", None) == "torch.ao.nn.quantized.modules.conv"


ADAPTERS = (
    ParametrizedAdapter(),
    QuantizedConvolutionAdapter(),
    ModuleReducer(),
    WeightNormHookAdapter(),
)
