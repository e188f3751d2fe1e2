"""torch's traced and scripted programs, and the operators that they call. All need trust."""

import functools
from typing import Any, NoReturn

import torch

from firkin._errors import UnsavableError
from firkin._names import Name
from firkin._notes import Note, Noted
from firkin.adapters import Adapter, Reducer
from firkin.adapters._runtime import Refusal
from firkin.adapters._torch_hooks import hook_tables, with_state

_PROTOCOL = 4
_GENERATED = Note(
    "code",
    "it holds its generated code as text, which a load runs and `firkin code` omits",
    "Trust torch.fx.graph_module.reduce_graph_module only for a file that you would run.",
)


class GraphModuleReducer(Reducer):
    """torch traces the generated code again, and gives the new module no hooks."""

    name = "torch_graphs.graph_module"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, torch.fx.GraphModule)

    def reduce(self, value: Any) -> tuple[Any, ...]:
        reduced: tuple[Any, ...] = value.__reduce_ex__(_PROTOCOL)
        if len(reduced) > 2 or reduced[0] is not torch.fx.graph_module.reduce_graph_module:
            return reduced
        make, (body, imports) = reduced
        hooks = hook_tables(body)
        # A hook may refer to the module, so it cannot be among what the module is made from.
        body = body | {name: type(table)() for name, table in hooks.items()}
        try:
            make(dict(body), imports)
        except Exception as error:
            raise UnsavableError(
                f"torch cannot trace its generated code again ({type(error).__name__}), as a load "
                "would have to. Save the module that it was made from, or use torch.export.save "
                "for an exported program"
            ) from error
        names = ("training", "_is_full_backward_hook", "_non_persistent_buffers_set")
        state = hooks | {name: body[name] for name in names}
        return Noted(with_state((make, (body, imports), None), state), (_GENERATED,))


class ScriptRefusal(Reducer):
    name = "torch_graphs.script"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, torch.jit.ScriptModule | torch.jit.ScriptFunction)

    def reduce(self, value: Any) -> NoReturn:
        raise UnsavableError(
            "it is TorchScript, a program that only torch.jit.save can write. Save the module or "
            "function that it was made from, and script or trace that after the load"
        )


class OperatorAdapter(Adapter[Any]):
    """Such as `torch.ops.aten.add.Tensor`, which no import leads to."""

    name = "torch_graphs.operator"
    saved_name = Name("torch", "ops")

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, torch._ops.OpOverload | torch._ops.OpOverloadPacket)

    def fields(self, value: Any) -> dict[str, object]:
        return {"path": str(value)}

    def make(self, cls: Any, path: str) -> Any:
        steps = path.split(".")
        operator = functools.reduce(getattr, steps, torch.ops) if len(steps) in (2, 3) else None
        if not self.accepts(type(operator)):
            raise TypeError(f"torch.ops.{path} is not an operator")
        return operator


ADAPTERS = (
    GraphModuleReducer(),
    ScriptRefusal(),
    OperatorAdapter(),
    Refusal(
        "torch_graphs.custom_operator",
        "it is a custom operator, which is registered with the running process. Define it in a "
        "module that can be imported where the model is loaded, and call it from there",
        torch.library.CustomOpDef,
    ),
)
