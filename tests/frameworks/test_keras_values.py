"""values, assign, freeze, clone and sample rows."""

import keras
import keras_samples as samples
import numpy as np
import pytest
from keras import layers
from keras_support import X, Y, adapt, assert_trains_alike, bits, small_model

import firkin
from support import round_trip


def test_paths_hold_no_generated_names_and_nothing_of_training():
    model = small_model(layers.Dropout(0.5, seed=7), metrics=["mae"])
    model.fit(X, Y, verbose=0)
    values = firkin.values(model)
    assert set(values) == {
        ".layers[0].seed_generator.state",
        ".layers[1].kernel",
        ".layers[1].bias",
    }
    assert values[".layers[0].seed_generator.state"].tolist() == [7, 1]
    assert ".momentums[0]" in firkin.values(model.optimizer)


def test_values_carry_a_subclassed_model_over():
    source, target = samples.Network(), samples.Network()
    for each in (source, target):
        each(X)
    source(X, training=True)
    variables = list(target.variables)

    firkin.assign(target, round_trip(firkin.values(source)))

    assert all(a is b for a, b in zip(target.variables, variables, strict=True))
    assert bits(target.variables) == bits(source.variables)
    assert bits(target(X, training=True)) == bits(source(X, training=True))


def test_values_that_do_not_fit_change_nothing():
    model = small_model(layers.Dense(2))
    before = bits(model.variables)
    with pytest.raises(firkin.AssignmentError, match=r"layers\[0\].kernel.*shape"):
        firkin.assign(model, firkin.values(small_model(layers.Dense(3))))
    assert bits(model.variables) == before
    with pytest.raises(firkin.AssignmentError, match="not built"):
        firkin.assign(keras.Sequential([layers.Dense(2), layers.Dense(1)]), firkin.values(model))


def test_what_was_adapted_is_among_the_values():
    def build():
        stages = [layers.Normalization(), layers.Discretization(num_bins=4)]
        return keras.Sequential([keras.Input((3,)), *stages])

    source = build()
    adapt(source.layers[0], X * 3 + 1)
    adapt(source.layers[1], X)
    assert bits(firkin.assign(build(), firkin.values(source))(X)) == bits(source(X))


@pytest.mark.filterwarnings("ignore:The model does not have any trainable weights")
def test_a_frozen_copy_cannot_be_trained():
    model = small_model(layers.Dense(2), layers.BatchNormalization())
    model.train_on_batch(X, Y)

    frozen = firkin.freeze(model)
    frozen(X, training=True)

    assert frozen.trainable_variables == []
    assert not any(each.trainable for each in frozen.variables)
    assert bits(frozen(X)) == bits(round_trip(frozen)(X)) == bits(model(X))
    assert len(model.trainable_variables) == 6


def test_a_clone_trains_apart():
    model = small_model(samples.Gate(lambda x: x))
    model.train_on_batch(X, Y)
    assert_trains_alike(model, firkin.clone(model))


@pytest.mark.parametrize("form", [list, tuple, lambda pair: dict(zip("ab", pair, strict=True))])
def test_sample_rows_are_replayed(form):
    a, b = keras.Input((3,), name="a"), keras.Input((1,), name="b")
    inputs = form([a, b])
    noisy = layers.GaussianNoise(1.0)(layers.Dense(1)(a))
    model = keras.Model(inputs, {"sum": noisy + b, "alone": noisy})
    before = bits(model.variables)

    data = firkin.dumps(model, sample=form([X.astype(float), Y]))

    assert firkin.verify(data).status == "identical"
    assert bits(model.variables) == before


def test_a_changed_answer_is_caught(monkeypatch):
    data = firkin.dumps(small_model(layers.Rescaling(2.0)), sample=X.tolist())
    monkeypatch.setattr(layers.Rescaling, "call", lambda self, inputs: inputs)
    assert firkin.verify(data).status == "different"
    with pytest.raises(firkin.PredictionMismatchError):
        firkin.loads(data, verify=True)


def test_rows_that_do_not_fit_are_refused():
    with pytest.raises(firkin.UnsavableError, match="cannot store the sample"):
        firkin.dumps(small_model(), sample=np.zeros((2, 5)))
