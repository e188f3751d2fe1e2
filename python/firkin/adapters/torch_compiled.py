"""What `torch.compile` returns. None of it is in the catalog, since it runs generated code."""

import inspect
import types
from typing import Any

import torch

from firkin._errors import UnsavableError
from firkin._names import Name
from firkin._notes import Note, Noted
from firkin._recipe import How, Recipe
from firkin.adapters import Adapter, FunctionAdapter
from firkin.adapters._torch_hooks import hook_tables, last_handle

_COMPILE = Name("torch", "compile")
_AGAIN = Note("recreated", "it is compiled again when it is first called")


def _settings(context: Any) -> dict[str, object] | None:
    """The keywords that `torch.compile` was given, or None for `torch.compiler.disable`."""
    from torch._dynamo import eval_frame
    from torch._dynamo.backends import registry

    if isinstance(context, eval_frame.DisableContext):
        return None
    backend = eval_frame.innermost_backend(context.callback)
    settings = {"fullgraph": context.fullgraph, "dynamic": context._dynamic}
    if type(backend) is torch._TorchCompileInductorWrapper:
        return settings | {"backend": "inductor", "options": dict(backend.config)}
    if type(backend) is torch._TorchCompileWrapper:
        name, function = backend.compiler_name, backend.compiler_fn
        registered = (
            name in registry.list_backends(()) and registry.lookup_backend(name) is function
        )
        return settings | {"backend": name if registered else function, **backend.kwargs}
    raise UnsavableError(
        "it was compiled in some other way than by torch.compile. Save what was compiled, and "
        "compile it again after the load"
    )


def _compile(target: Any, settings: dict[str, Any] | None) -> Any:
    return torch.compiler.disable(target) if settings is None else torch.compile(target, **settings)


def _context_of(wrapper: Any) -> Any:
    return wrapper.__closure__[wrapper.__code__.co_freevars.index("self")].cell_contents


class ModuleAdapter(Adapter[Any]):
    name = "torch_compiled.module"
    saved_name = _COMPILE

    def accepts(self, cls: type) -> bool:
        return (cls.__module__, cls.__name__) == ("torch._dynamo.eval_frame", "OptimizedModule")

    def fields(self, value: Any) -> dict[str, object]:
        return {"module": value._orig_mod, "settings": _settings(value.dynamo_ctx)}

    def make(self, cls: Any, module: Any, settings: dict[str, Any] | None) -> Any:
        # On a cycle the module gets its attributes later, and torch reads this one now.
        vars(module).setdefault("training", True)
        return _compile(module, settings)

    def state(self, value: Any) -> object:
        """The wrapper has hooks of its own."""
        return hook_tables(vars(value)), last_handle(vars(value))

    def fill(self, value: Any, state: Any) -> None:
        vars(value).update(state[0])

    def note(self, value: Any) -> Note:
        return _AGAIN


class CompiledFunctionAdapter(FunctionAdapter):
    name = "torch_compiled.function"
    saved_name = _COMPILE

    def recognizes(self, function: types.FunctionType) -> bool:
        return getattr(function, "_torchdynamo_wrapper_id", None) == id(function) and (
            "self" in function.__code__.co_freevars
        )

    def fields(self, value: Any) -> dict[str, object]:
        function = value._torchdynamo_orig_callable
        # What dynamo would otherwise pass over, it first wraps in a function of its own.
        if getattr(function, "__globals__", {}).get("__name__") == "torch._dynamo.external_utils":
            function = inspect.getclosurevars(function).nonlocals["fn"]
        return {"function": function, "settings": _settings(_context_of(value))}

    def make(self, cls: Any, function: Any, settings: dict[str, Any] | None) -> Any:
        return _compile(function, settings)

    def note(self, value: Any) -> Note:
        return _AGAIN


class CompiledCall:
    """Is saved in place of what `module.compile()` leaves on a module."""

    def __init__(self, module: Any, wrapper: Any) -> None:
        self._fields = {"module": module, "settings": _settings(_context_of(wrapper))}

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Noted(Recipe(How.ADAPTED, _COMPILE, CallAdapter.name, None, self._fields), (_AGAIN,))


class CallAdapter(Adapter[Any]):
    name = "torch_compiled.call"
    saved_name = _COMPILE

    def fields(self, value: Any) -> None:
        return None

    def make(self, cls: Any, module: Any, settings: dict[str, Any] | None) -> Any:
        return _compile(module._call_impl, settings)


ADAPTERS = (ModuleAdapter(), CompiledFunctionAdapter(), CallAdapter())
