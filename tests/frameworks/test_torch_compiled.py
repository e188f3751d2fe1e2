"""What torch has compiled, traced or scripted."""

import warnings

import pytest
import torch
from torch import nn
from torch_support import assert_same_bits, network, rows, trusted_copy

import firkin
from firkin._names import Name
from support import adapted, needs_of, round_trip

COMPILED_GRAPHS = []


def counting_backend(graph, inputs):
    COMPILED_GRAPHS.append(graph)
    return graph.forward


def test_a_compiled_module_is_compiled_again_at_its_first_call():
    net = network().eval()
    compiled = torch.compile(net, backend=counting_backend, fullgraph=True)
    compiled.register_forward_hook(lambda module, inputs, output: output + 1)
    expected = compiled(rows())
    needs = needs_of(compiled)
    assert {"torch.compile", "test_torch_compiled.counting_backend"} < set(needs)
    torch.compiler.reset()
    COMPILED_GRAPHS.clear()
    data = firkin.dumps((net, compiled), sample=rows())
    plain, loaded = firkin.loads(data, trust=needs)
    assert not COMPILED_GRAPHS
    assert loaded._orig_mod is plain
    assert loaded.dynamo_ctx.fullgraph
    assert_same_bits(loaded(rows()), expected)
    assert len(COMPILED_GRAPHS) == 1
    assert firkin.values(loaded).keys() == firkin.values(net).keys()


def test_the_default_compilers_options_are_kept():
    compiled = torch.compile(network(), options={"epilogue_fusion": False}, dynamic=True)
    assert needs_of(compiled) == ("torch.compile",)
    loaded = round_trip(compiled, trust=["torch.compile"])
    assert loaded.get_compiler_config() == compiled.get_compiler_config()
    assert loaded.get_compiler_config()["epilogue_fusion"] is False
    assert loaded.dynamo_ctx._dynamic


@pytest.mark.parametrize("copy", [trusted_copy, firkin.clone])
def test_compiling_in_place_and_compiled_methods(copy):
    class Net(nn.Linear):
        @torch.compiler.disable
        def shifted(self, x):
            return x + 1

        @torch.compile(backend="eager")
        def doubled(self, x):
            return x * 2

        def forward(self, x):
            return self.shifted(self.doubled(super().forward(x)))

    in_place, by_hand, on_a_cycle = Net(3, 2), Net(3, 2), Net(3, 2)
    in_place.compile(backend="eager")
    by_hand.forward = torch.compile(by_hand.forward, backend="eager")
    on_a_cycle.wrappers = [torch.compile(on_a_cycle, backend="eager")]
    models = [in_place, by_hand, on_a_cycle.wrappers[0]]
    loaded = copy(models)
    assert loaded[0]._compiled_call_impl is not None
    assert loaded[2].wrappers[0] is loaded[2]
    with torch.compiler.set_stance("force_eager"):
        expected = [model(rows()) for model in models]
        for model in models:
            nn.init.zeros_(model.weight)
        assert_same_bits([model(rows()) for model in loaded], expected)


def test_a_graph_module_needs_trust_and_keeps_its_hooks():
    traced = torch.fx.symbolic_trace(network()).eval()
    traced.register_forward_hook(lambda module, inputs, output: output + 1)
    assert "torch.fx.graph_module.reduce_graph_module" in needs_of(traced)
    assert any("generated code" in each.reason for each in firkin.explain(traced).findings)
    loaded = trusted_copy(traced)
    assert (loaded.code, loaded.training) == (traced.code, False)
    assert_same_bits(loaded(rows()), traced(rows()))


def test_a_graph_modules_hook_may_refer_to_it():
    traced = torch.fx.symbolic_trace(nn.Sequential(nn.Linear(3, 2)))
    traced.register_forward_hook(lambda module, inputs, output: output + (module is traced))
    assert_same_bits(trusted_copy(traced)(rows()), traced(rows()))


def test_an_exported_program_is_refused_since_it_would_not_load():
    program = torch.export.export(nn.Linear(3, 2), (rows(),))
    for model in (program, program.module()):
        with pytest.raises(firkin.UnsavableError, match=r"torch\.export\.save"):
            firkin.dumps(model)


def test_operators_are_saved_by_name():
    operators = [torch.ops.aten.add.Tensor, torch.ops.aten.mul]
    assert needs_of(operators) == ("torch.ops",)
    assert round_trip(operators, trust=["torch.ops"]) == operators
    other = adapted(Name("torch", "ops"), "torch_graphs.operator", path="load_library.__func__")
    with pytest.raises(firkin.IncompatibleError, match="not an operator"):
        round_trip(other, trust=["torch.ops"])


def test_a_custom_operator_is_refused_with_a_remedy():
    @torch.library.custom_op("firkin_tests::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    (finding,) = firkin.explain(twice).findings
    assert finding.action == "unsavable"
    assert "can be imported" in f"{finding.reason} {finding.remedy}"


def test_torchscript_is_refused_with_a_remedy():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = [torch.jit.trace(nn.Linear(3, 2), rows()), torch.jit.trace(torch.tanh, rows())]
    findings = firkin.explain(model).findings
    assert [(each.path, each.action) for each in findings] == [
        ("model[0]", "unsavable"),
        ("model[1]", "unsavable"),
    ]
    assert all("after the load" in f"{each.reason} {each.remedy}" for each in findings)
