"""Every stock class round-trips with no trust, and then behaves as the original does.

All are saved and compared. Calling and training are dear, so they take a seeded sample unless
FIRKIN_FULL=1.
"""

import inspect
import json
import os
import sys
import zlib
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import layers
from keras_support import BACKEND, X, bits, description

import firkin
from firkin import adapters
from support import round_trip

sys.path.insert(0, str(Path(__file__).parents[2] / "catalog"))
import draft_keras

FULL = os.environ.get("FIRKIN_FULL") == "1"


def is_sampled(name):
    return FULL or zlib.crc32(f"{name} {BACKEND}".encode()) % 8 == 0


def classes_in(module, base, without=""):
    found = {it for it in vars(module).values() if inspect.isclass(it) and issubclass(it, base)}
    kept = (it for it in found if it is not base and it.__name__ not in without.split())
    return [pytest.param(it, id=it.__name__) for it in sorted(kept, key=lambda it: it.__name__)]


def numbers(*shape):
    return np.random.default_rng(0).uniform(0.1, 0.9, shape).astype("float32")


ARGUMENTS = {
    "activation": "gelu",
    "axes": 1,
    "dims": (2, 1),
    "equation": "abc,cd->abd",
    "output_shape": (4, 2),
    "function": keras.ops.tanh,
    "target_shape": (16,),
    "target_class_ids": [0, 1],
    "boundaries": [1],
    "values": [0.1, 0.01],
    "input_dim": 5,
    **dict.fromkeys(
        ["factor", "height_factor", "width_factor", "rate", "stddev", "scale", "decay_rate"], 0.25
    ),
    **dict.fromkeys(["recall", "precision", "specificity", "sensitivity"], 0.5),
    "initial_learning_rate": 0.1,
}
LAYERS = {
    "Bidirectional": lambda: {"layer": layers.LSTM(2, dropout=0.3, seed=1)},
    "CategoryEncoding": lambda: {"num_tokens": 5},
    "ContrastLimitedAdaptiveHistogramEqualization": lambda: {"tile_grid_size": (2, 2)},
    "Cropping2D": lambda: {"cropping": 1},
    "Discretization": lambda: {"bin_boundaries": [0.3, 0.6]},
    "GroupNormalization": lambda: {"groups": 2},
    "IntegerLookup": lambda: {"vocabulary": [3, 1]},
    "MelSpectrogram": lambda: {"fft_length": 8, "sequence_stride": 4, "num_mel_bins": 2},
    "MultiHeadAttention": lambda: {"dropout": 0.3, "seed": 1},
    "Normalization": lambda: {"mean": 0.5, "variance": 2.0},
    "Pipeline": lambda: {"layers": [layers.Rescaling(2.0), layers.Dropout(0.5, seed=1)]},
    "RandomColorJitter": lambda: {"brightness_factor": 0.2, "hue_factor": 0.2},
    "RandomPosterization": lambda: {"factor": 4},
    "RNN": lambda: {"cell": layers.GRUCell(2, recurrent_dropout=0.3, seed=1)},
    "SpectralNormalization": lambda: {"layer": layers.Dense(2)},
    "StackedRNNCells": lambda: {"cells": [layers.LSTMCell(2), layers.GRUCell(2)]},
    "STFTSpectrogram": lambda: {"frame_length": 4, "frame_step": 2, "fft_length": 4},
    "StringLookup": lambda: {"vocabulary": ["b", "a"]},
    "TextVectorization": lambda: {"vocabulary": ["b", "a"], "output_sequence_length": 2},
    "TimeDistributed": lambda: {"layer": layers.Dense(2)},
}
NEED_TENSORFLOW = "HashedCrossing Hashing IntegerLookup StringLookup TextVectorization"
DRAW_FROM_TORCH = ("Dropout", "RandomElasticTransform")
# These have tests of their own.
APART = "InputLayer Wrapper TFSMLayer JaxLayer FlaxLayer TorchModuleWrapper"


def make(cls, **given):
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    required = [p.name for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    return cls(**{name: ARGUMENTS.get(name, 2) for name in required} | given)


def inputs_for(cls):
    name, module = cls.__name__, cls.__module__
    integers = np.array([[1], [3]], "int32")
    if "attention" in module:
        pair = [numbers(2, 4, 4)] * 2
        return pair if name.startswith(("Multi", "Grouped")) else [pair]
    if "merging" in module:
        return [[numbers(2, 4), numbers(2, 4) / 2]]
    if name == "HashedCrossing":
        return [(integers, integers + 1)]
    if name.endswith(("Embedding", "Encoding", "Hashing", "IntegerLookup")):
        return [integers]
    if name in ("StringLookup", "TextVectorization"):
        import tensorflow as tf

        return [tf.constant([["a"], ["c b"]])]
    if name.endswith("Spectrogram"):
        return [numbers(2, 16) if name == "MelSpectrogram" else numbers(2, 16, 1)]
    if "image_preprocessing" in module:
        return [numbers(4, 8, 8, 3)]
    if name == "RepeatVector":
        return [numbers(2, 4)]
    rank = int(name[-2]) if name[-2:] in ("1D", "2D", "3D") else 2 * name.count("2DT") or 1
    rank += 2 * name.count("3DT") + name.startswith("ConvLSTM")
    return [numbers(2, *[4] * rank, 4)]


def symbols(inputs):
    def symbol(x):
        return keras.Input(batch_shape=x.shape, dtype=keras.backend.standardize_dtype(x.dtype))

    return keras.tree.map_structure(symbol, inputs)


def portable_copy_of(obj):
    """Fails if the file would hold private attributes, which another release may not have."""
    assert private_attributes(obj) == []
    return round_trip(obj)


def private_attributes(obj):
    saved = adapters.for_saving(type(obj)).for_value(obj)
    fields, (attributes, _) = saved.fields(obj), saved.state(obj)
    return [name for name in attributes if name.startswith("_")] + [*fields.keys() & {"release"}]


@pytest.mark.parametrize(
    "cls",
    classes_in(
        layers, keras.Layer, APART if BACKEND == "tensorflow" else f"{APART} {NEED_TENSORFLOW}"
    ),
)
def test_layer(cls):
    layer = make(cls, **LAYERS.get(cls.__name__, dict)())
    assert description(portable_copy_of(layer)) == description(layer)
    if not is_sampled(cls.__name__):
        return
    if cls.__name__.endswith(("Cell", "Cells")):
        layer = layers.RNN(layer)
    inputs = inputs_for(cls)
    given = symbols(inputs)
    # Keras would take a layer that returns its very input for a cycle.
    if cls.__name__ == "Equalization":
        assert bits(round_trip(layer)(*inputs)) == bits(layer(*inputs))
        return
    model = keras.Model(keras.tree.flatten(given), layer(*given))
    inputs = keras.tree.flatten(inputs)
    inputs = inputs if len(inputs) > 1 else inputs[0]
    model(inputs, training=True)

    loaded = round_trip(model)
    assert private_attributes(layer) + private_attributes(model) == []

    assert description(loaded.layers[-1]) == description(layer)
    outputs = []
    for each in (loaded, model):
        if BACKEND == "torch" and cls.__name__ in DRAW_FROM_TORCH:
            sys.modules["torch"].manual_seed(0)
        outputs.append(bits(each(inputs, training=True)))
    assert outputs[0] == outputs[1]
    assert bits(loaded.variables) == bits(model.variables)
    assert loaded.get_config() == model.get_config()


def gradient_step(optimizer, variables):
    gradients = [keras.ops.sin(each) for each in variables]
    if BACKEND != "jax" or not isinstance(optimizer, keras.optimizers.LossScaleOptimizer):
        optimizer.apply(gradients, variables)
        return
    if not optimizer.built:
        optimizer.build(variables)
    held = optimizer.variables, variables
    own, theirs = ([each.value for each in group] for group in held)
    theirs, own = optimizer.stateless_apply(own, gradients, theirs)
    for variable, value in zip([*held[0], *held[1]], [*own, *theirs], strict=True):
        variable.assign(value)


@pytest.mark.parametrize("cls", classes_in(keras.optimizers, keras.Optimizer))
def test_optimizer(cls):
    if cls is keras.optimizers.LossScaleOptimizer:
        optimizer = cls(keras.optimizers.Adam(), dynamic_growth_steps=2)
    elif cls is keras.optimizers.MultiOptimizer:
        optimizer = cls(
            keras.optimizers.OptimizerMap(keras.optimizers.SGD(), {"b": keras.optimizers.Adam()})
        )
    else:
        optimizer = cls(weight_decay=0.1)
    variables = [keras.Variable(numbers(2, 2), name="a"), keras.Variable(numbers(2), name="b")]
    assert type(round_trip(optimizer)) is type(optimizer)
    gradient_step(optimizer, variables)

    loaded, copies = round_trip((optimizer, variables))

    assert private_attributes(optimizer) == []
    assert description(loaded) == description(optimizer)
    gradient_step(optimizer, variables)
    gradient_step(loaded, copies)
    assert bits([loaded.variables, copies]) == bits([optimizer.variables, variables])


def labels_for(name):
    guess = numbers(4, 2)
    if name == "CTC":
        return np.ones((2, 1), "int32"), numbers(2, 3, 2)
    if name.startswith(("Sparse", "Circle", "CategoricalGeneralized")):
        return np.array([0, 1, 1, 0], "int32"), guess
    truth = np.eye(2, dtype="float32")[[0, 1, 1, 0]]
    return truth, guess.round() if name in ("IoU", "MeanIoU") else guess


@pytest.mark.parametrize("cls", classes_in(keras.metrics, keras.Metric))
def test_metric(cls):
    given = {"fn": keras.losses.huber} if cls is keras.metrics.MeanMetricWrapper else {}
    metric = make(cls, **given, **({"k": 1} if "TopK" in cls.__name__ else {}))
    assert description(portable_copy_of(metric)) == description(metric)
    if is_sampled(cls.__name__):
        metric.update_state(*labels_for(cls.__name__))
        loaded = round_trip(metric)
        assert bits(loaded(*labels_for(cls.__name__))) == bits(metric(*labels_for(cls.__name__)))
        assert bits(loaded.variables) == bits(metric.variables)


@pytest.mark.parametrize("cls", classes_in(keras.losses, keras.Loss))
def test_loss(cls):
    loss = cls(reduction="sum")
    loaded = portable_copy_of(loss)
    assert description(loaded) == description(loss)
    if is_sampled(cls.__name__):
        assert bits(loaded(*labels_for(cls.__name__))) == bits(loss(*labels_for(cls.__name__)))


schedules = keras.optimizers.schedules


@pytest.mark.parametrize(
    "cls",
    [
        *classes_in(keras.initializers, keras.Initializer),
        *classes_in(keras.regularizers, keras.Regularizer),
        *classes_in(keras.constraints, keras.constraints.Constraint),
        *classes_in(schedules, schedules.LearningRateSchedule),
    ],
)
def test_setting(cls):
    setting = make(cls)
    loaded = portable_copy_of(setting)
    assert description(loaded) == description(setting)
    if is_sampled(cls.__name__) and cls.__name__ != "STFT":
        given = {"initializers": (3, 3), "optimizers": 3}.get(cls.__module__.split(".")[2], X)
        assert bits(loaded(given)) == bits(setting(given))


def test_the_catalog_lists_every_stock_class_or_says_why_not():
    assert json.loads(draft_keras.PATH.read_text()) == draft_keras.draft(), (
        "run catalog/draft_keras.py, and review what it changes"
    )
    page = (draft_keras.PATH.parents[1] / "docs/keras.md").read_text()
    assert [name for name in draft_keras.EXCLUDED if f"`{name}`" not in page] == []


def test_every_operation_that_takes_no_arguments_loads_with_no_trust():
    made = []
    for cls in draft_keras.stock_classes():
        if issubclass(cls, keras.Operation) and not issubclass(cls, keras.Layer):
            parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
            if all(each.default is not each.empty for each in parameters):
                made.append(cls())
    assert len(made) > 200
    assert firkin.audit(firkin.dumps(made)).needs == ()
    assert description(round_trip(made)) == description(made)
