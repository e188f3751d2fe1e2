"""Every module of torch.nn comes back with no trust, and gives the same bits."""

import io
import warnings

import pytest
import torch
from torch import nn
from torch_module_samples import STOCK, encoder_layer, example, x
from torch_support import assert_same_bits, network, rows, run_seeded, tensors_in, trusted_copy

import firkin
from support import needs_of, round_trip, run_python


def assert_alike(loaded, module):
    assert type(loaded) is type(module)
    assert repr(loaded) == repr(module)
    for ours, theirs in zip(loaded.modules(), module.modules(), strict=True):
        assert vars(ours).keys() == vars(theirs).keys()


def outputs_and_gradients(module, inputs):
    outputs = tensors_in(run_seeded(module, *inputs))
    if outputs[0].requires_grad:
        outputs[0].square().sum().backward()
    return outputs, [each.grad for each in module.parameters()], module.state_dict()


@pytest.mark.filterwarnings("ignore:::torch", "ignore::FutureWarning", "ignore::UserWarning")
@pytest.mark.parametrize("name", STOCK)
def test_stock_module(name):
    arguments, inputs = example(name)
    module = getattr(nn, name)(*arguments)
    # The first copy of a lazy module has no parameters yet, and the second has gradients.
    for training in (True, False):
        loaded = round_trip(module.train(training))
        assert_alike(loaded, module)
        assert_same_bits(
            outputs_and_gradients(loaded, inputs), outputs_and_gradients(module, inputs)
        )
        assert_alike(loaded, module)


def test_containers_keep_their_order_and_what_they_share():
    layer, weight = nn.Linear(2, 2), nn.Parameter(x(2))
    model = nn.Module()
    model.listed = nn.ModuleList([layer, nn.ReLU(), layer])
    model.named = nn.ModuleDict({"z": layer, "a-b": None})
    model.weights = nn.ParameterList([weight, layer.bias, 3])
    model.keyed = nn.ParameterDict({"w": weight, "note": "text"})
    model.register_buffer("scratch", x(2), persistent=False)
    loaded = round_trip(model)
    assert_alike(loaded, model)
    assert loaded.listed[0] is loaded.listed[2] is loaded.named["z"]
    assert loaded.weights[0] is loaded.keyed["w"]
    assert loaded.weights[1] is loaded.listed[0].bias
    assert (loaded.weights[2], loaded.keyed["note"]) == (3, "text")
    assert list(loaded.state_dict()) == list(model.state_dict())
    assert_same_bits(loaded.scratch, model.scratch)


def test_a_recurrent_module_runs_on_its_own_parameters():
    lstm = round_trip(nn.LSTM(4, 3, 2, bidirectional=True, proj_size=2))
    assert all(a is b for a, b in zip(lstm._flat_weights, lstm.parameters(), strict=True))
    assert all(ref() is b for ref, b in zip(lstm._flat_weight_refs, lstm.parameters(), strict=True))


def test_a_state_dict_keeps_its_versions():
    state = network().state_dict()
    loaded = round_trip(state)
    assert loaded._metadata == state._metadata
    assert loaded._metadata["1"] == {"version": 2}
    assert_same_bits(loaded, state)


def test_the_same_model_gives_the_same_bytes_and_draws_no_numbers():
    model = network()
    before = torch.get_rng_state()
    data = firkin.dumps(model)
    assert firkin.dumps(firkin.loads(data)) == data
    assert torch.equal(torch.get_rng_state(), before)
    assert firkin.dumps(network()) == data


def test_a_whole_module_in_a_file_of_torch_needs_no_trust():
    model = nn.ModuleList([network().eval(), nn.LSTM(3, 2), encoder_layer(activation="gelu")])
    file = io.BytesIO()
    torch.save(model, file)
    loaded = firkin.loads(file.getvalue())
    assert_alike(loaded, model)
    assert_same_bits(loaded[1](rows()), model[1](rows()))


def test_attributes_of_other_releases_and_notes_need_no_trust():
    model = network()
    del model[0]._backward_pre_hooks, model[0]._forward_hooks_always_called
    model[0].added_later = (1, torch.float16)
    model.optimizer = torch.optim.SGD(model.parameters())
    loaded = round_trip(model)
    assert loaded[0].added_later == (1, torch.float16)
    assert loaded.optimizer.param_groups[0]["params"][0] is loaded[0].weight
    assert loaded(rows()).shape == (6, 2)


def test_the_options_of_losses_need_no_trust():
    options = nn.LinearCrossEntropyOptions(batch_chunk_size=2, acc_dtype=torch.float32)
    assert round_trip(nn.LinearCrossEntropyLoss(4, 4, options=options)).options == options
    triplet = nn.TripletMarginWithDistanceLoss(distance_function=nn.functional.cosine_similarity)
    assert round_trip(triplet).distance_function is triplet.distance_function


def test_without_torch_the_error_says_what_to_install(tmp_path):
    firkin.dump(network(), tmp_path / "net.firkin")
    code = """
        import sys, firkin
        sys.modules["torch"] = None
        assert firkin.audit(sys.argv[1]).safe
        try:
            firkin.load(sys.argv[1])
        except firkin.IncompatibleError as error:
            print(error)
    """
    message = run_python(code, tmp_path / "net.firkin")
    assert message.endswith(f"pip install torch=={torch.__version__.partition('+')[0]}\n")


def test_compiled_functions_are_saved_by_their_public_names():
    functions = [torch.relu, torch.cat, nn.functional.gelu, torch.special.erf, torch.Tensor.abs]
    assert trusted_copy(functions) == functions
    assert needs_of([torch.relu, torch.cat]) == ("torch.cat",)


def quantized(dynamic):
    from torch.ao import quantization

    torch.manual_seed(0)
    if dynamic:
        model = nn.Sequential(nn.Flatten(1, 2), nn.Linear(4, 3), nn.LSTM(3, 2))
        return quantization.quantize_dynamic(model)
    layers = nn.Conv2d(2, 3, 2), nn.ReLU(), nn.Flatten(), nn.Linear(27, 2)
    model = nn.Sequential(quantization.QuantStub(), *layers, quantization.DeQuantStub()).eval()
    model.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
    observed = trusted_copy(quantization.prepare(model))
    observed(x(5, 2, 4, 4))
    return quantization.convert(observed)


@pytest.mark.parametrize("dynamic", [True, False])
def test_a_quantized_model_needs_trust_and_gives_the_same_bits(dynamic):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model, inputs = quantized(dynamic), x(5, 2, 4, 4)
        assert "torch.ScriptObject" in needs_of(model)
        assert_same_bits(trusted_copy(model)(inputs), model(inputs))
    with pytest.raises(TypeError, match="state_dict"):
        firkin.values(model)
