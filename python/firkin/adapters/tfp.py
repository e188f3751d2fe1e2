"""TensorFlow Probability."""

from collections.abc import Container
from typing import Any

import tensorflow_probability as tfp

from firkin._names import Name
from firkin.adapters import Adapter, inherits_pickling
from firkin.adapters._runtime import assigned_by
from firkin.adapters.tensorflow.parameters import ParametersAdapter
from firkin.adapters.tensorflow.tensors import eagerly
from firkin.adapters.tensorflow.tracking import Annotated, ModuleAdapter

_PACKAGE = "tensorflow_probability.python"
_HOMES = {
    tfp.distributions.Distribution: f"{_PACKAGE}.distributions.",
    tfp.bijectors.Bijector: f"{_PACKAGE}.bijectors.",
    tfp.math.psd_kernels.PositiveSemidefiniteKernel: f"{_PACKAGE}.math.psd_kernels.",
}
# Their constructors make variables, whose training would be lost.
_WITH_OWN_VARIABLES = ("batch_normalization", "glow", "pixel_cnn")


class StockAdapter(ParametersAdapter):
    _INLINED = (
        "_forward _inverse _forward_log_det_jacobian _inverse_log_det_jacobian _is_increasing"
    )

    def given_to(self, value: Any) -> dict[str, Any]:
        if type(value) is tfp.bijectors.LambertWTail:  # It records the parameters of its base.
            names = ("shift", "scale", "tailweight", "validate_args")
            return {name: vars(value)[f"_{name}"] for name in names}
        return super().given_to(value)

    def derived(self, cls: type) -> frozenset[str]:
        return (
            super().derived(cls).union(self._INLINED.split() if cls is tfp.bijectors.Inline else ())
        )


class ZeroInflatedAdapter(StockAdapter):
    """A factory made this class, so it does not know its own module."""

    saved_name = Name(f"{_PACKAGE}.distributions.inflated", "ZeroInflatedNegativeBinomial")

    def accepts(self, cls: type) -> bool:
        return cls is tfp.distributions.ZeroInflatedNegativeBinomial

    def given_to(self, value: Any) -> dict[str, Any]:
        names = ("inflated_loc_logits", "inflated_loc_probs", "name")
        return {**value.parameters["kwargs"], **{name: value.parameters[name] for name in names}}


class SubclassAdapter(ModuleAdapter):
    """A distribution that did not record its parameters holds a closure that works them out."""

    name = "tfp.subclass"

    def accepts(self, cls: type) -> bool:
        return issubclass(cls, tuple(_HOMES)) and super().accepts(cls)

    def attributes(self, value: Any) -> dict[str, Any]:
        found = super().attributes(value)
        is_distribution = isinstance(value, tfp.distributions.Distribution)
        if is_distribution and found.get("_parameters") is not None:
            found |= {"_parameters": value.parameters, "_parameters_sanitized": True}
        # Joint distributions keep the distributions of one sample, and make them when needed.
        return found | {name: {} for name in ("_single_sample_distributions",) if name in found}


class DeferredAdapter(Annotated):
    name = "tfp.deferred"
    base = tfp.util.DeferredTensor

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, self.base)

    def derived(self, cls: type) -> Container[str]:
        return assigned_by(self.base)

    def fields(self, value: Any) -> dict[str, object]:
        return {
            "pretransformed_input": value.pretransformed_input,
            "transform_fn": value._transform_fn,
            "also_track": value.also_track,
            **self.description(value),
        }

    def description(self, value: Any) -> dict[str, object]:
        return {"dtype": value.dtype, "shape": value.shape, "name": value.name}

    def make(self, cls: Any, /, **fields: Any) -> Any:
        made = object.__new__(cls)
        with eagerly():
            tfp.util.DeferredTensor.__init__(made, **fields)
        made._name = fields["name"]
        return made


class TransformedAdapter(DeferredAdapter):
    """Keeps the unconstrained variable: through the bijector and back, its bits would change."""

    name = "tfp.transformed"
    base = tfp.util.TransformedVariable
    variable, transform = "pretransformed_input", "bijector"
    """The fields, which are named as the class's properties are."""

    def fields(self, value: Any) -> dict[str, object]:
        parts = {name: getattr(value, name) for name in (self.variable, self.transform)}
        return parts | self.description(value)

    def make(self, cls: Any, /, **fields: Any) -> Any:
        variable, bijector = fields.pop(self.variable), fields.pop(self.transform)
        made = super().make(cls, pretransformed_input=variable, transform_fn=bijector, **fields)
        made._bijector = bijector
        return made


class ReparameterizationAdapter(Adapter[Any]):
    """TensorFlow Probability compares these by identity."""

    name = "tfp.reparameterization"
    types = (tfp.distributions.ReparameterizationType,)
    _KNOWN = (tfp.distributions.NOT_REPARAMETERIZED, tfp.distributions.FULLY_REPARAMETERIZED)

    def fields(self, value: Any) -> dict[str, object] | None:
        return {"fully": bool(self._KNOWN.index(value))} if value in self._KNOWN else None

    def make(self, cls: Any, /, fully: bool) -> Any:
        return self._KNOWN[bool(fully)]


_SUBCLASS = SubclassAdapter()
ADAPTERS = (
    ZeroInflatedAdapter("tfp.zero_inflated", _HOMES, _SUBCLASS),
    StockAdapter("tfp.parameters", _HOMES, _SUBCLASS, _WITH_OWN_VARIABLES),
    _SUBCLASS,
    TransformedAdapter(),
    DeferredAdapter(),
    ReparameterizationAdapter(),
)
