"""Hooks, parametrizations and pruning: what torch attaches to a module from outside."""

import functools
import gc
import warnings

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune
from torch.utils.hooks import RemovableHandle
from torch_support import assert_same_bits, network, rows, run_seeded, trusted_copy

import firkin
from support import needs_of, round_trip

HOOKS = {
    "register_forward_pre_hook": {"with_kwargs": True},
    "register_forward_hook": {"with_kwargs": True, "always_call": True},
    "register_full_backward_pre_hook": {},
    "register_full_backward_hook": {},
    "register_state_dict_pre_hook": {},
    "register_state_dict_post_hook": {},
    "register_load_state_dict_pre_hook": {},
    "register_load_state_dict_post_hook": {},
}


def with_every_hook():
    layer, calls = nn.Linear(3, 2), []

    def record(name):
        return lambda module, *given: calls.append((name, module is layer, len(given)))

    handles = [getattr(layer, name)(record(name), **options) for name, options in HOOKS.items()]
    return layer, calls, handles


def exercise(layer):
    layer(rows().requires_grad_()).sum().backward()
    layer.load_state_dict(layer.state_dict())


@pytest.mark.parametrize("copy", [trusted_copy, firkin.clone])
@pytest.mark.parametrize("order", [1, -1])
def test_every_kind_of_hook_runs_and_its_handle_removes_it(copy, order):
    original = with_every_hook()
    layer, calls, handles = copy(original[::order])[::order]
    exercise(layer)
    assert original[1] == []
    exercise(original[0])
    assert calls == original[1]
    assert [call[:2] for call in calls] == [(name, True) for name in HOOKS]
    for handle in handles:
        handle.remove()
    calls.clear()
    exercise(layer)
    assert calls == []
    assert not layer._forward_hooks_with_kwargs


class MadeItsOwnWay(nn.Identity):
    def __new__(cls):
        return super().__new__(cls)


@pytest.mark.parametrize("cls", [nn.Identity, MadeItsOwnWay])
def test_a_new_hook_does_not_replace_a_loaded_one(cls, monkeypatch):
    monkeypatch.setattr(RemovableHandle, "next_id", 0)
    module = cls()
    module.register_forward_hook(lambda module, inputs, output: output + 1)
    data = firkin.dumps(module)
    RemovableHandle.next_id = 0  # As in a new process.
    loaded = firkin.loads(data, trust=firkin.audit(data).needs)
    loaded.register_forward_hook(lambda module, inputs, output: output * 10)
    assert loaded(torch.ones(1)).item() == 20


def test_a_handle_outlives_its_module():
    handle = nn.Identity().register_forward_hook(print)
    gc.collect()
    loaded = round_trip(handle)
    loaded.remove()
    assert loaded.id == handle.id


def shifted(module, inputs, output, by):
    return output + by


def test_a_hook_needs_trust_in_nothing_but_its_own_code():
    model = network()
    model.handle = model[0].register_forward_hook(lambda *_: None)
    assert [need[:7] for need in needs_of(model)] == ["sha256:"]
    model = network()
    model[0].register_forward_hook(functools.partial(shifted, by=2))
    assert needs_of(model) == ("test_torch_hooks.shifted",)


def old_weight_norm(layer, name="weight"):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        return nn.utils.weight_norm(layer, name)


def pruned_in_every_way(layer):
    prune.identity(layer, "weight")
    prune.l1_unstructured(layer, "weight", 1)
    prune.random_unstructured(layer, "weight", 1)
    prune.ln_structured(layer, "weight", 1, n=2, dim=0)
    prune.random_structured(layer, "weight", 1, dim=1)
    prune.custom_from_mask(layer, "bias", torch.tensor([1, 0, 1, 1]))


STOCK_CHANGES = {
    "weight_norm": parametrizations.weight_norm,
    "spectral_norm": parametrizations.spectral_norm,
    "orthogonal": parametrizations.orthogonal,
    "cayley": functools.partial(parametrizations.orthogonal, orthogonal_map="cayley"),
    "two": lambda it: parametrize.register_parametrization(
        parametrizations.weight_norm(it), "bias", nn.Softplus()
    ),
    "old_weight_norm": old_weight_norm,
    "old_spectral_norm": nn.utils.spectral_norm,
    "pruning": pruned_in_every_way,
}


def learn(model, inputs):
    """Two steps by hand, after which everything that the model holds has moved."""
    for _ in range(2):
        model.zero_grad()
        output = run_seeded(model, inputs)
        (output[0] if isinstance(output, tuple) else output).square().mean().backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= parameter.grad
    return output, model.state_dict()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("copy", [round_trip, firkin.clone])
@pytest.mark.parametrize("change", STOCK_CHANGES)
def test_a_stock_reparametrization_needs_no_trust_and_goes_on_learning(change, copy):
    model = network()
    STOCK_CHANGES[change](model[0])
    learn(model, rows())
    before = firkin.dumps(model)
    loaded = copy(model)
    assert firkin.dumps(model) == before == firkin.dumps(loaded)
    assert repr(loaded) == repr(model)
    assert_same_bits(learn(loaded, rows()), learn(model, rows()))


@pytest.mark.parametrize("cls", [nn.GRU, nn.LSTM])
@pytest.mark.parametrize("change", [parametrizations.spectral_norm, old_weight_norm])
def test_a_recurrent_module_with_computed_weights(cls, change):
    model = change(cls(3, 4), "weight_hh_l0")
    learn(model, rows())
    flat, values = model._flat_weights, [each.clone() for each in model.state_dict().values()]
    loaded = round_trip(model)
    assert model._flat_weights is flat
    assert_same_bits(model.state_dict(), values)
    assert_same_bits(learn(loaded, rows()), learn(model, rows()))


def test_a_loaded_parametrization_can_be_set_cached_and_removed():
    original = parametrizations.weight_norm(nn.Linear(3, 2))
    layer = round_trip(original)
    layer.load_state_dict(
        {"weight_g": torch.ones(2, 1), "weight_v": rows(2), "bias": rows()[0, :2]}
    )
    assert torch.allclose(layer.weight.norm(dim=1), torch.ones(2))
    layer.weight = rows(2)
    with parametrize.cached():
        assert layer.weight is layer.weight
    parametrize.remove_parametrizations(layer, "weight")
    assert type(layer) is nn.Linear
    assert torch.allclose(layer.weight, rows(2))
    assert parametrize.is_parametrized(original, "weight")


def test_the_users_parametrization_of_the_users_module_on_a_cycle():
    class Symmetric(nn.Module):
        def forward(self, weight):
            return weight.triu() + weight.triu(1).T

    class Square(nn.Linear):
        __firkin_transient__ = ("cache",)

        def __init__(self):
            super().__init__(3, 3)
            self.cache = (row for row in range(3))
            self.register_forward_hook(self.doubled)

        def doubled(self, module, inputs, output):
            assert module is self
            return output * 2

    layer = parametrize.register_parametrization(Square(), "weight", Symmetric())
    loaded = trusted_copy(layer)
    assert loaded.cache is None
    assert torch.equal(loaded.weight, loaded.weight.T)
    assert_same_bits(learn(loaded, rows()), learn(layer, rows()))
