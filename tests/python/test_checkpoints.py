"""Saving, keeping and restoring checkpoints."""

import copy
import math
import pickle
import random
import shutil
import signal
import threading

import numpy as np
import pytest

import firkin
from checkpoint_support import example
from firkin import Checkpoints
from store_support import bytes_in, damage, packs_in, weights
from support import command


def save_all(checkpoints, losses, start=0):
    for step, loss in enumerate(losses, start):
        checkpoints.save(step, {"step": step}, {"loss": loss})
    return checkpoints.steps()


def save_apart(folder, step, model, **options):
    """Returns the pack that holds it."""
    before = packs_in(folder)
    with Checkpoints(folder, monitor="loss") as checkpoints:
        checkpoints.save(step, model, **options)
    (pack,) = packs_in(folder) - before
    return pack


def test_a_checkpoint_is_the_model_as_it_was_when_save_returned(tmp_path):
    matrix = np.zeros((1500, 1000), np.float32)
    columns = np.zeros((2000, 600))[:, ::2]
    text = bytearray(5000)
    model = {"matrix": matrix, "row": matrix[3], "columns": columns, "text": text, "seen": []}
    checkpoints = Checkpoints(tmp_path)
    for step in range(3):
        model["long"] = str(step) * 5000
        checkpoints.save(step, model)
        del model["long"]
        matrix += 1
        columns += 1
        text[0] += 1
        model["seen"].append(step)

    for step in range(3):
        restored = checkpoints.restore(step)
        assert (restored["matrix"] == step).all()
        assert (restored["columns"] == step).all()
        assert np.shares_memory(restored["matrix"], restored["row"])
        assert (restored["text"][0], restored["seen"]) == (step, list(range(step)))
        assert restored["long"] == str(step) * 5000


def test_a_checkpoint_exports_as_the_file_that_dump_writes(tmp_path):
    from sklearn.ensemble import RandomForestRegressor

    X = weights(0, 600).reshape(200, 3)
    model = [RandomForestRegressor(5, random_state=0).fit(X, X[:, 0]), X[::-1, ::2], "long" * 2000]
    with Checkpoints(tmp_path / "run") as checkpoints:
        checkpoints.save(0, model, sample=None)
    firkin.Store(tmp_path / "run").export("checkpoint", tmp_path / "file")
    metadata = {"step": 0, "metrics": {}}
    assert (tmp_path / "file").read_bytes() == firkin.dumps(model, metadata=metadata)


def test_a_model_may_grow_and_shrink(tmp_path):
    sizes = (0, 10, 700_000, 600_001, 900_000, 3)
    with Checkpoints(tmp_path) as checkpoints:
        for step, size in enumerate(sizes):
            checkpoints.save(step, [np.full(size, step, np.int32), 1.5, -7, 2**80, {b"x"}])
        for step, size in enumerate(sizes):
            array, *rest = checkpoints.restore(step)
            assert np.array_equal(array, np.full(size, step))
            assert rest == [1.5, -7, 2**80, {b"x"}]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [0, 1, 2, 3, 4, 5, 6]),
        ({"keep_last": 2}, [5, 6]),
        ({"keep_best": 2}, [2, 4, 6]),
        ({"keep_best": 1, "keep_last": 0}, [2]),
        ({"keep_best": 1, "keep_last": 2}, [2, 5, 6]),
        ({"keep_best": 2, "keep_last": 1, "mode": "max"}, [1, 3, 6]),
        ({"keep_best": 9, "keep_last": 0}, [1, 2, 3, 4, 5]),
    ],
)
def test_the_last_and_the_best_are_kept(tmp_path, options, kept):
    losses = [math.nan, 9, np.float32(1), math.inf, np.array([1.0]), 5, math.nan]
    assert save_all(Checkpoints(tmp_path, monitor="loss", **options), losses) == kept


def test_nan_is_never_best_and_something_is_always_kept(tmp_path):
    checkpoints = Checkpoints(tmp_path, keep_best=1, keep_last=0, monitor="loss")
    assert save_all(checkpoints, [math.nan, None]) == [1]
    assert math.isnan(checkpoints.metrics()["loss"])
    with pytest.raises(firkin.NotFoundError, match="none has a number"):
        checkpoints.restore("best")


def test_another_reader_finds_the_best_and_goes_on_keeping(tmp_path):
    save_all(Checkpoints(tmp_path, monitor="loss", mode="max"), [1, 3, 2])
    reader = Checkpoints(tmp_path)
    assert reader.restore("best") == {"step": 1}
    assert (reader.restored_step, reader.metrics("best")) == (1, {"loss": 3})
    assert save_all(Checkpoints(tmp_path, keep_best=1, monitor="loss"), [7], start=3) == [0, 3]


@pytest.mark.parametrize(
    ("monitor", "best"),
    [
        *((name, 0) for name in ("val_loss", "eval/RMSE", "error_rate", "brier_score", "logloss")),
        *((name, 1) for name in ("val_acc", "roc_auc", "f1-macro", "score", "top5_accuracy")),
    ],
)
def test_the_direction_follows_from_the_name(tmp_path, monitor, best):
    checkpoints = Checkpoints(tmp_path, monitor=monitor)
    for step in range(2):
        checkpoints.save(step, step, {monitor: step})
    assert checkpoints.restore("best") == best


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"monitor": name}, 'mode="min"') for name in ("fit", "neg_log_loss", "dice_loss_acc")),
        ({"mode": "lowest"}, "mode must be"),
        ({"keep_best": 1}, "needs the name of a metric"),
        ({"keep_last": 0}, "at least 1"),
        ({"keep_last": 1.5}, "whole number"),
        ({"keep_best": 0, "monitor": "loss"}, "keep nothing"),
    ],
)
def test_unclear_settings_are_refused(tmp_path, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Checkpoints(tmp_path, **options)


def test_bad_arguments_save_nothing(tmp_path):
    checkpoints = Checkpoints(tmp_path, monitor="loss")
    for step, metrics in ((-1, None), (1.0, None), ("1", None), (1, 0.5), (1, {"loss": [1, 2]})):
        with pytest.raises((TypeError, ValueError), match="must be"):
            checkpoints.save(step, {}, metrics)
    with pytest.raises(firkin.UnsavableError, match=r"step 1 in .*model\['rows'\]"):
        checkpoints.save(1, {"rows": (row for row in "ab")})
    with pytest.raises(ValueError, match='"latest" or "best"'):
        checkpoints.restore("last")
    assert checkpoints.steps() == []
    with pytest.warns(UserWarning, match="cannot be the best"):
        checkpoints.save(np.int64(1), {}, {"los": 1})
    assert checkpoints.steps() == [1]


def test_space_is_freed(tmp_path):
    with Checkpoints(tmp_path, keep_last=2) as checkpoints:
        for step in range(12):
            checkpoints.save(step, weights(step))
    assert bytes_in(tmp_path) < 2.5 * weights(0).nbytes


def test_space_is_bounded_when_each_differs_a_little_from_the_last(tmp_path):
    model = weights(0)
    with Checkpoints(tmp_path, keep_last=1) as checkpoints:
        for step in range(30):
            model += weights(step) * 1e-3
            checkpoints.save(step, model)
    assert bytes_in(tmp_path) < 1.5 * model.nbytes
    assert np.array_equal(checkpoints.restore(), model)


@pytest.mark.filterwarnings("ignore::firkin.DamagedCheckpointWarning")
def test_two_that_are_kept_do_not_rest_on_one_pack(tmp_path):
    models = [weights(0) + weights(step) * 1e-4 for step in range(4)]
    with Checkpoints(tmp_path / "run", keep_last=2) as checkpoints:
        for step, model in enumerate(models):
            checkpoints.save(step, model)
    restored = []
    for pack in packs_in(tmp_path / "run"):
        folder = shutil.copytree(tmp_path / "run", tmp_path / pack.name)
        damage(folder / "packs" / pack.name, "flip")
        reader = Checkpoints(folder)
        assert np.array_equal(reader.restore(), models[reader.restored_step])
        restored.append(reader.restored_step)
    assert set(restored) == {2, 3}


def test_where_all_are_kept_a_small_change_takes_little(tmp_path):
    model = weights(0)
    with Checkpoints(tmp_path) as checkpoints:
        for step in range(4):
            model[step::100] += 1
            checkpoints.save(step, model)
        checkpoints.save(1, "again")
    assert bytes_in(tmp_path) < 1.5 * model.nbytes
    assert [each.version for each in firkin.Store(tmp_path).list()] == [1, 3, 4, 5]
    assert np.array_equal(checkpoints.restore(3), model)


def test_a_run_may_go_back_to_an_earlier_step(tmp_path):
    checkpoints = Checkpoints(tmp_path, keep_last=4)
    save_all(checkpoints, range(5))
    checkpoints.restore(1)
    checkpoints.save(checkpoints.next_step, "again")
    assert checkpoints.steps() == [1, 2, 3, 4]
    assert Checkpoints(tmp_path).restore("latest") == checkpoints.restore(2) == "again"
    assert len(firkin.Store(tmp_path).list()) == 4


def test_an_empty_folder_starts_a_new_run(tmp_path):
    checkpoints = Checkpoints(tmp_path / "new" / "run")
    assert checkpoints.restore("latest", default=None, random_state=True) is None
    assert (checkpoints.steps(), checkpoints.restored_step, checkpoints.next_step) == ([], None, 0)
    with pytest.raises(firkin.NotFoundError, match="pass default="):
        checkpoints.restore("best")
    checkpoints.save(0, "first")
    with pytest.raises(firkin.NotFoundError, match=r"step 3 is not kept.*\[0\]"):
        checkpoints.restore(3)
    with pytest.raises(ValueError, match="needs a metric"):
        checkpoints.restore("best")


@pytest.mark.parametrize("how", ["flip", "truncate", "delete"])
def test_a_damaged_checkpoint_is_passed_over_and_can_be_saved_again(tmp_path, how):
    packs = [
        save_apart(tmp_path, step, weights(step), metrics={"loss": -step}) for step in range(3)
    ]
    damage(packs[2], how)

    checkpoints = Checkpoints(tmp_path, keep_last=2)
    for which in ("best", "latest"):
        with pytest.warns(firkin.DamagedCheckpointWarning, match="restored step 1.*step 2"):
            assert np.array_equal(checkpoints.restore(which), weights(1))
    with pytest.raises(firkin.CorruptFileError, match="step 2"):
        checkpoints.restore(2)
    checkpoints.save(checkpoints.next_step, weights(2))
    assert checkpoints.steps() == [1, 2]
    assert np.array_equal(Checkpoints(tmp_path).restore(), weights(2))
    assert command("store", "check", tmp_path)[0] == 0


def test_a_damaged_record_is_reported(tmp_path):
    for step in range(2):
        save_apart(tmp_path, step, weights(step))
    max((tmp_path / "log").iterdir()).write_bytes(b"")
    checkpoints = Checkpoints(tmp_path, keep_last=1)
    with pytest.warns(firkin.DamagedCheckpointWarning, match="record"):
        assert np.array_equal(checkpoints.restore(), weights(0))
    checkpoints.save(1, weights(1))
    assert checkpoints.steps() == [1]


def test_a_default_does_not_hide_that_all_are_damaged(tmp_path):
    damage(save_apart(tmp_path, 0, weights(0)), "flip")
    with pytest.raises(firkin.CorruptFileError, match="step 0"):
        Checkpoints(tmp_path).restore(default=None)


class Trainer:
    def __init__(self, checkpoints):
        self.checkpoints = checkpoints


def test_one_that_needs_trust_or_a_library_is_not_passed_over(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    checkpoints.save(0, "plain")
    checkpoints.save(1, Trainer(None))
    with pytest.raises(firkin.UntrustedError, match="step 1"):
        checkpoints.restore()
    assert type(checkpoints.restore("latest", [Trainer])) is Trainer

    checkpoints.wait()
    firkin.Store(tmp_path).put_file("checkpoint", b"cno_such_library\nModel\n)R.", {"step": 2})
    with pytest.raises(firkin.IncompatibleError, match="no_such_library"):
        checkpoints.restore(trust="no_such_library.Model")


def test_signing_exclusion_and_parts_are_as_for_files(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    assert command("keygen")[0] == 0
    checkpoints = Checkpoints(tmp_path / "run")
    with pytest.warns(firkin.DroppedWarning, match="checkpoints"):
        checkpoints.save(0, Trainer(weights(0)), exclude="checkpoints")
    assert checkpoints.restore().checkpoints is None
    checkpoints.save(1, {"trainer": Trainer(None), "epoch": 3}, sign=False)
    with pytest.raises(firkin.UntrustedError):
        checkpoints.restore()
    assert checkpoints.restore(only="['epoch']") == 3


def test_a_model_may_hold_its_checkpoints(tmp_path):
    first, other = Checkpoints(tmp_path / "run"), Checkpoints(tmp_path / "other", keep_last=3)
    first.save(0, Trainer(first))
    first.wait()
    second = Checkpoints(tmp_path / "run")
    assert second.restore(trust=Trainer).checkpoints is second
    assert firkin.Store(tmp_path / "run").get("checkpoint", trust=Trainer).checkpoints is None

    # A file must not be able to choose a folder to write to and delete from.
    first.save(1, [other])
    with pytest.raises(firkin.UntrustedError, match=r"firkin\.Checkpoints"):
        first.restore()
    copies = (
        first.restore(trust=Checkpoints)[0],
        copy.deepcopy(other),
        pickle.loads(pickle.dumps(other)),
    )
    assert [repr(each) for each in copies] == [repr(other)] * 3


def test_they_may_be_kept_at_a_url(tmp_path):
    url = f"memory://{tmp_path.name}/run"
    checkpoints = Checkpoints(url, keep_last=1, keep_best=1, monitor="loss")
    assert save_all(checkpoints, [2, 1, 3, 4]) == [1, 3]
    assert copy.copy(checkpoints).restore("best") == {"step": 1}
    with pytest.raises(TypeError, match="credentials"):
        pickle.dumps(Checkpoints(url, storage_options={"secret": "dummy"}))


def test_threads_may_share_it(tmp_path):
    checkpoints = Checkpoints(tmp_path)

    def work(first):
        for step in range(first, 12, 3):
            checkpoints.save(step, weights(step))

    threads = [threading.Thread(target=work, args=(first,)) for first in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert all(np.array_equal(checkpoints.restore(step), weights(step)) for step in range(12))


def test_a_signal_handler_may_save_during_a_save(tmp_path):
    checkpoints = Checkpoints(tmp_path)

    class Interrupted:
        def __reduce__(self):
            signal.raise_signal(signal.SIGUSR1)
            return list, ()

    previous = signal.signal(signal.SIGUSR1, lambda *_: checkpoints.save(9, weights(9)))
    try:
        checkpoints.save(1, [Interrupted(), weights(1)])
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert np.array_equal(checkpoints.restore(9), weights(9))
    assert np.array_equal(checkpoints.restore(1, trust=list)[1], weights(1))


def draws():
    return random.random(), random.gauss(), np.random.normal(), np.random.rand()


def test_random_state_comes_back_only_on_request(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    random.seed(1), np.random.seed(1), draws()
    undisturbed = draws()
    random.seed(1), np.random.seed(1), draws()
    checkpoints.save(0, "model", random_state=True)
    assert draws() == undisturbed

    checkpoints.restore()
    assert set(draws()).isdisjoint(undisturbed)
    checkpoints.restore(random_state=True)
    assert draws() == undisturbed
    assert len(str(firkin.Store(tmp_path).inspect("checkpoint"))) < 1000
    checkpoints.save(1, "model")
    with pytest.warns(UserWarning, match="saved without random_state"):
        checkpoints.restore(random_state=True)


def test_numpys_choice_of_generator_comes_back(tmp_path):
    checkpoints, original = Checkpoints(tmp_path), np.random.get_bit_generator()
    try:
        np.random.set_bit_generator(np.random.PCG64(3))
        checkpoints.save(0, None, random_state=True)
        expected = draws()
        np.random.set_bit_generator(np.random.MT19937(0))
        checkpoints.restore(random_state=True)
        assert draws() == expected
    finally:
        np.random.set_bit_generator(original)


def out_of_range():
    generator = np.random.RandomState(0)
    generator.set_state(("MT19937", np.ones(624, np.uint32), 625))
    return generator


@pytest.mark.parametrize("state", ["text", random.Random(0), out_of_range()])
def test_an_impossible_random_state_changes_no_generator(tmp_path, monkeypatch, state):
    libraries = firkin._random_state._LIBRARIES
    monkeypatch.setitem(libraries, "numpy", libraries["numpy"]._replace(read=lambda _: state))
    checkpoints = Checkpoints(tmp_path)
    checkpoints.save(0, None, random_state=True)
    draws()
    before = random.getstate()
    with pytest.raises(firkin.CorruptFileError, match="random state"):
        checkpoints.restore(random_state=True)
    assert random.getstate() == before


def test_the_stream_example_goes_on_where_it_stopped(tmp_path, capsys):
    main = example("stream_checkpoints")["main"]
    whole = main(tmp_path / "whole", 30)
    main(tmp_path / "stopped", 15)
    resumed = main(tmp_path / "stopped", 30)
    assert "starting at batch 10" in capsys.readouterr().out
    assert resumed.coef_.tobytes() == whole.coef_.tobytes()
