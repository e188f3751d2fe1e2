import signal
import struct

import pytest
import torch
from torch.utils.data import DataLoader

import firkin
from checkpoint_support import EXAMPLES, example, run_script

KILLED_IN_THE_FIFTH_EPOCH = """
import itertools, os, runpy, signal, sys
from torch.optim.optimizer import register_optimizer_step_post_hook

steps = itertools.count()
register_optimizer_step_post_hook(
    lambda *_: os.kill(os.getpid(), signal.SIGKILL) if next(steps) == 35 else None
)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def bits(model):
    return {name: value.numpy().tobytes() for name, value in model.state_dict().items()}


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, capsys):
    killed = run_script(
        KILLED_IN_THE_FIFTH_EPOCH, EXAMPLES / "torch_checkpoints.py", tmp_path / "a"
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr

    main = example("torch_checkpoints")["main"]
    resumed = main(tmp_path / "a")
    # The kill may have come before the fourth epoch's checkpoint was written.
    assert capsys.readouterr().out.startswith(("epoch 3", "epoch 4"))
    assert bits(resumed) == bits(main(tmp_path / "b"))


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_training_and_forked_workers_go_on_during_a_save(tmp_path):
    weight = torch.nn.Parameter(torch.zeros(1 << 21))
    loader = DataLoader(range(4), num_workers=2, multiprocessing_context="fork")
    with firkin.Checkpoints(tmp_path) as checkpoints:
        for step in range(3):
            checkpoints.save(step, {"weight": weight}, {"loss": weight.mean().bfloat16()})
            for _ in loader:
                weight.data += 1
    for step in range(3):
        assert (checkpoints.restore(step)["weight"] == 4 * step).all()
        assert checkpoints.metrics(step) == {"loss": 4 * step}


def past_the_end():
    state = bytearray(torch.get_rng_state().numpy())
    struct.pack_into("=iiQ", state, 8, 624, 1, 624)
    return [bytes(state)]


@pytest.mark.parametrize(
    "state", [[], [b""], [b"short"], [bytes(5056)], past_the_end(), "text"], ids=range(6)
)
def test_an_impossible_random_state_is_refused(tmp_path, monkeypatch, state):
    checkpoints = firkin.Checkpoints(tmp_path)
    libraries = firkin._random_state._LIBRARIES
    monkeypatch.setitem(libraries, "torch", libraries["torch"]._replace(read=lambda _: state))
    checkpoints.save(0, None, random_state=True)
    with pytest.raises(firkin.CorruptFileError, match="random state for torch"):
        checkpoints.restore(random_state=True)
