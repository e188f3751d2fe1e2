"""GPflow. Its kernels, likelihoods and models are ordinary modules; this is what they hold."""

import inspect
import types
from typing import Any

import gpflow
import tensorflow as tf
from gpflow.likelihoods import HeteroskedasticTFPConditional

from firkin._errors import UnsavableError
from firkin._names import Name
from firkin.adapters import FunctionAdapter
from firkin.adapters.tensorflow.refusals import ITERATOR_ADVICE
from firkin.adapters.tensorflow.tensors import eagerly
from firkin.adapters.tensorflow.tracking import ModuleAdapter
from firkin.adapters.tfp import TransformedAdapter

_MIXIN = gpflow.models.ExternalDataTrainingLossMixin


def _captured(function: Any) -> dict[str, Any]:
    return dict(inspect.getclosurevars(function).nonlocals)


class ParameterAdapter(TransformedAdapter):
    name = "gpflow.parameter"
    base = gpflow.Parameter
    variable, transform = "unconstrained_variable", "transform"

    def late(self, value: Any) -> dict[str, object]:
        return {"prior": value.prior, "prior_on": value.prior_on.value}

    def set_late(self, value: Any, late: dict[str, Any]) -> None:
        value.prior, value.prior_on = late["prior"], late["prior_on"]


class HeteroskedasticAdapter(ModuleAdapter):
    """Its constructor makes a closure over the class of distribution, which is stored instead."""

    name = "gpflow.heteroskedastic"
    _CLOSURE, _CLASS = "conditional_distribution", "_distribution_class"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, HeteroskedasticTFPConditional) and super().accepts(cls)

    def attributes(self, value: Any) -> dict[str, Any]:
        found = super().attributes(value)
        function = inspect.unwrap(found[self._CLOSURE])
        if getattr(function, "__module__", None) != HeteroskedasticTFPConditional.__module__:
            return found
        captured = _captured(function)
        if captured.get("self") is value:
            del found[self._CLOSURE]
            found[self._CLASS] = captured["distribution_class"]
        return found

    def restore(self, value: Any, attributes: dict[str, Any]) -> None:
        if self._CLASS in attributes:
            with eagerly():
                HeteroskedasticTFPConditional.__init__(value, attributes.pop(self._CLASS))
        super().restore(value, attributes)


class LossClosureAdapter(FunctionAdapter):
    """What `training_loss_closure(data)` returns, or compiles."""

    name = "gpflow.loss_closure"
    saved_name = Name(_MIXIN.__module__, "ExternalDataTrainingLossMixin.training_loss_closure")

    def recognizes(self, function: types.FunctionType) -> bool:
        return function.__code__.co_name == "closure"

    def fields(self, value: Any) -> dict[str, object]:
        captured = _captured(value)
        # The closure itself is named, since it is of no use with only its iterator left out.
        if isinstance(captured["data"], tf.data.Iterator):
            raise UnsavableError(
                "this training-loss closure draws from a tf.data iterator, which is a running "
                f"pipeline. {ITERATOR_ADVICE}, for a new call of model.training_loss_closure"
            )
        return {"training_loss": captured["training_loss"], "data": captured["data"]}

    def make(self, cls: Any, /, training_loss: Any, data: Any) -> Any:
        return cls(types.SimpleNamespace(training_loss=training_loss), data, compile=False)


ADAPTERS = (ParameterAdapter(), HeteroskedasticAdapter(), LossClosureAdapter())
