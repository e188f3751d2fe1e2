"""What a model of stock classes may hold with no trust."""

import copyreg
import pathlib
import sys

import pytest
import torch
from torch import nn, optim
from torch.nn.utils import parametrizations, parametrize, prune
from torch.utils import data
from torch_support import network, rows, train

import firkin
from firkin._names import Name
from support import Reduces, adapted, needs_of, quiet, run_python

sys.path.insert(0, str(pathlib.Path(__file__).parents[2] / "catalog"))
import draft_torch

LINEAR = ("torch.nn.modules.linear.Linear",)
ADAM = ("torch.optim.adam.Adam",)


def test_the_catalog_is_what_was_reviewed_for_the_installed_torch():
    """In a new process, since optimizers and torch.compile patch the classes as they are used."""
    code = """
        import json, draft_torch
        for file in draft_torch.FILES:
            text = draft_torch.path_of(file).read_text()
            catalog = json.loads(text)
            for cls in draft_torch.stock_classes(file):
                if draft_torch.is_excluded(cls):
                    assert draft_torch.key_of(cls) not in catalog["types"]
                else:
                    remarks = list(draft_torch.draft(cls, catalog))
                    assert remarks == [], remarks
            assert draft_torch.to_text(catalog) == text, "run catalog/draft_torch.py, and review"
            print(file)
    """
    assert run_python(code).split() == list(draft_torch.FILES)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("forward", torch.relu),
        ("train", 1),
        ("_call_impl", None),
        ("__deepcopy__", None),
        ("extra", torch.relu),
        ("extra", [nn.ReLU()]),
        ("_compiled_call_impl", nn.ReLU),
        ("_modules", {"child": nn.ReLU}),
        ("_modules", {"child": torch.relu}),
        ("_modules", {"__torch_function__": nn.ReLU()}),
        ("_parameters", {"weight": nn.ReLU()}),
        ("_buffers", {"__array_interface__": None}),
        ("_forward_hooks", {0: nn.Linear}),
        ("_forward_hooks", {0: nn.ReLU()}),
        ("_backward_hooks", {0: prune.Identity()}),
        ("_forward_pre_hooks", {0: optim.SGD}),
        ("_load_state_dict_post_hooks", [torch.relu]),
    ],
)
def test_a_module_that_does_not_fit_its_entry_needs_trust(name, value):
    state = vars(nn.Linear(2, 2)) | {name: value}
    assert needs_of(Reduces(copyreg.__newobj__, (nn.Linear,), state)) == LINEAR


def test_a_class_in_an_ordered_table_or_a_called_slot_needs_trust():
    layer = nn.Linear(2, 2)
    layer.register_forward_hook(nn.Linear)
    assert needs_of(layer) == LINEAR
    encoder = nn.TransformerEncoderLayer(2, 1, 2, activation=nn.Linear)
    assert needs_of(encoder) == ("torch.nn.modules.transformer.TransformerEncoderLayer",)
    for slot in ("collate_fn", "worker_init_fn"):
        loader = data.DataLoader([1], **{slot: nn.Linear})
        assert needs_of(loader) == ("torch.utils.data.dataloader.DataLoader",)


def test_a_name_in_a_table_cannot_hide_a_method():
    layer = nn.Linear(3, 2)
    layer._modules["forward"] = nn.Identity()
    assert firkin.loads(firkin.dumps(layer))(rows()).shape == (6, 2)


def parametrized(module, *names):
    maker = Name(parametrize.__name__, "register_parametrization")
    return adapted(maker, "torch_nn.parametrized", module=module, names=names)


def test_a_parametrization_replaces_nothing_and_changes_no_class():
    before = dict(vars(nn.Linear))
    assert needs_of(parametrized(nn.Linear(1, 1), "__call__"))
    assert needs_of(parametrized(nn.Linear, "weight"))
    twice = parametrized(parametrized(nn.Linear(1, 1)))
    for model in (parametrized(nn.Linear(1, 1), "forward"), twice):
        with pytest.raises(firkin.IncompatibleError):
            firkin.loads(firkin.dumps(model))
    assert vars(nn.Linear).keys() - before.keys() <= {"__slotnames__"}


def test_a_hooks_name_is_not_special():
    layer = prune.identity(nn.Linear(1, 1), "weight")
    next(iter(layer._forward_pre_hooks.values()))._tensor_name = "__class__"
    assert needs_of(layer) == ("torch.nn.utils.prune.Identity",)


def trained_adam(**options):
    net = network()
    optimizer = optim.Adam(net.parameters(), **options)
    train(net, optimizer, 1)
    assert needs_of(optimizer) == ()
    return optimizer, net[0].weight


@pytest.mark.parametrize(
    "unlike", [torch.ones(4, 2), torch.ones(1).expand(4, 3), torch.ones(4, 3).half(), [1.0]]
)
def test_a_fused_optimizer_whose_slot_is_unlike_its_parameter_needs_trust(unlike):
    optimizer, weight = trained_adam(fused=True)
    optimizer.state[weight]["exp_avg"] = unlike
    assert needs_of(optimizer) == ADAM


def test_a_fused_optimizer_with_an_expanded_gradient_needs_trust():
    optimizer, weight = trained_adam(fused=True)
    weight.grad = torch.ones(1).expand(4, 3)
    assert needs_of(optimizer) == ADAM


def test_an_optimizer_cannot_make_its_own_load_endless():
    optimizer, _ = trained_adam()
    optimizer.param_groups[0]["params"] = range(10**18)
    assert needs_of(optimizer) == ADAM
    optimizer, weight = trained_adam()
    optimizer.state[weight]["eta"] = range(10**18)
    assert needs_of(optimizer) == ADAM


def test_an_optimizers_step_is_only_ever_its_own():
    optimizer, _ = trained_adam()
    optimizer.step = torch.relu
    assert needs_of(optimizer) == ADAM


def test_loading_printing_running_and_freeing_are_quiet():
    net = nn.Sequential(parametrizations.weight_norm(nn.Linear(3, 3)), nn.LazyLinear(2))
    optimizer = optim.Adam(net[0].parameters())
    saved = firkin.dumps((net, optimizer, optim.lr_scheduler.StepLR(optimizer, 1)))

    def use():
        net, optimizer, scheduler = firkin.loads(saved)
        train(net, optimizer, 1, scheduler)
        return repr((net, optimizer))

    expected = use()
    with quiet():
        assert use() == expected
