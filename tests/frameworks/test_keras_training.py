"""Training goes on after a load as if nothing had happened."""

import runpy
from pathlib import Path

import keras
import keras_samples as samples
import pytest
from golden_runs import assert_goes_on
from keras import layers
from keras_support import X, Y, assert_trains_alike, bits, small_model, state_of, trusted_copy_of

import firkin
from support import round_trip, run_python

RESUME = """
    import sys
    import firkin
    from keras_support import X, Y, state_of

    folder = sys.argv[1]
    stock = firkin.load(f"{folder}/stock")
    # By their digests alone, so that the stored source is what runs.
    needs = firkin.audit(f"{folder}/custom").needs
    custom = firkin.load(f"{folder}/custom", trust=[it for it in needs if it.startswith("sha256")])
    found = []
    for model in (stock, custom):
        history = model.fit(X, Y, batch_size=4, epochs=2, shuffle=False, verbose=0).history
        found.append(repr((history, state_of(model))))
    firkin.dump(found, f"{folder}/found")
"""


def test_training_resumes_bit_for_bit_in_a_new_process(tmp_path):
    expected = []
    for name, model in (("stock", samples.stock_model()), ("custom", samples.custom_model())):
        model.fit(X, Y, batch_size=4, shuffle=False, verbose=0)
        firkin.dump(model, tmp_path / name)
        history = model.fit(X, Y, batch_size=4, epochs=2, shuffle=False, verbose=0).history
        expected.append(repr((history, state_of(model))))

    run_python(RESUME, tmp_path)

    assert firkin.load(tmp_path / "found") == expected


def test_compile_state_metrics_and_history():
    x = keras.Input((3,))
    model = keras.Model(x, {"a": layers.Dense(1, name="a")(x), "b": layers.Dense(1, name="b")(x)})
    model.compile(
        keras.optimizers.SGD(0.1, momentum=0.9, gradient_accumulation_steps=3),
        {"a": "mse", "b": keras.losses.Huber(0.5)},
        loss_weights={"a": 1.0, "b": 0.25},
        metrics={"a": ["mae", keras.metrics.R2Score()]},
        run_eagerly=True,
    )
    targets = {"a": Y, "b": -Y}
    model.fit(X, targets, epochs=2, verbose=0)
    model.optimizer.learning_rate = 0.03

    loaded = round_trip(model)

    assert loaded.run_eagerly
    assert loaded.history.history == model.history.history
    assert loaded.history.model is loaded
    assert loaded.get_metrics_result() == model.get_metrics_result()
    assert loaded.get_compile_config()["loss"] == model.get_compile_config()["loss"]
    assert_trains_alike(model, loaded, y=targets)


def test_mixed_precision_keeps_its_loss_scale():
    model = keras.Sequential([keras.Input((3,)), layers.Dense(1, dtype="mixed_float16")])
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(), initial_scale=2.0**17)
    model.compile(optimizer, "mse", run_eagerly=True)
    model.train_on_batch(X, Y)
    assert_trains_alike(model, round_trip(model))


@pytest.mark.parametrize("steps", [0, 1])
def test_exemptions_from_weight_decay(steps):
    model = small_model(layers.Dense(2), optimizer=keras.optimizers.AdamW(0.1, weight_decay=0.5))
    model.optimizer.exclude_from_weight_decay([model.layers[0].kernel], ["bias"])
    for _ in range(steps):
        model.train_on_batch(X, Y)
    assert_trains_alike(model, round_trip(model))


def test_a_model_can_be_saved_during_fit():
    copies = []

    class Saver(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            copies.append(firkin.clone(model))

    model = small_model()
    model.fit(X, Y, batch_size=4, shuffle=False, verbose=0, callbacks=[Saver()])

    copies[0].train_on_batch(X[4:], Y[4:])
    assert bits(copies[0].weights) == bits(model.weights)


def test_callbacks_and_a_dataset_with_a_pool(tmp_path):
    model = small_model()
    stopping = keras.callbacks.EarlyStopping("loss", patience=5, restore_best_weights=True)
    plateau = keras.callbacks.ReduceLROnPlateau("loss")
    log = keras.callbacks.CSVLogger(tmp_path / "log.csv", append=True)
    batches = samples.Batches()
    model.fit(batches, shuffle=False, verbose=0, callbacks=[stopping, plateau, log])

    assert round_trip(plateau).best == plateau.best
    loaded, callbacks, batches_copy = trusted_copy_of((model, [stopping, plateau, log], batches))

    assert callbacks[0].model is loaded
    assert bits(callbacks[0].best_weights) == bits(stopping.best_weights)
    loaded.fit(batches_copy, shuffle=False, verbose=0, callbacks=callbacks)
    model.fit(batches, shuffle=False, verbose=0)
    assert state_of(loaded) == state_of(model)
    assert len((tmp_path / "log.csv").read_text().splitlines()) == 3


def test_the_example(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/keras_model.py"), run_name="__main__")
    assert "resumed exactly: True" in capsys.readouterr().out


def test_a_run_from_format_1_goes_on():
    assert_goes_on("keras")
