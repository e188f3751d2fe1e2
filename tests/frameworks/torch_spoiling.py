"""Spoils the settings, tensors and rows of stock modules, and replays those that need no trust.

It is a script, since a crash ends it; the last line that it printed is then the case.
"""

import contextlib
import copy
import random
import resource
import sys
import warnings

import torch
from torch import nn
from torch.nn.utils import parametrizations
from torch_module_samples import STOCK, example, labels, x

import firkin
from firkin._proof import calling

NUMBERS = (0, 1, -1, 3, 50, -50, 2**62, 2**63 - 1, -(2**63))
# These loop that many times in Python, which is slow and no more.
COUNTS = ("n_power_iterations", "size")


def samples():
    def stock(name):
        arguments, inputs = example(name)
        return getattr(nn, name)(*arguments), inputs

    wide = x(2, 5, 64)
    return [
        *(stock(name) for name in STOCK if "Lazy" not in name and "Loss" not in name),
        (parametrizations.weight_norm(nn.Linear(64, 64)), (wide,)),
        (parametrizations.orthogonal(nn.Linear(64, 8)), (wide,)),
        (nn.TransformerEncoderLayer(64, 2, 8, batch_first=True), (wide,)),
        (nn.LSTM(64, 64), (wide,)),
        (nn.EmbeddingBag(4, 64, mode="max"), (labels(9), torch.tensor([0, 3]))),
    ]


def spoiled(value):
    if isinstance(value, torch.Tensor):
        plain = value.detach()
        shapes = [plain.flatten()[:1].clone(), plain[None], plain.flatten()[:0].clone()]
        kinds = [plain.half(), plain.to(torch.uint8), plain.to("meta"), plain.to_sparse()]
        return [*shapes, *kinds, torch.full_like(plain, 10**6), None]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, tuple | list):
        return [(), *((number,) * len(value) for number in NUMBERS)]
    return NUMBERS if isinstance(value, int | float | None) else []


def changes(module, inputs):
    for path, part in module.named_modules():
        for table in ("__dict__", "_parameters", "_buffers"):
            for name, value in getattr(part, table).items():
                if name not in COUNTS and not name.endswith("_hook"):
                    yield from ((path, table, name, each) for each in spoiled(value))
    for position, given in enumerate(inputs):
        yield from ((None, None, position, each) for each in spoiled(given))


def replays(module, inputs, chosen):
    """Whether it loaded with no trust, and so was called."""
    module, inputs = copy.deepcopy(module), list(inputs)
    for path, table, name, value in chosen:
        (inputs if path is None else getattr(module.get_submodule(path), table))[name] = value
    try:
        loaded = firkin.loads(firkin.dumps(module))
    except firkin.Error:
        return False
    with contextlib.suppress(Exception):
        calling.call(loaded, "__call__", tuple(inputs))
    return True


def main(cases_each):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    choices, replayed = random.Random(0), []
    for module, inputs in samples():
        possible = list(changes(module, inputs))
        for _ in range(cases_each):
            chosen = choices.choices(possible, k=choices.randint(1, 2))
            print(type(module).__name__, ascii([(p, n, str(v)[:60]) for p, _, n, v in chosen]))
            sys.stdout.flush()
            replayed.append(replays(module, inputs, chosen))
    print(sum(replayed), len(replayed))


if __name__ == "__main__":
    main(int(sys.argv[1]))
