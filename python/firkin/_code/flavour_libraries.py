"""Subclasses of a library's base class, to which that library adds methods or compiled parts."""

from typing import Any

from firkin._code import skeleton
from firkin._code.flavour import Flavour, Shape, home_of

_WRAPPED_KEYS = "_sklearn_auto_wrap_output_keys"
_PYTENSOR_META = "pytensor.graph.utils"


def derives_from(cls: type, package: str) -> bool:
    return any(str(base.__module__).startswith(f"{package}.") for base in cls.__mro__[1:])


class Estimator(Flavour):
    """scikit-learn wraps `transform` for `set_output`, and adds the `set_*_request` methods."""

    name = "sklearn"

    def matches(self, cls: type) -> bool:
        return derives_from(cls, "sklearn") and skeleton.can_run_library_hooks(cls)

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        keys = attributes.pop(_WRAPPED_KEYS, None)
        for name, value in list(attributes.items()):
            if type(value).__name__ == "RequestMethod":
                del attributes[name]
            elif home_of(value) == "sklearn.utils._set_output" and hasattr(value, "__wrapped__"):
                attributes[name] = value.__wrapped__
        opted_out = keys is not None and not keys and hasattr(cls, "transform")
        return not opted_out

    def make(self, shape: Shape, details: Any) -> type:
        return skeleton.make(*shape, run_hooks=False)

    def complete(self, cls: Any, details: Any) -> None:
        skeleton.run_library_hooks(cls, **({} if details else {"auto_wrap_output_keys": None}))


class PydanticModel(Flavour):
    """Its validators are compiled from its fields, by and for one release of pydantic."""

    name = "pydantic"

    def matches(self, cls: type) -> bool:
        return derives_from(cls, "pydantic") and "__pydantic_core_schema__" in vars(cls)

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        compiled = (
            "core_schema",
            "validator",
            "serializer",
            "parent_namespace",
            "setattr_handlers",
        )
        for name in (*(f"__pydantic_{part}__" for part in compiled), "__signature__"):
            attributes.pop(name, None)
        return None

    def finish(self, cls: Any) -> None:
        cls.model_rebuild(force=True, _parent_namespace_depth=0)


class PyTensorObject(Flavour):
    """The metaclass of Ops and Types makes equality, a hash and a text from their `__props__`."""

    name = "pytensor"

    def matches(self, cls: type) -> bool:
        return home_of(vars(cls).get("_props")) == _PYTENSOR_META

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        for name, value in list(attributes.items()):
            if home_of(value) == _PYTENSOR_META:
                del attributes[name]
        return attributes.pop("__props__")

    def make(self, shape: Shape, details: Any) -> type:
        return skeleton.make(*shape._replace(body={**shape.body, "__props__": details}), True)
