"""torch's distributions pickle as they should, except for the inverse of a transform."""

from typing import Any

from torch.distributions import transforms

from firkin.adapters import Reducer, inherits_pickling
from firkin.adapters._torch_hooks import NEW


class InverseReducer(Reducer):
    """Every transform drops `_inv` as a cache, but here it is the transform that is inverted."""

    name = "torch_distributions.inverse"

    def accepts(self, cls: type) -> bool:
        return inherits_pickling(cls, transforms._InverseTransform)

    def reduce(self, value: Any) -> tuple[Any, ...]:
        return NEW, (type(value),), vars(value)


ADAPTERS = (InverseReducer(),)
