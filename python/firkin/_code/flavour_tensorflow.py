"""Subclasses of TensorFlow Probability's classes, whose metaclasses add and wrap methods."""

import importlib
import inspect
import types
from typing import Any

from firkin._code import skeleton
from firkin._code.flavour import Flavour, home_of

_PACKAGE = "tensorflow_probability.python"
_COMPOSITE = f"{_PACKAGE}.internal.auto_composite_tensor"
_DISTRIBUTION = f"{_PACKAGE}.distributions.distribution"
_DEFERRED = f"{_PACKAGE}.util.deferred_tensor"


class Probabilistic(Flavour):
    name = "tfp"

    def matches(self, cls: type) -> bool:
        return any(str(base.__module__).startswith(_PACKAGE) for base in cls.__mro__[1:])

    def reduce(self, cls: Any, attributes: dict[str, Any]) -> object:
        if (composite := _composite_options(cls)) is not None:
            del attributes["_type_spec"], attributes["_convert_variables_to_tensors"]
        records_parameters = _is_recording(attributes.get("__init__"))
        if records_parameters:
            attributes["__init__"] = attributes["__init__"].__wrapped__
        for name, value in list(attributes.items()):
            if _is_generated(cls, name, value):
                del attributes[name]
        return records_parameters, composite

    def complete(self, cls: Any, details: Any) -> None:
        records_parameters, composite = details
        if records_parameters:
            # Only the metaclass can wrap it, and it does so only for a new class.
            base = importlib.import_module(_DISTRIBUTION).Distribution
            wrapping = type(base)(cls.__name__, (base,), {"__init__": vars(cls)["__init__"]})
            skeleton.set_attribute(cls, "__init__", vars(wrapping)["__init__"])
        if composite is not None and _composite_options(cls) != tuple(composite):
            importlib.import_module(_COMPOSITE).auto_composite_tensor(cls, *composite)


def _composite_options(cls: Any) -> object:
    spec = getattr(vars(cls).get("_type_spec"), "fget", None)
    if spec is None or home_of(spec) != _COMPOSITE:
        return None
    given = inspect.getclosurevars(spec).nonlocals
    return tuple(given["omit_kwargs"]), tuple(given["non_identifying_kwargs"])


def _is_recording(init: Any) -> bool:
    """Whether it is the wrapper that notes a distribution's arguments as its `parameters`."""
    if not isinstance(init, types.FunctionType) or "__wrapped__" not in vars(init):
        return False
    held = (cell.cell_contents for cell in init.__closure__ or ())
    return any(home_of(each) == _DISTRIBUTION for each in (*held, init.__globals__.get("_call_")))


def _is_generated(cls: type, name: str, value: Any) -> bool:
    """Copies of the public methods with longer docstrings, and a tensor's operators."""
    if home_of(value) == _DISTRIBUTION:
        return bool(name == value.__name__)
    deferred = next((base for base in cls.__mro__ if base.__module__ == _DEFERRED), None)
    if deferred is None:
        return False
    is_copied = name in ("__bool__", "__nonzero__", "__array_priority__")
    is_operator = home_of(value) == _DEFERRED and value.__name__ == "new_fn_like_old_fn"
    return is_operator or (is_copied and value is getattr(deferred, name))
