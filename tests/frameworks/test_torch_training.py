"""Training that goes on after a load matches training that was never stopped."""

import pathlib
import runpy
import sys

import pytest
import torch
from golden_runs import assert_goes_on
from torch import nn, optim
from torch.optim import lr_scheduler, swa_utils
from torch.utils import data
from torch_support import assert_same_bits, network, rows, train, trusted_copy

import firkin
from support import needs_of, round_trip, run_command

OPTIMIZERS = [
    name
    for name, cls in vars(optim).items()
    if isinstance(cls, type) and optim.Optimizer in cls.__mro__[1:] and name != "SparseAdam"
]
VARIANTS = [
    *((name, {}) for name in OPTIMIZERS),
    ("SGD", {"momentum": 0.9, "dampening": 0.5}),
    ("Adam", {"amsgrad": True, "foreach": True}),
    ("AdamW", {"fused": True, "lr": torch.tensor(0.01)}),
    ("LBFGS", {"max_iter": 2, "history_size": 3, "line_search_fn": "strong_wolfe"}),
]


def optimized(name, options, seed=0):
    net = network(seed)
    parameters = [p for p in net.parameters() if name != "Muon" or p.ndim == 2]
    return net, getattr(optim, name)(parameters, **options)


@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_every_optimizer_resumes_with_no_trust(name, options):
    net, optimizer = optimized(name, options)
    for steps in (0, 2):
        train(net, optimizer, steps)
        theirs, loaded = round_trip((optimizer, net))
        assert vars(theirs).keys() == vars(optimizer).keys()
        assert_same_bits(train(loaded, theirs, 2), train(net, optimizer, 2))


@pytest.mark.parametrize(("name", "options"), [it for it in VARIANTS if it[0] != "LBFGS"])
def test_every_optimizer_resumes_from_values_before_its_first_step(name, options):
    trained, fresh = optimized(name, options), optimized(name, options, seed=1)
    train(*trained, 2)
    firkin.assign(fresh, firkin.values(trained))
    assert_same_bits(train(*fresh, 2), train(*trained, 2))


def test_sparse_gradients():
    def build():
        table = nn.Embedding(4, 2, sparse=True)
        return table, optim.SparseAdam(table.parameters())

    def step(table, optimizer):
        table(torch.tensor([1, 3])).square().sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        return table.weight

    step(*(trained := build()))
    copies = round_trip(trained), firkin.assign(build(), firkin.values(trained))
    expected = step(*trained)
    for copy in copies:
        assert_same_bits(step(*copy), expected)


def schedulers(it):
    s = lr_scheduler
    return {
        "ChainedScheduler": lambda: s.ChainedScheduler([s.ConstantLR(it), s.StepLR(it, 2)]),
        "ConstantLR": lambda: s.ConstantLR(it, total_iters=4),
        "CosineAnnealingLR": lambda: s.CosineAnnealingLR(it, 4),
        "CosineAnnealingWarmRestarts": lambda: s.CosineAnnealingWarmRestarts(it, 2, 2),
        "CyclicLR": lambda: s.CyclicLR(it, 0.01, 0.1, 2, mode="exp_range", gamma=0.9),
        "ExponentialLR": lambda: s.ExponentialLR(it, 0.9),
        "LambdaLR": lambda: s.LambdaLR(it, lambda epoch: 1 / (1 + epoch)),
        "LinearLR": lambda: s.LinearLR(it),
        "MultiplicativeLR": lambda: s.MultiplicativeLR(it, [lambda epoch: 0.9]),
        "MultiStepLR": lambda: s.MultiStepLR(it, [1, 4]),
        "OneCycleLR": lambda: s.OneCycleLR(it, 0.1, 10),
        "PolynomialLR": lambda: s.PolynomialLR(it, 10),
        "ReduceLROnPlateau": lambda: s.ReduceLROnPlateau(it, patience=2),
        "SequentialLR": lambda: s.SequentialLR(
            it, [s.LinearLR(it), s.StepLR(it, 1), s.ExponentialLR(it, 0.5)], [2, 4]
        ),
        "StepLR": lambda: s.StepLR(it, 2),
        "SWALR": lambda: swa_utils.SWALR(it, 0.05, 5),
    }


def scheduled(name, seed=0):
    net, optimizer = optimized("Adam", {"lr": 0.1}, seed)
    return net, optimizer, schedulers(optimizer)[name]()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [*sorted(set(lr_scheduler.__all__) - {"LRScheduler"}), "SWALR"])
def test_every_scheduler_resumes(name):
    net, optimizer, scheduler = original = scheduled(name)
    assert bool(needs_of(original)) == (name in ("LambdaLR", "MultiplicativeLR"))
    unstarted = trusted_copy(trusted_copy(original))
    train(*unstarted[:2], 3, unstarted[2])
    train(net, optimizer, 3, scheduler)
    assigned = firkin.assign(scheduled(name, seed=1), firkin.values(original))
    copies = unstarted, trusted_copy(original), firkin.clone(original), assigned
    expected = train(net, optimizer, 4, scheduler)
    for copy in copies:
        assert_same_bits(train(*copy[:2], 4, copy[2]), expected)
        assert copy[2].get_last_lr() == scheduler.get_last_lr()


def test_an_optimizers_hooks_and_their_handles():
    net, optimizer = optimized("SGD", {})
    calls = []
    kinds = [f"{a}_{b}" for a in ("step", "state_dict", "load_state_dict") for b in ("pre", "post")]
    handles = [
        getattr(optimizer, f"register_{kind}_hook")(lambda *_, kind=kind: calls.append(kind))
        for kind in kinds
    ]
    lr_scheduler.StepLR(optimizer, 1)
    net, optimizer, calls, handles = trusted_copy((net, optimizer, calls, handles))
    handles[0].remove()
    train(net, optimizer, 1)
    optimizer.load_state_dict(optimizer.state_dict())
    assert calls == kinds[1:]


def test_making_an_instance_does_not_change_the_digest_of_an_optimizers_class():
    class Own(optim.Optimizer):
        def step(self, closure=None):
            return None

    class Inherited(optim.Optimizer):
        pass

    before = needs_of([Own, Inherited])
    for cls in (Own, Inherited):
        cls([torch.ones(1)], {})
    assert needs_of([Own, Inherited]) == before


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"avg_fn": swa_utils.get_ema_avg_fn(0.7)},
        {"avg_fn": swa_utils.get_swa_avg_fn()},
        {"multi_avg_fn": swa_utils.get_ema_multi_avg_fn(0.7)},
        {"multi_avg_fn": swa_utils.get_swa_multi_avg_fn()},
    ],
)
def test_an_averaged_model_goes_on_averaging_with_no_trust(options):
    average = swa_utils.AveragedModel(network(), **options)
    average.update_parameters(network(1))
    loaded = round_trip(average)
    for each in (average, loaded):
        each.update_parameters(network(2))
    assert_same_bits(loaded.state_dict(), average.state_dict())


def test_a_gradient_scaler_keeps_its_scale_and_count():
    def steps(net, optimizer, scaler):
        for _ in range(3):
            optimizer.zero_grad()
            scaler.scale(net(rows()).square().mean()).backward()
            scaler.step(optimizer)
            scaler.update()
        return scaler.state_dict()

    def build():
        return *optimized("AdamW", {"fused": True}), torch.amp.GradScaler("cpu", growth_interval=2)

    steps(*(original := build()))
    copies = round_trip(original), firkin.assign(build(), firkin.values(original))
    expected = steps(*original)
    for copy in copies:
        assert steps(*copy) == expected
        assert_same_bits(copy[0].state_dict(), original[0].state_dict())


def loaders():
    table = data.TensorDataset(rows(8), torch.arange(8))
    generator = torch.Generator().manual_seed(0)
    halves = data.random_split(table, [4, 4], generator)
    samplers = (
        data.SubsetRandomSampler(range(5), generator),
        data.WeightedRandomSampler([1, 2, 3], 4, generator=generator),
        data.DistributedSampler(table, 2, 1),
    )
    return [
        data.DataLoader(halves[0] + halves[1], 3, shuffle=True, generator=generator),
        data.DataLoader(data.StackDataset(a=table, b=list(range(8))), batch_size=None),
        *(data.DataLoader(table, 2, sampler=sampler) for sampler in samplers),
    ]


def test_data_loaders_go_on_to_the_next_epoch_with_no_trust():
    def epoch(all_loaders):
        batches = [batch for loader in all_loaders for batch in loader]
        return [batch["a"] if isinstance(batch, dict) else batch for batch in batches]

    epoch(original := loaders())
    copies = round_trip(original), firkin.assign(loaders(), firkin.values(original))
    assert not firkin.values(original[1])
    expected = epoch(original)
    for copy in copies:
        assert_same_bits(epoch(copy), expected)


def test_a_pass_over_a_loader_is_named_with_a_remedy():
    (finding,) = firkin.explain({"batches": iter(loaders()[0])}).findings
    assert (finding.path, finding.action) == ("model['batches']", "unsavable")
    assert "between epochs" in f"{finding.reason} {finding.remedy}"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_persistent_workers_are_left_behind():
    loader = data.DataLoader(range(4), 2, num_workers=1, persistent_workers=True)
    batches = list(loader)
    (finding,) = firkin.explain(loader).findings
    assert (finding.path, finding.action) == ("model._iterator", "recreated")
    assert_same_bits(list(round_trip(loader)), batches)
    assert loader._iterator is not None


SCRIPT = """
import sys, torch, firkin
from torch import nn
from torch.utils import data

class Rounded(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x.round(decimals=1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context, gradient):
        return gradient * context.saved_tensors[0].cos()

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.utils.parametrizations.weight_norm(nn.Linear(3, 3))
        self.last = nn.Linear(3, 3)
        self.last.bias = self.first.bias
        self.activation, self.noise = torch.tanh, torch.Generator().manual_seed(3)
        self.last.register_forward_hook(lambda module, inputs, output: output / 2)

    def forward(self, x):
        x = x + torch.randn(x.shape, generator=self.noise)
        return self.last(Rounded.apply(self.activation(self.first(x))))

class Decaying(torch.optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {"lr": 0.1})
        self.count = 0

    @torch.no_grad()
    def step(self):
        self.count += 1
        for p in self.param_groups[0]["params"]:
            p -= self.param_groups[0]["lr"] * p.grad / self.count

def epoch(net, optimizer, scheduler, loader):
    for (x,) in loader:
        optimizer.zero_grad()
        (net(x) - x).square().mean().backward()
        optimizer.step()
        scheduler.step()
    return net.state_dict()

net = Net()
optimizer = Decaying(net.parameters())
scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 0.9**step)
table = data.TensorDataset(torch.randn(8, 3))
run = net, optimizer, scheduler, data.DataLoader(table, 2, True, generator=torch.Generator())
epoch(*run)
firkin.dump((epoch, run), sys.argv[1])
firkin.dump(epoch(*run), sys.argv[2])
"""


@pytest.mark.filterwarnings("error")
def test_a_scripts_own_classes_resume_in_another_process(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    files = tmp_path / "run.firkin", tmp_path / "expected.firkin"
    run_command(sys.executable, script, *files)
    report = firkin.audit(files[0])
    assert all(need.startswith("sha256:") for need in report.needs)
    assert "profile_name" not in report.code
    epoch, run = firkin.load(files[0], trust=report.needs)
    steps = []
    run[1].register_step_post_hook(lambda *_: steps.append(1))
    assert_same_bits(epoch(*run), firkin.load(files[1]))
    assert len(steps) == 4


def test_the_example(capsys):
    example = pathlib.Path(__file__).parents[2] / "examples" / "torch_model.py"
    runpy.run_path(str(example), run_name="__main__")
    assert "resumed exactly: True" in capsys.readouterr().out


def test_a_run_from_format_1_goes_on():
    assert_goes_on("torch")
