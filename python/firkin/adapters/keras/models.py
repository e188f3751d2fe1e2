"""Sequential, functional and subclassed models."""

from collections.abc import Iterator
from typing import Any

import keras
from keras.src.models.functional import Functional
from keras.src.models.model import inject_functional_model_class

from firkin._notes import Note
from firkin.adapters.keras import compiling, graphs, parts, variables
from firkin.adapters.keras.constructed import Fields
from firkin.adapters.keras.layers import LayerAdapter

_COMPILED = ("train_function", "test_function", "predict_function")
_OF_A_RUN = (
    *("_jax_state", "_jax_state_synced", "_eval_epoch_iterator", "_distribute_strategy"),
    *("ddp_model", "stop_training", "stop_evaluating", "stop_predicting", "_initial_step"),
    "_quantization_report",
    *("_trainable_variable_shardings", "_non_trainable_variable_shardings"),
    *("_optimizer_variable_shardings", "_metrics_variable_shardings"),
)


class ModelAdapter(LayerAdapter):
    name = "keras.model"
    roots = (keras.Model,)
    bookkeeping = LayerAdapter.bookkeeping.union(_COMPILED, _OF_A_RUN, compiling.ATTRIBUTES)

    def bases(self, cls: type) -> list[Any]:
        kinds = (keras.Sequential, Functional, keras.Model)
        return [next(base for base in kinds if issubclass(cls, base))]

    def prepared(self, cls: Any, base: str | None) -> Any:
        """Keras changes the bases of a subclass when an instance is first given a graph."""
        if base == "Functional" and not issubclass(cls, Functional | keras.Sequential):
            return inject_functional_model_class(cls)
        return cls

    def for_value(self, value: Any) -> Any:
        variables.take_back(value)
        return super().for_value(value)

    def config(self, value: Any, base: Any) -> Fields:
        return self.common(value)

    def ways(self, value: Any, base: Any) -> Iterator[Fields]:
        *_, way = super().ways(value, base)
        function = value if base is Functional else getattr(value, "_functional", None)
        if base is not keras.Model:  # A graph has no need of this, but it gives them short paths.
            way["layers"] = tuple(base.layers.fget(value))
        if base is keras.Sequential and len(value._layers) > len(way["layers"]):
            way["input_layer"] = value._layers[0]
        if base is not keras.Model and function is not None:
            way["inputs"], way["outputs"] = graphs.ends_of(function)
        yield way

    def construct(
        self, made: Any, base: Any, config: Fields, swaps: parts.Swaps, **way: Any
    ) -> None:
        name, function = config["name"], None
        if base is Functional:
            Functional.__init__(made, way["inputs"], way["outputs"], name=name)
            function = made
        else:
            base.__init__(made, name=name)
        if base is keras.Sequential:
            layers = (way.get("input_layer"), *way["layers"])
            # `add` would call the layers again, and may put another input before them.
            made._layers.extend(layer for layer in layers if layer is not None)
            if "inputs" in way:
                function = made._functional = Functional(way["inputs"], way["outputs"])
        if function is not None:
            graphs.note_keys(function)
        for _, part in parts.labelled(made):
            swaps.add(part, part)
        self.set_common(made, config)

    def extras(self, value: Any) -> Fields:
        return super().extras(value) | compiling.describe(value)

    def set_aside(self, value: Any, attributes: Fields) -> Fields:
        compiled = getattr(value, "_compile_loss", None)
        if compiled is not None and value.loss == compiled._user_loss:
            attributes.pop("loss", None)  # `compile` sets it.
        return {}

    def finish(self, value: Any, extras: Fields) -> None:
        compiling.restore(value, extras)
        super().finish(value, extras)

    def note(self, value: Any) -> Note | None:
        if not any(vars(value).get(name) is not None for name in _COMPILED):
            return super().note(value)
        at_compile = vars(value).get("_compiled_trainable_state", {})
        if value.train_function and any(it.trainable != was for it, was in at_compile.items()):
            return Note(
                "dropped",
                "its training step was compiled before a layer was frozen or thawed, and will "
                "follow the layers' present `trainable`",
                "Call compile() again, or choose the variables in train_step",
            )
        return Note("recreated", "its steps are compiled again when they are first used")
