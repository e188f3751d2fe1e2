"""Models come back whole: their graphs, the identity of their layers, and the user's code."""

import random
import threading

import keras
import keras_samples as samples
import numpy as np
import pytest
from keras import layers, ops
from keras_support import (
    BACKEND,
    EAGER,
    X,
    Y,
    adapt,
    assert_trains_alike,
    bits,
    description,
    small_model,
    trusted_copy_of,
)

import firkin
from support import round_trip

SEQUENCES = X.reshape(2, 4, 3)


def test_a_shared_layer_stays_one_layer():
    encoder = keras.Sequential([keras.Input((3,)), layers.Dense(2)])
    left, right = keras.Input((3,)), keras.Input((3,))
    pair = keras.Model({"a": left, "b": right}, [encoder(left) - encoder(right), encoder(left)])
    other = small_model(encoder)
    inner = encoder.layers[0]

    kernel, inner, other_copy, pair_copy = round_trip((inner.kernel, inner, other, pair))

    assert other_copy.layers[0] is pair_copy.get_layer(encoder.name)
    assert other_copy.layers[0].layers[0] is inner
    assert inner.kernel is kernel
    assert bits(pair_copy({"a": X, "b": -X})) == bits(pair({"a": X, "b": -X}))
    assert pair_copy.get_config() == pair.get_config()
    assert_trains_alike(other, other_copy)


def test_a_model_brings_only_its_own_graph():
    shared = layers.Dense(2)
    small_model(shared, layers.Dense(5000, kernel_initializer="random_normal"))
    x = keras.Input((3,))
    assert len(firkin.dumps(keras.Model(x, shared(x)))) < 5000


def test_a_loaded_model_can_be_cut_extended_and_saved_by_keras(tmp_path):
    model = small_model(layers.Dense(2, name="hidden"))
    model.train_on_batch(X, Y)
    loaded = round_trip(model)

    head = keras.Model(loaded.inputs[0], loaded.get_layer("hidden").output)
    tail = keras.Model(loaded.get_layer("hidden").output, loaded.outputs[0])
    assert bits(round_trip(tail)(round_trip(head)(X))) == bits(model(X))
    loaded.save(tmp_path / "model.keras")
    assert bits(keras.saving.load_model(tmp_path / "model.keras")(X)) == bits(model(X))
    loaded.add(layers.Dense(7))
    assert loaded(X).shape == (8, 7)


def test_a_model_that_is_not_built_draws_the_same_weights():
    model = keras.Sequential([layers.Dense(2), samples.Gate(ops.tanh), layers.Dense(1)])
    loaded = trusted_copy_of(model)
    assert not loaded.built
    for each in (model, loaded):
        each(X)
    assert bits(loaded.layers[2].weights) == bits(model.layers[2].weights)


def test_saving_changes_nothing_and_gives_the_same_bytes():
    model = small_model(
        layers.Reshape((1, 3)), layers.Bidirectional(layers.GRU(2, dropout=0.2, seed=1))
    )
    model.train_on_batch(X, Y)
    before, seeds, name = description(model), random.getstate(), layers.Softmax().name
    calls = [len(layer._inbound_nodes) for layer in model._flatten_layers()]

    data = firkin.dumps(model)
    loaded = firkin.loads(data)

    assert description(model) == before
    assert [len(layer._inbound_nodes) for layer in model._flatten_layers()] == calls
    assert random.getstate() == seeds
    assert int(layers.Softmax().name.partition("_")[2]) == int(name.partition("_")[2] or 0) + 1
    assert firkin.dumps(model) == data
    assert_trains_alike(model, loaded, steps=1)


def test_what_was_changed_after_construction_is_kept():
    first, tied = layers.Dense(3, name="first"), layers.Dense(3, name="tied")
    model = small_model(first, layers.Dropout(0.1, seed=0), tied, layers.BatchNormalization())
    first.activation = keras.activations.tanh
    first.bias.trainable = False
    first.kernel.regularizer = keras.regularizers.L1(0.5)
    tied._tracker.unlock()
    tied._kernel = first.kernel
    model.layers[1].rate = 0.6
    model.layers[3].trainable = False
    model.classes = ["cat", "dog"]
    model.compile("sgd", "mse", run_eagerly=EAGER)

    loaded = round_trip(model)

    assert loaded.classes == ["cat", "dog"]
    assert loaded.get_layer("tied").kernel is loaded.get_layer("first").kernel
    assert description(loaded.layers) == description(model.layers)
    assert_trains_alike(model, loaded)


def test_the_loaders_settings_do_not_reach_the_model():
    model = keras.Sequential([keras.Input((4, 3)), layers.Conv1D(2, 2), layers.Flatten()])
    data = firkin.dumps(model)
    keras.config.set_dtype_policy("mixed_bfloat16")
    keras.config.set_image_data_format("channels_first")
    try:
        loaded = firkin.loads(data)
    finally:
        keras.config.set_dtype_policy("float32")
        keras.config.set_image_data_format("channels_last")
    assert bits(loaded(SEQUENCES)) == bits(model(SEQUENCES))


def test_a_subclassed_model_keeps_its_attributes():
    model = samples.Network(width=2)
    model(X)

    loaded = trusted_copy_of(model)

    assert loaded.notes == {"author": "Ada"}
    assert loaded.finish.function.__self__ is loaded
    assert isinstance(loaded.blocks[2].lock, type(threading.Lock()))
    assert loaded.get_config() == model.get_config()
    assert [each.path for each in loaded.variables] == [each.path for each in model.variables]
    assert bits(loaded(X, training=True)) == bits(model(X, training=True))
    with pytest.raises(ValueError, match="already built"):
        loaded.blocks.append(layers.Dense(1))


def test_a_subclass_with_a_graph():
    model = samples.Wired()
    loaded = trusted_copy_of(model)
    assert (type(loaded), loaded.label) == (samples.Wired, "wired")
    assert bits(loaded(X)) == bits(model(X))


@pytest.mark.parametrize("start", ["model", "layer"])
def test_a_layer_may_refer_to_its_model(start):
    layer = samples.Gate(ops.tanh)
    model = small_model(layer)
    vars(layer)["owners"] = (model,)

    loaded = trusted_copy_of(model if start == "model" else layer)

    loaded = loaded if start == "model" else loaded.owners[0]
    assert loaded.layers[0].owners[0] is loaded
    assert_trains_alike(model, loaded, steps=1)
    if BACKEND == "torch":
        assert len(list(loaded.parameters())) == len(list(model.parameters()))


def test_stock_wrappers_take_the_users_unregistered_code():
    recurrent = layers.RNN(samples.Cell(), return_sequences=True)
    with keras.saving.custom_object_scope({"Cell": samples.Cell}):
        both = layers.Bidirectional(recurrent)
    model = keras.Sequential([keras.Input((4, 3)), both, layers.TimeDistributed(samples.Scaled(3))])
    assert bits(trusted_copy_of(model)(SEQUENCES)) == bits(model(SEQUENCES))


def test_a_registered_function_needs_no_registration_to_load():
    def cube(x):
        return x**3

    model = small_model(layers.Dense(2, keras.saving.register_keras_serializable()(cube)))
    data = firkin.dumps(model)
    keras.saving.get_custom_objects().clear()
    assert bits(firkin.loads(data, trust=firkin.audit(data).needs)(X)) == bits(model(X))


def test_a_stateful_layer_keeps_its_state():
    model = keras.Sequential([keras.Input(batch_shape=(2, 4, 3)), layers.LSTM(2, stateful=True)])
    model(SEQUENCES)
    assert bits(round_trip(model)(SEQUENCES)) == bits(model(SEQUENCES))


def test_adapted_layers():
    normal, bins = layers.Normalization(), layers.Discretization(num_bins=3)
    for layer in (normal, bins):
        adapt(layer, X)
        assert bits(round_trip(layer)(X)) == bits(layer(X))


@pytest.mark.parametrize("change", ["lora", "int8", "float8"])
def test_quantized_and_low_rank_layers(change):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(4)])
    if change == "lora":
        model.layers[0].enable_lora(2)
        model.layers[0].lora_kernel_b.assign(np.ones((2, 4)))
    else:
        model.quantize(change)
    loaded = round_trip(model)
    assert bits(loaded(X)) == bits(model(X))
    assert [it.path for it in loaded.trainable_weights] == [
        it.path for it in model.trainable_weights
    ]


def test_a_function_of_operations():
    x = keras.Input((3,))
    function = keras.Function(x, ops.concatenate([x[:, ::2], x * np.float32([1, 2, 3])], axis=1))
    given = ops.convert_to_tensor(X)
    assert bits(round_trip(function)(given)) == bits(function(given))


def test_parts_can_be_left_out_or_loaded_alone():
    model = small_model(layers.Dense(2))
    model.train_on_batch(X, Y)
    model.cache = np.zeros(5)

    slim = round_trip(model, exclude=["optimizer", "cache"])

    assert (slim.optimizer, slim.cache) == (None, None)
    assert bits(slim(X)) == bits(model(X))
    first = firkin.loads(firkin.dumps(model), only=".layers[0]")
    assert bits(first(X)) == bits(model.layers[0](X))


def test_the_users_attributes_may_have_names_that_keras_uses_elsewhere():
    class Graph(keras.Model):
        def __init__(self):
            super().__init__()
            self._layers = [layers.Dense(2)]
            self._nodes, self._variables, self._functional = 3, ["x"], True

        def call(self, x):
            return self._layers[0](x) * self._nodes

    model = Graph()
    expected = bits(model(X))
    loaded = trusted_copy_of(model)
    assert (loaded._variables, loaded._functional) == (["x"], True)
    assert bits(loaded(X)) == expected
    assert bits(loaded.weights) == bits(model.weights)


def test_a_layer_that_was_taken_out_is_not_saved():
    model = small_model()
    model.add(layers.Dense(5000))
    model.pop()
    model.compile("sgd", "mse")
    assert len(firkin.dumps(model)) < 5000
    assert len(firkin.values(model)) == 2
