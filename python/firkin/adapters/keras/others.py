"""The operations in a graph; and metrics, losses, initializers and a model's other settings."""

from typing import Any

import keras

from firkin.adapters.keras import classes, graphs, layers, parts
from firkin.adapters.keras.constructed import Constructed, Fields

_WITH_OWN_PICKLING = (keras.Metric, keras.Loss, keras.random.SeedGenerator)
_ABSTRACT = (
    keras.Initializer,
    keras.Regularizer,
    keras.constraints.Constraint,
    keras.optimizers.schedules.LearningRateSchedule,
)
# Other callbacks open files, or hold the user's functions as their methods.
_CALLBACKS = (
    "EarlyStopping History LearningRateScheduler ReduceLROnPlateau SwapEMAWeights TerminateOnNaN"
)
_features = keras.src.layers.preprocessing.feature_space
SETTINGS = (
    keras.DTypePolicy,
    keras.InputSpec,
    keras.Quantizer,
    _features.Cross,
    _features.Feature,
    *(getattr(keras.callbacks, name) for name in _CALLBACKS.split()),
    *filter(None, [getattr(keras.optimizers, "OptimizerMap", None)]),
    *filter(None, [getattr(keras.quantizers, "QuantizationConfig", None)]),
)


class OperationAdapter(Constructed):
    name = "keras.operation"
    roots = (keras.Operation,)
    bookkeeping = Constructed.bookkeeping | layers.LINKS

    def config(self, value: Any, base: Any) -> Fields:
        config = {} if base is keras.Operation else super().config(value, base)
        if base is keras.Function:
            config["inputs"], config["outputs"] = graphs.ends_of(value)
        return config | {"name": value.name}

    def new(self, cls: Any, base: Any, config: Fields) -> Any:
        return layers.new_operation(cls, config)

    def construct(self, made: Any, base: Any, config: Fields, swaps: parts.Swaps, **_: Any) -> None:
        # Few operations took a name before Keras 3.11.
        base.__init__(made, **{name: given for name, given in config.items() if name != "name"})
        made.name = config["name"]
        if base is keras.Function:
            graphs.note_keys(made)
            for _label, part in parts.labelled(made):
                swaps.add(part, part)

    def extras(self, value: Any) -> Fields:
        return layers.noted_arguments(value)

    def finish(self, value: Any, extras: Fields) -> None:
        layers.note_arguments(value, extras)


class ObjectAdapter(Constructed):
    name = "keras.object"
    roots = (*_WITH_OWN_PICKLING, *_ABSTRACT, *SETTINGS)

    def accepts(self, cls: type) -> bool:
        """The user's own initializer, say, holds nothing of Keras's, and is saved as usual."""
        return super().accepts(cls) and (
            classes.is_stock(cls) or classes.stock_bases(cls)[0] not in _ABSTRACT
        )

    def bases(self, cls: type) -> list[Any]:
        return [*super().bases(cls), object]

    def config(self, value: Any, base: Any) -> Fields:
        config = super().config(value, base)
        if base in (keras.Metric, keras.Loss):
            config = {name: getattr(value, name) for name in classes.own_parameters(base)}
        if "dtype" in config and (policy := vars(value).get("_dtype_policy")):
            config["dtype"] = policy.name
        return config
