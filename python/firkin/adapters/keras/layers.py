"""Layers."""

from collections.abc import Iterator
from typing import Any

import keras
from keras.src.saving.serialization_lib import SerializableDict

from firkin._notes import Note
from firkin.adapters._runtime import Refusal
from firkin.adapters.keras import backends, classes, parts
from firkin.adapters.keras.constructed import Constructed, Fields, without_memory
from firkin.adapters.keras.tensors import BACKEND

LINKS = frozenset(["_inbound_nodes", "_outbound_nodes", "_auto_config", "_auto_config_error_args"])
_OF_THE_LAST_CALL = ("_losses", "_loss_ids", "_losses_override", "_already_warned")
_OF_THE_BUILD = ("built", "_called", "_path", "_parent_path", "_build_shapes_dict")
_OF_THIS_PROCESS = ("_call_signature", "_backend_generators")
_REMADE_IN = {
    "_input_tensor": keras.layers.InputLayer,
    "_functional": keras.Sequential,
    "_has_input_vocabulary": keras.layers.TextVectorization,
}
_COMMON = ("name", "trainable", "dtype", "activity_regularizer")
_WAITING = "_firkin_waiting"
# These give variables their values at once, which Keras allows only if they have memory.
_NEED_MEMORY = ("TorchModuleWrapper", "JaxLayer", "FlaxLayer")

SAVED_MODEL = Refusal(
    "keras.saved_model",
    "a TFSMLayer runs the graphs of a SavedModel on disk. Keep that folder, and save the other "
    "layers or firkin.values(model)",
    keras.layers.TFSMLayer,
)


def new_operation(cls: Any, config: Fields) -> Any:
    """Keras notes the arguments here, for want of a `get_config`."""
    root = keras.Layer if issubclass(cls, keras.Layer) else keras.Operation
    return root.__new__(cls, **(config if classes.is_stock(cls) else {}))


def noted_arguments(value: Any) -> Fields:
    """The arguments of the user's class, with which `get_config` and `model.save` still work."""
    noted, cls = getattr(value, "_auto_config", None), type(value)
    if classes.is_stock(cls) or not isinstance(noted, SerializableDict):
        return {}
    return {"arguments": backends.untracked(dict(noted.config))}


def note_arguments(value: Any, extras: Fields) -> None:
    if not classes.is_stock(type(value)):
        noted = SerializableDict(**extras["arguments"]) if "arguments" in extras else None
        vars(value)["_auto_config"] = noted


class LayerAdapter(Constructed):
    name = "keras.layer"
    roots = (keras.Layer,)
    bookkeeping = Constructed.bookkeeping.union(
        LINKS, _OF_THE_LAST_CALL, _OF_THE_BUILD, _OF_THIS_PROCESS, ["build", _WAITING]
    )

    def is_bookkeeping(self, value: Any, name: str, item: object) -> bool:
        if isinstance(value, _REMADE_IN.get(name, ())) or type(item).__name__ == "DynamicBackend":
            return True
        return super().is_bookkeeping(value, name, item)

    def config(self, value: Any, base: Any) -> Fields:
        if base is keras.layers.InputLayer:
            return super().config(value, base)
        if base.__name__ in _NEED_MEMORY:  # Their own would serialize the whole module.
            config = {name: getattr(value, name, None) for name in classes.own_parameters(base)}
        else:
            config = {} if base is keras.Layer else super().config(value, base)
        if base is keras.layers.Bidirectional:
            config |= {"layer": value.forward_layer, "backward_layer": value.backward_layer}
        if base is keras.layers.TextVectorization:
            config = without_vocabulary(config)
        return config | self.common(value)

    def common(self, value: Any) -> Fields:
        """What any layer has, whether or not its constructor takes it."""
        policy = vars(value).get("_dtype_policy") or value.dtype_policy
        is_plain = type(policy).__name__ in ("DTypePolicy", "FloatDTypePolicy")
        found = {"name": value.name, "trainable": bool(value.trainable)}
        found["dtype"] = policy.name if is_plain else policy
        if value.activity_regularizer is not None:
            found["activity_regularizer"] = value.activity_regularizer
        return found

    def ways(self, value: Any, base: Any) -> Iterator[Fields]:
        way: Fields = {"built": bool(value.built), "called": bool(value._called)}
        way |= {"path": vars(value).get("_path"), "scope": vars(value).get("_parent_path")}
        way |= {"shapes": backends.untracked(dict(value._build_shapes_dict or {}))}
        way = {name: given for name, given in way.items() if given or given == ""}
        has_build = not getattr(base.build, "_is_default", False) and base.__name__ != "Pipeline"
        if "shapes" in way and has_build:
            yield way | {"builds": True}
        yield way

    def new(self, cls: Any, base: Any, config: Fields) -> Any:
        return new_operation(cls, config)

    def construct(self, made: Any, base: Any, config: Fields, swaps: parts.Swaps, **_: Any) -> None:
        if base is keras.layers.InputLayer:
            base.__init__(made, **config)
            return
        given, taken = config, classes.parameters(base)
        config = {name: it for name, it in given.items() if name in taken or name not in _COMMON}
        config.pop("activity_regularizer", None)  # ActivityRegularization passes its own.
        if issubclass(base, keras.layers.TextVectorization):
            config = without_vocabulary(config)
        if base.__name__ in _NEED_MEMORY:
            base.__init__(made, **config)
        else:
            with without_memory():
                self.initialize(made, base, config)
        self.set_common(made, given)

    def set_common(self, made: Any, config: Fields) -> None:
        """Not through the properties, which would reach the inner layers."""
        own = vars(made)
        own["_trainable"] = config.get("trainable", True)
        policy = keras.dtype_policies.get(config["dtype"])
        own["_dtype_policy" if "_dtype_policy" in own else "dtype_policy"] = policy
        own.update(name=config["name"], activity_regularizer=config.get("activity_regularizer"))

    def initialize(self, made: Any, base: Any, config: Fields) -> None:
        if base is not keras.layers.Bidirectional:
            base.__init__(made, **config)
            return
        # It would copy the layer by way of a config, in which the user's code must be registered.
        forward, backward = config["layer"], config["backward_layer"]
        shared = ("return_sequences", "return_state", "stateful", "go_backwards")
        simple = keras.layers.SimpleRNN(1, **{name: getattr(forward, name) for name in shared})
        base.__init__(made, **{**config, "layer": simple})
        copied = parts.Swaps()
        copied.add(made.forward_layer, forward)
        copied.add(made.backward_layer, backward)
        copied.apply(made)
        made.input_spec = forward.input_spec

    def build(self, made: Any, base: Any, **way: Any) -> None:
        own, shapes = vars(made), way.get("shapes")
        own["_parent_path"] = way.get("scope")
        if "_path" in own:
            own["_path"] = way.get("path")
        if way.get("builds") and not (made.built and base.__name__ in _NEED_MEMORY):
            is_stateful = isinstance(made, keras.layers.RNN) and made.stateful
            made._tracker.unlock()
            with made._open_name_scope():
                if is_stateful or base.__name__ in _NEED_MEMORY:
                    _build(made, base, shapes)
                else:
                    with without_memory():
                        _build(made, base, shapes)
        own.update(built=way.get("built", False), _called=way.get("called", False))
        own["_build_shapes_dict"] = shapes

    def make(self, cls: Any, /, **fields: Any) -> Any:  # type: ignore[override]
        made = super().make(cls, **fields)
        vars(made)[_WAITING] = []
        return made

    def extras(self, value: Any) -> Fields:
        return noted_arguments(value) | ({"locked": True} if value._tracker.locked else {})

    def finish(self, value: Any, extras: Fields) -> None:
        note_arguments(value, extras)
        if isinstance(value, keras.layers.TextVectorization):
            value._has_input_vocabulary = value._lookup_layer._has_input_vocabulary
        value._tracker.unlock()
        for layer in (value, *vars(value).pop(_WAITING)):
            _list_parameters(layer)
        if extras.get("locked"):
            keras.Layer._lock_state(value)

    def note(self, value: Any) -> Note | None:
        if vars(value).get("_backend_generators"):
            return Note(
                "dropped",
                "the random numbers that it draws inside a tf.data pipeline start again",
                "Use the TensorFlow backend, or call the layer in the model, to resume them",
            )
        if BACKEND == "torch" and _drops_out_with_no_seed(value):
            return Note(
                "recreated",
                "with no seed, it draws from torch's global generator, which is not the model's",
                "To resume exactly, give it a seed, or save and set torch.get_rng_state() too",
            )
        if vars(value).get("_losses"):
            return Note("dropped", "the next call adds them again", cache=True, step=".losses")
        return None


def _drops_out_with_no_seed(layer: Any) -> bool:
    own = vars(layer)
    rates = ("rate",) if type(layer) is keras.layers.Dropout else ("dropout", "recurrent_dropout")
    drops = any(type(own.get(name)) is float and own[name] > 0 for name in rates)
    return drops and own.get("seed", 0) is None and own.get("noise_shape") is None


def _build(made: Any, base: Any, shapes: Any) -> None:
    if len(shapes) == 1:
        base.build(made, *shapes.values())
    else:
        base.build(made, **shapes)


def without_vocabulary(config: Fields) -> Fields:
    """The inner layer has it. Here, a text would be taken for a path."""
    unwanted = ("vocabulary", "idf_weights", "vocabulary_size")
    return {name: given for name, given in config.items() if name not in unwanted}


def _list_parameters(layer: Any) -> None:
    """torch finds a layer's parameters in a dict that Keras fills when the layer is built.

    On a cycle an inner layer may be unfinished, and then this is tried again when that one is.
    """
    if BACKEND != "torch" or not layer.built:
        return
    for inner in layer._flatten_layers(include_self=False):
        if _WAITING in vars(inner):
            vars(inner)[_WAITING].append(layer)
            return
    locked = layer._tracker.locked
    layer._tracker.unlock()
    layer._post_build()
    layer._tracker.locked = locked
