"""Drafts the lists of classes for TensorFlow, TensorFlow Probability, GPflow and Keras 2.

    .venv-tensorflow/bin/python catalog/draft_tensorflow.py

It writes catalog/<library>.classes.json, whose entries take their rules from the bases in
catalog/<library>.json. Review the diff: a new class or parameter may call what it holds, open a
path, make variables in its constructor, or allocate by a number. Those go in the tables below.
"""

import enum
import inspect
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gpflow
import tensorflow as tf
import tensorflow_probability as tfp
import tf_keras

from draft import hook_digests
from layout import to_text

Catalog = dict[str, Any]

_LAYERS = "it makes variables or layers of Keras 2"
_BASE = "it is only a base class"
_NEEDS_CODE = "it is made from the user's function, or with a path"
EXCLUDED = {
    **dict.fromkeys(["BatchNormalization", "Glow", "PixelCNN"], _LAYERS),
    **dict.fromkeys(["ActivationNormalization", "ExitBijector", "Expand"], _LAYERS),
    **dict.fromkeys(["GlowBlock", "OneByOneConv"], _LAYERS),
    **dict.fromkeys(["AutoCompositeTensorBijector", "AutoCompositeTensorDistribution"], _BASE),
    **dict.fromkeys(["AutoCompositeTensorPsdKernel", "Composition", "JointDistribution"], _BASE),
    **dict.fromkeys(["_BaseDeterministic", "_ScaleMatvecLinearOperatorBase"], _BASE),
    **dict.fromkeys(["BaseLinearOperatorIdentity", "_BaseLinearOperatorCirculant"], _BASE),
    **dict.fromkeys(["Optimizer", "OptimizerV2", "LearningRateSchedule"], _BASE),
    **dict.fromkeys(["InternalDataTrainingLossMixin", "ExternalDataTrainingLossMixin"], _BASE),
    **dict.fromkeys(["SamplingHelper", "Dispatcher"], _NEEDS_CODE),
}
_GPFLOW_PACKAGES_LEFT_OUT = ("gpflow.config", "gpflow.monitor", "gpflow.experimental")
_GPFLOW_METHODS = (
    "elbo fused_predict_f log_marginal_likelihood log_posterior_density predict_f "
    "predict_f_samples predict_log_density predict_y training_loss"
)

# The patterns of constructors' parameters, by name. Any other is a tensor, data or a stock object.
_PARAMETERS = {
    **dict.fromkeys(["dtype", "dtype_override", "input_output_dtype"], "$any_dtype | data"),
    **dict.fromkeys(["validate_args", "allow_nan_stats"], "data"),
    "name": "none | str",
    "parameters": "none",
    "num_or_size_splits": "int(1, 65536) | list[int] | tuple[int] | array | $tensor",
    "is_increasing": "$called",
}
_PURE = {
    tf: "identity",
    tf.linalg: "cholesky",
    tf.math: (
        "abs acos acosh asin asinh atan atanh cos cosh erf erfc exp expm1 log log1p log_sigmoid "
        "negative reciprocal rsqrt sigmoid sign sin sinh softplus sqrt square tan tanh"
    ),
    tf.nn: "elu gelu leaky_relu log_softmax relu relu6 selu silu softmax softsign",
}


def drafts() -> dict[str, Catalog]:
    families = {
        "distribution": (tfp.distributions.Distribution, "distributions"),
        "bijector": (tfp.bijectors.Bijector, "bijectors"),
        "kernel": (tfp.math.psd_kernels.PositiveSemidefiniteKernel, "math.psd_kernels"),
    }
    probability: Catalog = {"bases": {}, "types": {}}
    for family, (base, package) in families.items():
        classes = stock_subclasses(base, f"tensorflow_probability.python.{package}.")
        _add_family(probability, f"tfp_{family}", classes)
    for cls in (tfp.util.DeferredTensor, tfp.util.TransformedVariable):
        probability["types"][key_of(cls)] = _described(cls)
    return {
        "tensorflow": _tensorflow(),
        "tensorflow_probability": probability,
        "gpflow": _gpflow(),
        "tf_keras": _tf_keras(),
    }


def stock_subclasses(base: type, package: str) -> list[type]:
    found, pending = set(), [base]
    while pending:
        subclasses: list[type] = type.__subclasses__(pending.pop())
        found.update(subclasses)
        pending += subclasses
    return _listed(cls for cls in found if cls.__module__.startswith(package))


def gpflow_classes() -> list[type]:
    return _listed(
        cls
        for name, module in list(sys.modules.items())
        if name.startswith("gpflow.") and not name.startswith(_GPFLOW_PACKAGES_LEFT_OUT)
        for cls in vars(module).values()
        if isinstance(cls, type) and cls.__module__ == name and not inspect.isabstract(cls)
    )


def tf_keras_classes() -> list[type]:
    optimizers = tf_keras.optimizers
    modules = (optimizers, optimizers.legacy, optimizers.schedules)
    return _listed(it for module in modules for it in vars(module).values())


def key_of(named: Any) -> str:
    return f"{named.__module__}:{named.__qualname__}"


def _listed(classes: Iterable[Any]) -> list[type]:
    kept = (cls for cls in classes if isinstance(cls, type) and cls.__name__ not in EXCLUDED)
    return sorted(set(kept), key=key_of)


def _members(classes: Iterable[type], known: Iterable[str] = ()) -> str:
    names = {name for cls in classes for base in cls.__mro__ for name in vars(base)}
    return " ".join(sorted(name for name in names.difference(known) if not name.startswith("__")))


def _described(cls: type, known: Iterable[str] = ()) -> Catalog:
    entry = {"members": _members([cls], known), "hooks": hook_digests(cls)}
    return {key: value for key, value in entry.items() if value}


def _add_family(catalog: Catalog, family: str, classes: list[type]) -> None:
    base = {"like": "from_parameters", "groups": family, "members": _members(classes)}
    catalog["bases"][family] = base
    for cls in classes:
        record = ", ".join(f"{name}?: {pattern}" for name, pattern in _parameters(cls))
        catalog["types"][key_of(cls)] = {"like": family, "fields": {"parameters": f"{{{record}}}"}}


def _parameters(cls: Any) -> Iterator[tuple[str, str]]:
    for name in list(inspect.signature(cls.__init__).parameters)[1:]:
        usual = "$called" if name.endswith("_fn") else "$held"
        yield name, _PARAMETERS.get(f"{cls.__name__}.{name}", _PARAMETERS.get(name, usual))


def _tensorflow() -> Catalog:
    catalog: Catalog = {"bases": {}, "types": {}}
    operators = stock_subclasses(tf.linalg.LinearOperator, "tensorflow.python.ops.linalg.")
    _add_family(catalog, "tf_operator", operators)
    variable = sys.modules["tensorflow.python.ops.resource_variable_ops"].ResourceVariable
    tensor = sys.modules["tensorflow.python.framework.ops"].EagerTensor
    catalog["types"] |= {
        "tensorflow:Tensor": {"members": _members([tensor])},
        "tensorflow:Variable": {"members": _members([variable])},
        key_of(tf.random.Generator): _described(tf.random.Generator),
        key_of(tf.train.Checkpoint): _described(tf.train.Checkpoint),
        key_of(tf.Module): {"like": "module", **_described(tf.Module)},
    }
    pure: dict[str, list[str]] = {}
    for module, names in _PURE.items():
        for function in (getattr(module, name) for name in names.split()):
            pure.setdefault(function.__module__, []).append(function.__qualname__)
    roles = {"pure": {module: " ".join(sorted(pure[module])) for module in sorted(pure)}}
    return catalog | {"roles": roles}


def _gpflow() -> Catalog:
    common = _members([gpflow.Module])
    bases = {"gpflow_module": {"like": "module", "members": common}}
    types: Catalog = {}
    for cls in gpflow_classes():
        if issubclass(cls, enum.Enum):
            continue
        if cls is gpflow.Parameter:
            entry = _described(cls)
        elif issubclass(cls, gpflow.Module):
            entry = {"like": "gpflow_module", **_described(cls, common.split())}
        else:
            is_optimizer = issubclass(cls, tf_keras.optimizers.Optimizer)
            entry = {"like": "optimizer" if is_optimizer else "plain", **_described(cls)}
        types[key_of(cls)] = entry
        if issubclass(cls, gpflow.models.GPModel | gpflow.posteriors.AbstractPosterior):
            method = {"like": "method", "args": f"(@gpflow.{cls.__name__})"}
            names = (name for name in _GPFLOW_METHODS.split() if hasattr(cls, name))
            types |= {f"{key_of(cls)}.{name}": method for name in names}
    return {"bases": bases, "types": types}


def _tf_keras() -> Catalog:
    roots = {"new": tf_keras.optimizers.Optimizer, "legacy": tf_keras.optimizers.legacy.Optimizer}
    bases = {name: {"like": "optimizer", **_described(root)} for name, root in roots.items()}
    types = {}
    for cls in tf_keras_classes():
        like = next((name for name, root in roots.items() if issubclass(cls, root)), "plain")
        known = bases[like]["members"].split() if like in bases else ()
        types[key_of(cls)] = {"like": like, **_described(cls, known)}
    return {"bases": bases, "types": types}


def path_of(library: str) -> Path:
    return Path(__file__).with_name(f"{library}.classes.json")


if __name__ == "__main__":
    for library, catalog in drafts().items():
        path_of(library).write_text(to_text(catalog))
