"""values, assign, freeze and sample rows, for PyTorch."""

import collections

import numpy as np
import pytest
import torch
from torch import nn, optim
from torch.nn.utils import parametrizations, prune
from torch_support import assert_same_bits, network, rows, train

import firkin
from support import round_trip


class Tied(nn.Module):
    def __init__(self, seed):
        super().__init__()
        torch.manual_seed(seed)
        self.encoder = nn.Linear(3, 3)
        self.blocks = nn.ModuleDict({"a-b": network(seed)[:2]})
        self.decoder = nn.Linear(3, 3, bias=False)
        self.decoder.weight = self.encoder.weight
        self.projection = torch.randn(3, 3)
        self.noise = torch.Generator().manual_seed(seed)

    def forward(self, x):
        x = x @ self.projection + torch.randn(x.shape, generator=self.noise)
        return self.blocks["a-b"](self.decoder(self.encoder(x)))


def test_paths_are_the_way_to_each_value_and_a_tied_one_is_there_once():
    model = Tied(0)
    values = firkin.values(model)
    norm = ("weight", "bias", "running_mean", "running_var", "num_batches_tracked")
    assert set(values) == {
        *(".encoder.weight", ".encoder.bias", ".projection", ".noise"),
        *(f".blocks['a-b'][0].{name}" for name in norm[:2]),
        *(f".blocks['a-b'][1].{name}" for name in norm),
    }
    for path in values.keys() - {".noise"}:
        assert np.array_equal(values[path], eval(f"model{path}").detach().numpy())
    values[".encoder.bias"][...] = 7
    assert not (model.encoder.bias == 7).any()


def test_assign_writes_in_place_and_keeps_ties():
    source, target = Tied(0), Tied(1)
    source(rows())
    weight = target.encoder.weight
    assert firkin.assign(target, firkin.values(source)) is target
    assert target.decoder.weight is target.encoder.weight is weight
    assert weight.requires_grad
    assert_same_bits(target(rows()), source(rows()))


@pytest.mark.parametrize(
    "build",
    [
        lambda: nn.LSTM(3, 2),
        lambda: parametrizations.spectral_norm(nn.Linear(3, 2)),
        lambda: nn.utils.spectral_norm(nn.Linear(3, 2)),
        lambda: prune.random_unstructured(nn.Linear(3, 2), "weight", 2),
    ],
)
def test_computed_weights_follow_what_is_assigned(build):
    source, target = build(), build()
    assert len(firkin.values(source)) == len(source.state_dict())
    firkin.assign(target, firkin.values(source))
    assert_same_bits(target(rows()), source(rows()))


def test_a_lazy_module_takes_its_shapes_from_the_values():
    source, target = (nn.Sequential(nn.LazyLinear(4), nn.LazyBatchNorm1d()) for _ in range(2))
    source(rows())
    values = firkin.values(source)
    for wrong in ({"[0].bias": np.zeros(4)}, {"[0].other": values["[0].bias"]}):
        with pytest.raises(firkin.AssignmentError):
            firkin.assign(target, values | wrong)
        assert target[1].has_uninitialized_params()
    firkin.assign(target, values)
    assert_same_bits(target.eval()(rows()), source.eval()(rows()))


def unusual(seed):
    torch.manual_seed(seed)
    with torch.inference_mode():
        inference = torch.randn(2)
    return {
        "half": torch.randn(3).bfloat16(),
        "scalar": torch.randn(()),
        "expanded": torch.randn(1, 2).expand(3, 2),
        "column": torch.randn(2, 2)[:, 1],
        "sparse": torch.randn(3, 3).relu().to_sparse(),
        "inference": inference,
    }


def test_unusual_tensors_are_assigned_exactly():
    source, target = unusual(0), unusual(1)
    firkin.assign(target, firkin.values(source))
    assert target["sparse"].is_sparse
    assert all(torch.equal(target[key].to_dense(), source[key].to_dense()) for key in source)


@pytest.mark.parametrize(
    ("path", "value", "why"),
    [
        ("['half']", np.full(3, 0.1, np.float32), "exactly"),
        ("['expanded']", np.arange(6, dtype=np.float32).reshape(3, 2), "expanded"),
        ("['column']", np.zeros(3, np.float32), "shape"),
        ("['column']", np.zeros(2), "dtype"),
    ],
)
def test_a_value_that_does_not_fit_changes_nothing(path, value, why):
    target = unusual(1)
    before = firkin.dumps(target)
    with pytest.raises(firkin.Error, match=why):
        firkin.assign(target, firkin.values(unusual(0)) | {path: value})
    assert firkin.dumps(target) == before


def run_of(cls, steps, **options):
    net = network(steps)
    optimizer = cls(net.parameters(), **options)
    train(net, optimizer, steps)
    return net, optimizer


def test_an_optimizer_that_has_stepped_is_written_in_place():
    source, target = run_of(optim.Adam, 3, lr=0.1), run_of(optim.Adam, 1, lr=1)
    values = firkin.values(source)
    assert {"[1].state[0]['exp_avg']", "[1].param_groups[0]['lr']", "[0][0].bias"} < set(values)
    firkin.assign(target, values)
    assert_same_bits(train(*target, 2), train(*source, 2))


def test_slots_that_an_optimizer_would_not_make_are_refused():
    values = firkin.values(run_of(optim.Adam, 1))
    slot = "[1].state[0]['exp_avg']"
    for wrong, why in [
        ({path: value for path, value in values.items() if path != slot}, "takes the slots"),
        (values | {slot: values[slot].T}, "shape"),
        (values | {slot.replace("[0]", "[99]"): values[slot]}, "no such value"),
    ]:
        target = run_of(optim.Adam, 0)
        before = firkin.dumps(target)
        with pytest.raises(firkin.Error, match=why):
            firkin.assign(target, wrong)
        assert firkin.dumps(target) == before
    with pytest.raises(firkin.Error, match="Load it instead"):
        firkin.assign(run_of(optim.LBFGS, 0), firkin.values(run_of(optim.LBFGS, 1)))


class Averaging(optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {})
        self.rate = 0.1

    def step(self, closure):
        closure()
        self.rate *= 0.9
        for p in self.param_groups[0]["params"]:
            slots = self.state[p]
            slots["count"] = slots.get("count", 0) + 1
            slots["sum"] = slots.get("sum", 0) + p.grad
            p.data -= self.rate * slots["sum"] / slots["count"]


def test_the_users_optimizer_takes_its_slots_from_the_values():
    source, target = run_of(Averaging, 2), run_of(Averaging, 0)
    firkin.assign(target, firkin.values(source))
    assert_same_bits(train(*target, 2), train(*source, 2))


def test_a_frozen_copy_predicts_the_same_and_cannot_learn():
    net, _ = run_of(optim.Adam, 2)
    parametrizations.spectral_norm(net[0])
    before = firkin.dumps(net)
    frozen = firkin.freeze(net)
    assert firkin.dumps(net) == before
    saved = firkin.dumps(frozen)
    output = frozen(rows())
    assert firkin.dumps(frozen) == saved
    assert not output.requires_grad
    assert all(p.grad is None for p in frozen.parameters())
    assert_same_bits(output, net.eval()(rows()))
    assert_same_bits(round_trip(frozen)(rows()), output)


@pytest.mark.parametrize("sample", [rows(50), rows().double().numpy(), rows().tolist()])
def test_sample_rows_are_run_on_a_copy_in_eval_mode(sample, tmp_path):
    net = nn.Sequential(network(), nn.Dropout())
    before, random_state = firkin.dumps(net), torch.get_rng_state()
    firkin.dump({"net": net}, tmp_path / "net.firkin", sample=sample)
    assert firkin.verify(tmp_path / "net.firkin").status == "identical"
    assert firkin.dumps(firkin.load(tmp_path / "net.firkin")["net"]) == before == firkin.dumps(net)
    assert torch.equal(torch.get_rng_state(), random_state)


def test_a_change_in_torch_shows_in_the_outputs(tmp_path, monkeypatch):
    firkin.dump(network().bfloat16(), tmp_path / "net.firkin", sample=rows().bfloat16())
    monkeypatch.setattr(nn.Tanh, "forward", lambda self, x: x.relu())
    assert firkin.verify(tmp_path / "net.firkin").status == "different"
    with pytest.raises(firkin.PredictionMismatchError):
        firkin.load(tmp_path / "net.firkin", verify=True)


@pytest.mark.parametrize(("dtype", "status"), [("bfloat16", "rounding"), ("float32", "different")])
def test_what_is_rounding_depends_on_the_models_precision(dtype, status, tmp_path, monkeypatch):
    net = nn.Sequential(nn.Linear(3, 2), nn.Identity()).to(getattr(torch, dtype))
    firkin.dump(net, tmp_path / "net.firkin", sample=rows())
    monkeypatch.setattr(nn.Identity, "forward", lambda self, x: x * 1.02)
    assert firkin.verify(tmp_path / "net.firkin").status == status


class Sampling(nn.Embedding):
    def forward(self, tokens, scale):
        mean = super().forward(tokens) * scale
        return {"draw": mean + torch.randn_like(mean), "cache": object(), "loss": None}


@pytest.mark.parametrize("named", [True, False])
def test_several_inputs_and_a_model_that_draws_numbers(named, tmp_path):
    inputs = {"tokens": torch.arange(6), "scale": rows()}
    sample = collections.UserDict(inputs) if named else tuple(inputs.values())
    firkin.dump(Sampling(6, 3), tmp_path / "net.firkin", sample=sample)
    torch.manual_seed(5)
    assert firkin.verify(tmp_path / "net.firkin", trust=[Sampling]).status == "identical"
