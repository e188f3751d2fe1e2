"""Some of torch's kernels do not check their operands. What would crash one needs trust."""

import functools
import os
import pathlib
import sys
import warnings

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune
from torch.optim.swa_utils import AveragedModel

import firkin
from firkin._proof import calling
from support import needs_of, run_command

LSTM = ("torch.nn.modules.rnn.LSTM",)
LIST = "torch.nn.utils.parametrize.ParametrizationList"


def name_of(module):
    return f"{type(module).__module__}.{type(module).__name__}"


@pytest.mark.parametrize(
    "changes",
    [
        {"hidden_size": 4},
        {"input_size": 1},
        {"num_layers": 10**9},
        {"bidirectional": True},
        {"bias": False},
        {"proj_size": 1},
        {"_flat_weights": [torch.ones(1)] * 4},
        {"_flat_weights_names": ["weight_hh_l0", "weight_ih_l0", "bias_ih_l0", "bias_hh_l0"]},
        {"bias_hh_l0": torch.ones(1)},
        {"_parameters": {}},
        {"_all_weights": [[0]]},
    ],
)
def test_an_lstm_whose_weights_do_not_fit_its_sizes_needs_trust(changes):
    lstm = nn.LSTM(2, 3)
    assert needs_of(lstm) == ()
    vars(lstm).update(changes)
    assert needs_of(lstm) == LSTM


@pytest.mark.parametrize(
    ("change", "spoil"),
    [
        (prune.identity, lambda it: it._buffers.update(weight_hh_l0_mask=torch.ones(2, 12, 3))),
        (nn.utils.spectral_norm, lambda it: it._parameters.update(weight_hh_l0_orig=torch.ones(1))),
        (
            parametrizations.orthogonal,
            lambda it: setattr(it.parametrizations.weight_hh_l0[0], "base", torch.ones(1, 12)),
        ),
        (
            functools.partial(parametrize.register_parametrization, parametrization=nn.Tanh()),
            lambda it: it.parametrizations.weight_hh_l0.append(nn.Linear(3, 1)),
        ),
        (
            parametrizations.weight_norm,
            lambda it: it.parametrizations.weight_hh_l0.append(AveragedModel(nn.Linear(3, 1))),
        ),
    ],
)
def test_an_lstms_computed_weight_must_keep_its_shape(change, spoil):
    lstm = nn.LSTM(2, 3)
    change(lstm, "weight_hh_l0")
    assert needs_of(lstm) == ()
    spoil(lstm)
    assert needs_of(lstm) == LSTM


def test_a_size_cannot_be_computed():
    lstm = prune.identity(nn.LSTM(2, 3), "bias_hh_l0")
    next(iter(lstm._forward_pre_hooks.values()))._tensor_name = "hidden_size"
    assert needs_of(lstm) == LSTM


@pytest.mark.parametrize("dim", [0, 1, 2, -2, None])
@pytest.mark.parametrize(
    ("part", "tensor"),
    [(0, torch.ones(2, 1, 1)), (1, torch.ones(0, 4, 2)), (1, torch.ones(9).half())],
)
def test_weight_normalization_needs_one_norm_for_each_slice(dim, part, tensor):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        old = nn.utils.weight_norm(nn.Conv1d(4, 3, 2), dim=dim)
    new = parametrizations.weight_norm(nn.Conv1d(4, 3, 2), dim=dim)
    assert needs_of([old, new]) == ()
    old._parameters[("weight_g", "weight_v")[part]] = tensor
    new.parametrizations.weight._parameters[f"original{part}"] = tensor
    assert set(needs_of([old, new])) == {name_of(old), LIST}


def test_a_parametrization_cannot_hand_its_tensors_to_a_loss():
    layer = parametrizations.weight_norm(nn.Linear(3, 2))
    layer.parametrizations.weight[0] = nn.CTCLoss()
    assert needs_of(layer) == (LIST,)


@pytest.mark.parametrize(
    "changes",
    [
        {"num_heads": 0},
        {"embed_dim": 8},
        {"in_proj_bias": nn.Parameter(torch.ones(12).half())},
        {"in_proj_bias": nn.Parameter(torch.ones(3))},
    ],
)
def test_attention_must_fit_its_fused_kernel(changes):
    layer = nn.TransformerEncoderLayer(4, 2, 8)
    for name, value in changes.items():
        setattr(layer.self_attn, name, value)
    assert set(needs_of(layer)) == {name_of(layer), name_of(layer.self_attn)}
    layer.self_attn.__class__ = nn.Identity
    assert needs_of(layer) == (name_of(layer),)
    vars(layer)["self_attn"] = optimizer = torch.optim.SGD(layer.parameters())
    layer._modules["self_attn"] = nn.MultiheadAttention(4, 2)
    assert needs_of(optimizer) == ()
    assert needs_of(layer) == (name_of(layer),)


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (nn.ReplicationPad2d(1), "padding", (2**63 - 1,) * 4),
        (nn.ConvTranspose2d(1, 1, 2), "stride", (1, 2**15)),
        (nn.MaxPool1d(2), "dilation", 2**62),
        (nn.AdaptiveAvgPool2d((None, 2)), "output_size", torch.tensor(2)),
        (nn.MaxUnpool1d(torch.Size([2])), "stride", torch.Size([2**40])),
    ],
)
def test_a_window_cannot_overflow(module, name, value):
    assert needs_of(module) == ()
    setattr(module, name, value)
    assert needs_of(module) == (name_of(module),)


@pytest.mark.filterwarnings("ignore")
def test_only_a_container_may_hold_tensors_that_kernels_do_not_expect():
    ones = torch.ones(2)
    quantized = torch.quantize_per_tensor(ones, 0.1, 0, torch.qint8)
    for tensor in (quantized, torch.nested.nested_tensor([ones])):
        holder, layer = nn.Sequential(), nn.Linear(2, 2)
        holder.register_buffer("table", tensor)
        layer._parameters["bias"] = tensor
        assert needs_of([holder, layer]) == (name_of(layer),)


def test_a_listed_function_cannot_replace_an_output_or_resize_a_weight():
    layer, ones = nn.Identity(), torch.ones(1)
    layer.register_forward_hook(functools.partial(nn.functional.mse_loss, ones, ones))
    assert needs_of(layer) == (name_of(layer),)
    assert needs_of(functools.partial(torch.abs, out=ones)) == ("functools.partial",)


@pytest.mark.parametrize("wrap", [lambda it: it, nn.DataParallel, AveragedModel])
def test_rows_never_reach_a_kernel_that_indexes_with_them_unchecked(wrap):
    for module in (nn.CTCLoss(), parametrizations._WeightNorm(0)):
        assert calling.allowed_methods(calling.Copy(wrap(module), False, [])) == ()
    bag, indices = wrap(nn.EmbeddingBag(4, 2)), torch.arange(4)
    with pytest.raises(firkin.UnsavableError, match="offsets"):
        firkin.dumps(bag, sample=(indices, indices[:1]))
    firkin.loads(firkin.dumps(bag, sample=indices.reshape(2, 2)), verify=True)


def test_no_spoiled_module_that_loads_with_no_trust_crashes_its_replay():
    script = pathlib.Path(__file__).with_name("torch_spoiling.py")
    cases_each = "300" if os.environ.get("FIRKIN_FULL") else "15"
    replayed, cases = map(int, run_command(sys.executable, script, cases_each).split()[-2:])
    assert cases / 2 < replayed < cases
