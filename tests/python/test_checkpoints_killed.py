"""kill -9 during saves, and writers that share a folder. FIRKIN_FULL=1 runs 200 rounds of each."""

import itertools
import multiprocessing
import os
import random
import signal
import time

import numpy as np
import pytest

import firkin
from store_support import weights

ROUNDS = 200 if os.environ.get("FIRKIN_FULL") == "1" else 15
FORK = multiprocessing.get_context("fork")
SOME = {"keep_last": 2, "keep_best": 1, "monitor": "loss"}

pytestmark = pytest.mark.filterwarnings(
    "error::firkin.DamagedCheckpointWarning", "ignore:.*multi-threaded.*fork"
)


def model_at(step):
    """One part is shared, one is a small change, and one is new."""
    frozen = weights(0, 5000)
    return [frozen, frozen + np.float32(step * 1e-4), weights(step + 1, 20_000)]


def loss_at(step):
    return random.Random(step).random() - step / 50


def assert_whole(checkpoints, step):
    assert all(map(np.array_equal, checkpoints.restore(step), model_at(step)))


def train(folder, options, pipe):
    checkpoints = firkin.Checkpoints(folder, **options)
    checkpoints.restore(default=None)
    first = checkpoints.next_step
    pipe.send(first - 1)
    for step in itertools.count(first):
        checkpoints.save(step, model_at(step), {"loss": loss_at(step)})
        if step % 2:
            checkpoints.wait()
        pipe.send(step if step % 2 else step - 1)


def killed(folder, options, saves, seconds):
    """Returns the last step that was acknowledged."""
    ours, theirs = FORK.Pipe(duplex=False)
    trainer = FORK.Process(target=train, args=(folder, options, theirs))
    trainer.start()
    theirs.close()
    heard = []
    try:
        heard += (ours.recv() for _ in range(1 + saves))
        time.sleep(seconds)
    finally:
        trainer.kill()
        trainer.join()
    assert trainer.exitcode == -signal.SIGKILL
    with pytest.raises(EOFError):  # noqa: PT012
        while True:
            heard.append(ours.recv())
    return max(heard)


@pytest.mark.parametrize("options", [{}, SOME], ids=["all", "some"])
def test_no_kill_loses_an_acknowledged_checkpoint(tmp_path, options):
    chance = random.Random(0)
    for turn in range(ROUNDS):
        folder = tmp_path / str(turn // 10)
        acknowledged = killed(folder, options, chance.randrange(4), chance.uniform(0, 0.02))

        checkpoints = firkin.Checkpoints(folder, monitor="loss")
        steps = checkpoints.steps()
        saved = range(max(steps, default=-1) + 1)
        assert len(saved) > acknowledged
        due = {*saved[-2:], *sorted(saved, key=loss_at)[:1]} if options else set(saved)
        assert due <= set(steps)
        for step in steps:
            assert_whole(checkpoints, step)
        check = firkin.Store(folder).check()
        assert (check.damaged, check.problems) == ((), ())


def write(folder, options, steps):
    with firkin.Checkpoints(folder, **options) as checkpoints:
        for step in steps:
            checkpoints.save(step, model_at(step), {"loss": loss_at(step)})


@pytest.mark.parametrize("options", [{}, SOME], ids=["all", "some"])
def test_writers_may_share_a_folder_with_each_other_and_a_reader(tmp_path, options):
    write(tmp_path, options, [0])
    shares = [range(first, 19, 3) for first in (1, 2, 3)]
    writers = [FORK.Process(target=write, args=(tmp_path, options, each)) for each in shares]
    for writer in writers:
        writer.start()
    reader = firkin.Checkpoints(tmp_path)
    while any(writer.is_alive() for writer in writers):
        restored = reader.restore()
        assert all(map(np.array_equal, restored, model_at(reader.restored_step)))
        time.sleep(0.01)
    assert [writer.exitcode for writer in writers] == [0, 0, 0]

    assert len(reader.steps()) in ((2, 3) if options else (19,))
    assert_whole(reader, min(range(19), key=loss_at))
    for step in reader.steps():
        assert_whole(reader, step)
    check = firkin.Store(tmp_path).check()
    assert (check.damaged, check.problems) == ((), ())
