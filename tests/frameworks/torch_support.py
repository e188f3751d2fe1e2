"""What the tests of PyTorch's models share."""

import torch
from torch import nn

import firkin


def tensors_in(output):
    if isinstance(output, torch.Tensor):
        return [output]
    parts = output.values() if isinstance(output, dict) else output
    return [tensor for part in parts if part is not None for tensor in tensors_in(part)]


def assert_same_bits(actual, expected):
    def bits(output):
        flat = [(t, t.detach().clone().reshape(-1).view(torch.uint8)) for t in tensors_in(output)]
        return [(tensor.dtype, tensor.shape, raw.tolist()) for tensor, raw in flat]

    assert bits(expected)
    assert bits(actual) == bits(expected)


def run_seeded(function, *inputs):
    torch.manual_seed(1)
    return function(*inputs)


def trusted_copy(obj):
    data = firkin.dumps(obj)
    return firkin.loads(data, trust=firkin.audit(data).needs)


def network(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 2))


def rows(count=6):
    return torch.linspace(-2, 3, count * 3).sin().reshape(count, 3)


def train(net, optimizer, steps, scheduler=None):
    def loss():
        optimizer.zero_grad()
        value = (net(rows()) - rows()[:, :2]).square().mean()
        value.backward()
        return value

    for _ in range(steps):
        last = optimizer.step(loss)
        if isinstance(scheduler, torch.optim.lr_scheduler.ReduceLROnPlateau):
            scheduler.step(-last.item())
        elif scheduler is not None:
            scheduler.step()
    return net.state_dict()
