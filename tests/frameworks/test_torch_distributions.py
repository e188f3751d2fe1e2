"""Every distribution and transform comes back with no trust."""

import pytest
import torch
from torch import distributions as d
from torch_support import assert_same_bits, run_seeded

from support import round_trip

SHARES = torch.tensor([0.2, 0.3, 0.5])
ABSTRACT = ("Distribution", "ExponentialFamily", "Transform")


def subclasses(base):
    found = (name for name in d.__all__ if isinstance(getattr(d, name), type))
    return [name for name in found if issubclass(getattr(d, name), base) and name not in ABSTRACT]


def distribution(name):
    normal, eye = d.Normal(SHARES, 1.0), torch.eye(3)
    particular = {
        "Binomial": (4, SHARES),
        "GeneralizedPareto": (SHARES, SHARES, SHARES),
        "Independent": (normal, 1),
        "LKJCholesky": (3, 2.0),
        "LowRankMultivariateNormal": (SHARES, eye[:, :2], SHARES),
        "MixtureSameFamily": (d.Categorical(SHARES), normal),
        "Multinomial": (4, SHARES),
        "MultivariateNormal": (SHARES, eye),
        "TransformedDistribution": (normal, [d.ExpTransform(), d.SigmoidTransform().inv.inv]),
        "Uniform": (SHARES, 2.0),
        "Wishart": (torch.tensor(4.0), eye),
    }
    cls = getattr(d, name)
    if name in particular:
        return cls(*particular[name])
    if name.startswith("Relaxed"):
        return cls(torch.tensor(0.5), SHARES)
    return cls(*[SHARES] * len(cls.arg_constraints.keys() - {"logits"}))


@pytest.mark.filterwarnings("ignore:Singular sample")
@pytest.mark.parametrize("name", subclasses(d.Distribution))
def test_stock_distribution(name):
    original = distribution(name)
    for _ in ("new", "with its caches filled"):
        loaded = round_trip(original)
        sample = run_seeded(original.sample)
        assert_same_bits(run_seeded(loaded.sample), sample)
        assert_same_bits(loaded.log_prob(sample), original.log_prob(sample))
        assert repr(loaded) == repr(original)
        for attribute, member in vars(type(original)).items():
            if isinstance(member, d.utils.lazy_property):
                getattr(original, attribute)


@pytest.mark.parametrize("name", subclasses(d.Transform))
def test_stock_transform_and_its_inverse(name):
    parts = [d.ExpTransform(cache_size=1), d.AffineTransform(1.0, 2.0), d.TanhTransform()]
    arguments = {
        "AffineTransform": (SHARES, 2.0),
        "CatTransform": (parts,),
        "ComposeTransform": (parts,),
        "CumulativeDistributionTransform": (d.Normal(0.0, 1.0),),
        "IndependentTransform": (parts[0], 1),
        "PowerTransform": (SHARES,),
        "ReshapeTransform": ((3, 3), (9,)),
        "StackTransform": (parts,),
    }
    transform = getattr(d, name)(*arguments.get(name, ()))
    x = torch.full((3, 3), 0.1) + torch.eye(3) / 2
    y = transform(x).clone()
    inverse = round_trip(transform.inv)
    assert_same_bits(inverse(y), transform.inv(y))
    assert_same_bits(inverse.inv(x), y)
