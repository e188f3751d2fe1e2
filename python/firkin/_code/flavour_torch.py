"""The user's subclasses of torch's classes, to which torch adds parts of its own."""

from typing import Any

from firkin._code.flavour import Flavour, home_of

_OPTIMIZERS = "torch.optim.optimizer"


def _base(cls: type, module: str, name: str) -> Any:
    return next((it for it in cls.__mro__ if (it.__module__, it.__name__) == (module, name)), None)


def _unhooked(step: Any) -> Any:
    while home_of(step) == _OPTIMIZERS and getattr(step, "hooked", False):
        step = step.__wrapped__
    return step


class Optimizer(Flavour):
    """Making or loading the first instance wraps the class's `step`, to have it call hooks."""

    name = "torch_optimizer"

    def matches(self, cls: type) -> bool:
        return _base(cls, _OPTIMIZERS, "Optimizer") is not None

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        if "step" in attributes:
            attributes["step"] = _unhooked(attributes["step"])
            inherited = (vars(base).get("step") for base in cls.__mro__[1:])
            if any(attributes["step"] is _unhooked(step) for step in inherited if step):
                del attributes["step"]
        return None


class AutogradFunction(Flavour):
    """Its metaclass makes a second class, for the nodes of the backward pass, and numbers it."""

    name = "torch_function"

    def matches(self, cls: type) -> bool:
        return _base(type(cls), "torch.autograd.function", "FunctionMeta") is not None

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        attributes.pop("_backward_cls", None)
        return None

    def complete(self, cls: Any, details: Any) -> None:
        if "_backward_cls" not in vars(cls):
            metaclass = _base(type(cls), "torch.autograd.function", "FunctionMeta")
            metaclass.__init__(cls, cls.__name__, cls.__bases__, {})
