import math
import queue
import shutil
import signal
import sys
import threading

import keras
import keras_support
import numpy as np
import pytest

import firkin
from checkpoint_support import EXAMPLES, example, run_script
from docs_support import run_examples
from firkin.keras import Checkpoint
from store_support import damage

pytestmark = pytest.mark.filterwarnings(
    "error::firkin.DroppedWarning", "error::firkin.DamagedCheckpointWarning"
)

X = np.random.default_rng(0).normal(size=(24, 3)).astype("float32")
Y = X.sum(1, keepdims=True)

KILLED_IN_THE_FOURTH_EPOCH = """
import itertools, os, runpy, signal, sys, keras

batches = itertools.count()
def on_train_batch_begin(*_, **__):
    if next(batches) == 27:
        os.kill(os.getpid(), signal.SIGKILL)
keras.callbacks.History.on_train_batch_begin = on_train_batch_begin
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def new_model(seed=0, units=1, optimizer="sgd"):
    """It has no Input, and so no weights until `fit`."""
    keras.utils.set_random_seed(seed)
    model = keras.Sequential([keras.layers.Dropout(0.3), keras.layers.Dense(units)])
    model.compile(optimizer, "mse")
    return model


@pytest.fixture(scope="module")
def model():
    return new_model()


def bits(model):
    return [each.numpy().tobytes() for each in (*model.variables, *model.optimizer.variables)]


def fit(model, epochs, *callbacks, **options):
    return model.fit(X, Y, 8, epochs, verbose=0, callbacks=list(callbacks), **options).epoch


class Scores(keras.callbacks.Callback):
    def __init__(self, *scores):
        super().__init__()
        self.scores, self.lock, self.queue = scores, threading.Lock(), queue.Queue()

    def on_epoch_end(self, epoch, logs):
        with self.lock:
            self.queue.put(bits(self.model))
        if self.scores[epoch] is not None:
            logs["val_loss"] = self.scores[epoch]


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    killed = run_script(
        KILLED_IN_THE_FOURTH_EPOCH, EXAMPLES / "keras_checkpoints.py", tmp_path / "a"
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr

    main = example("keras_checkpoints")["main"]
    resumed = main(tmp_path / "a")
    assert resumed.history.epoch == [3, 4, 5]
    assert bits(resumed) == bits(main(tmp_path / "b"))
    assert files_in(tmp_path / "a") == files_in(tmp_path / "b")


def test_weights_alone_resume_a_model_that_is_not_built_yet(tmp_path):
    def callback():
        path = tmp_path / "{epoch}-{batch}.firkin"
        return Checkpoint(path, save_weights_only=True, save_freq=3, keep_last=2, resume=True)

    whole = new_model(optimizer="adam")
    fit(whole, 3, callback())
    damage(tmp_path / "3-3.firkin", "truncate")
    resumed = new_model(seed=1, optimizer="adam")
    with pytest.warns(firkin.DamagedCheckpointWarning, match=r"from .*2-3\.firkin.*3-3\.firkin"):
        assert fit(resumed, 3, callback()) == [2]
    assert bits(resumed) == bits(whole)
    weights = firkin.load(tmp_path / "3-3.firkin")
    assert fit(resumed, 1) == [0]
    assert bits(firkin.assign(resumed, weights))[:3] == bits(whole)[:3]

    for other in (new_model(units=2, optimizer="adam"), new_model(optimizer="adamw")):
        with pytest.raises(firkin.IncompatibleError, match="another model or optimizer"):
            fit(other, 4, callback())
    for path in tmp_path.iterdir():
        damage(path, "truncate")
    with pytest.raises(firkin.CorruptFileError, match="no sound checkpoint"):
        fit(resumed, 4, callback())


def test_each_file_holds_the_model_of_its_epoch(tmp_path, model, capsys):
    scores = Scores(0.5, 0.25)
    fit(model, 2, scores, Checkpoint(tmp_path / "e{epoch:02d}" / "{val_loss:.2f}.keras", verbose=1))
    assert files_in(tmp_path) == ["e01/0.50.keras", "e02/0.25.keras"]
    assert "Epoch 2: saved" in capsys.readouterr().out
    for epoch, name in enumerate(files_in(tmp_path), 1):
        assert bits(firkin.load(tmp_path / name)) == scores.queue.get()
        assert firkin.inspect(tmp_path / name).metadata["epoch"] == epoch


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("{epoch:02d}-{val_loss:.1f}", {"save_best_only": True, "initial_value_threshold": 3.5}),
        ("{epoch}-{batch}-{loss:.3f}", {"save_freq": 4}),
        (
            "{epoch}-{batch}",
            {"save_freq": 1, "save_best_only": True, "monitor": "loss", "mode": "max"},
        ),
    ],
)
def test_it_writes_the_files_that_keras_would(tmp_path, model, pattern, options):
    options = {"save_weights_only": True, **options}
    ours = Checkpoint(tmp_path / "ours" / f"{pattern}.weights.h5", **options)
    theirs = keras.callbacks.ModelCheckpoint(
        tmp_path / "theirs" / f"{pattern}.weights.h5", **options
    )
    theirs._set_monitor_op()  # Keras itself forgets this in the first epoch.
    fit(model, 4, Scores(4, 2, 3, 1), ours, theirs)
    assert files_in(tmp_path / "ours") == files_in(tmp_path / "theirs") != []
    assert ours.best == theirs.best


class Stop(keras.callbacks.Callback):
    def __init__(self, batches):
        super().__init__()
        self.left = batches

    def on_train_batch_begin(self, batch, logs):
        self.left -= 1
        if self.left < 0:
            raise InterruptedError


def test_a_run_resumes_within_an_epoch_and_with_its_callbacks_patience(tmp_path):
    def run(folder, batches):
        model = new_model(optimizer="adam")
        callbacks = (
            Scores(*[1] * 9),
            Checkpoint(tmp_path / folder / "last", save_freq=1, resume=True),
            keras.callbacks.LearningRateScheduler(lambda _, rate: rate * 0.9),
            keras.callbacks.ReduceLROnPlateau(patience=2),
            keras.callbacks.EarlyStopping(patience=3),
            Stop(batches),
        )
        return fit(model, 9, *callbacks), model.history.history["loss"][-1], bits(model)

    epochs, *whole = run("whole", 99)
    assert epochs == [0, 1, 2, 3]
    for batches in (4, 6):
        with pytest.raises(InterruptedError):
            run("stopped", batches)
    assert run("stopped", 2) == ([3], *whole)


def test_every_optimizer_of_a_model_is_resumed(tmp_path):
    def gan():
        model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2), keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        model.rivals = [keras.optimizers.Adam(), keras.optimizers.Adam()]
        return model

    def train(model, epochs):
        checkpoint = Checkpoint(tmp_path / "gan", save_weights_only=True, resume=True)
        checkpoint.set_model(model)
        checkpoint.on_train_begin()
        for epoch in range(epochs):
            checkpoint.on_epoch_begin(epoch)
            for rival, layer in zip(model.rivals, model.layers, strict=True):
                rival.apply([keras.ops.ones(it.shape) for it in layer.weights], layer.weights)
            checkpoint.on_epoch_end(epoch)
        return [it.numpy().tobytes() for each in (model, *model.rivals) for it in each.variables]

    assert train(gan(), 1) == train(gan(), 0)


def test_a_callback_that_is_not_in_a_list_still_saves_in_step(tmp_path, model):
    model.fit(X, Y, 8, verbose=0, callbacks=Checkpoint(tmp_path / "{batch}", save_freq=1))
    counts = [int(firkin.load(tmp_path / name).optimizer.iterations.numpy()) for name in "123"]
    assert np.diff(counts).tolist() == [1, 1]


@pytest.mark.parametrize("both", [False, True])
def test_one_callback_keeps_the_last_and_another_the_best(tmp_path, model, both):
    def callbacks():
        last = Checkpoint(tmp_path / "last", save_weights_only=True, resume=True)
        return (
            Scores(1, 3, 2),
            last,
            Checkpoint(tmp_path / "best", save_best_only=True, resume=both),
        )

    fit(model, 2, *callbacks())
    assert fit(model, 3, *callbacks()) == [2]
    assert [firkin.inspect(tmp_path / name).metadata["epoch"] for name in ("best", "last")] == [
        1,
        3,
    ]


def test_a_layer_of_ones_own_needs_trust_and_the_first_save_says_so(tmp_path):
    class Doubled(keras.layers.Dense):
        def call(self, rows):
            return 2 * super().call(rows)

    model = keras.Sequential([keras.Input((3,)), Doubled(1)])
    model.compile("sgd", "mse")
    with pytest.warns(UserWarning, match="will need trust"):
        fit(model, 1, Checkpoint(tmp_path / "model", resume=True))
    with pytest.raises(firkin.UntrustedError):
        fit(model, 2, Checkpoint(tmp_path / "model", resume=True))
    assert fit(model, 2, Checkpoint(tmp_path / "model", resume=True, trust=[Doubled])) == [1]


def test_batches_are_counted_across_epochs_and_saved_as_they_are(tmp_path, model):
    seen = []
    watcher = keras.callbacks.Callback()
    watcher.on_train_batch_end = lambda *_, **__: seen.append(bits(watcher.model))
    callback = Checkpoint(tmp_path / "{epoch}-{batch}", save_freq=2, resume=True)
    fit(model, 2, watcher, callback)
    assert files_in(tmp_path) == ["1-2", "2-1", "2-3"]
    assert [bits(firkin.load(tmp_path / name)) for name in files_in(tmp_path)] == seen[1::2]

    (tmp_path / "2-3").unlink()
    assert fit(model, 2, callback) == [1]
    assert files_in(tmp_path) == ["1-2", "2-1", "2-3"]


@pytest.mark.parametrize(
    ("options", "epochs"),
    [
        ({"save_best_only": True}, "24"),
        ({"save_best_only": True, "mode": "max"}, "23"),
        ({"save_best_only": True, "initial_value_threshold": 2}, "4"),
        ({"keep_last": 2}, "56"),
        ({"keep_best": 2}, "456"),
    ],
)
def test_what_is_saved_and_kept(tmp_path, model, options, epochs):
    callback = Checkpoint(tmp_path / "{epoch}", save_weights_only=True, **options)
    fit(model, 6, Scores(math.nan, 3, 4, 1, 1, 2), callback)
    assert files_in(tmp_path) == list(epochs)


def test_the_best_so_far_outlasts_a_restart_and_an_epoch_without_a_score(tmp_path, model):
    path, scores = tmp_path / "best.firkin", Scores(2, 1, None, 1.5)
    fit(model, 2, scores, Checkpoint(path, save_best_only=True))
    with pytest.warns(UserWarning, match="judged by 'val_loss'"):
        assert fit(model, 4, scores, Checkpoint(path, save_best_only=True, resume=True)) == [2, 3]
    assert firkin.inspect(path).metadata["metrics"]["val_loss"] == 1


def test_only_the_runs_own_files_are_deleted(tmp_path, model):
    def callback(**options):
        return Checkpoint(tmp_path / "m{epoch}", save_weights_only=True, keep_last=2, **options)

    fit(model, 8, callback(), initial_epoch=7)
    fit(model, 2, callback())
    shutil.copy(tmp_path / "m1", tmp_path / "m1-copy")
    firkin.dump("mine", tmp_path / "m0")

    def replace(epoch, logs):
        firkin.dump("mine", tmp_path / "m2")

    replacing = keras.callbacks.LambdaCallback(on_epoch_begin=replace)
    assert fit(model, 5, replacing, callback(resume=True)) == [2, 3, 4]
    assert files_in(tmp_path) == ["m0", "m1-copy", "m2", "m4", "m5", "m8"]


def test_a_metric_says_which_way_is_better(tmp_path):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse", metrics=[keras.metrics.BinaryAccuracy(name="hits")])
    rising = keras.callbacks.LambdaCallback(on_epoch_end=lambda n, logs: logs.update(hits=n))
    fit(model, 2, rising, Checkpoint(tmp_path / "{epoch}", "hits", 0, True, True))
    assert files_in(tmp_path) == ["1", "2"]


def test_mistakes_are_named(tmp_path, model):
    for options in ({"save_freq": "batch"}, {"save_freq": 0}, {"mode": "low"}, {"keep_last": 0}):
        with pytest.raises((TypeError, ValueError), match="must be"):
            Checkpoint(tmp_path / "model", **options)
    for path in (f"{tmp_path}/", tmp_path / "{}"):
        with pytest.raises(ValueError, match="must be that of a file"):
            Checkpoint(path)
    with pytest.raises(KeyError, match="asks for 'val_loss'"):
        fit(model, 1, Checkpoint(tmp_path / "{val_loss}"))


def test_the_global_generators_come_back(tmp_path):
    def draws():
        drawn = [keras.ops.convert_to_numpy(keras.random.normal((2,))).tolist()]
        if keras.backend.backend() == "tensorflow":
            generator = sys.modules["tensorflow"].random.get_global_generator()
            drawn.append(generator.normal((2,)).numpy().tolist())
        return drawn

    checkpoints = firkin.Checkpoints(tmp_path)
    draws()
    checkpoints.save(0, None, {"loss": keras.ops.ones(())}, random_state=True)
    expected = draws()
    keras.utils.set_random_seed(5)
    checkpoints.restore(random_state=True)
    assert draws() == expected
    assert checkpoints.metrics() == {"loss": 1}


def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = keras_support.X, keras_support.Y
    model = run_examples("keras", 0, model=keras_support.small_model(), x=x, y=y)["model"]
    run_examples("checkpoints", 1, model=model, X=x, y=y)
    assert sorted(file.name[:2] for file in tmp_path.glob("run/*.firkin")) == ["49", "50"]
