"""What a model has learned, apart from the model: `values`, `assign` and `freeze`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from firkin._frameworks import Array

T = TypeVar("T")


def values(obj: object) -> "dict[str, Array]":
    """Copies of a model's weights, buffers, optimizer slots and fitted attributes, by their paths.

    Two models that the same code built have the same paths. A variable that is held in several
    places is given once, under its shortest path.
    """
    import numpy as np

    from firkin._values.places import variables_in, walk

    return {path: np.array(each.read()) for path, each in variables_in(walk(obj)).items()}


def assign(obj: T, values: Mapping[str, Any], *, partial: bool = False) -> T:
    """Write what `values` returned into a model, after checking every name, shape and dtype.

    Args:
        obj: The model, which is changed in place.
        values: Arrays by path. They are copied.
        partial: Leave the variables that `values` lacks as they are, instead of raising.

    Returns:
        `obj`; or a new one if it cannot be changed, as a tuple of JAX arrays cannot.

    Raises:
        AssignmentError: The values do not fit. The message lists the faults; nothing was changed.
    """
    from firkin._values.assigning import assign_values

    assigned: T = assign_values(obj, values, partial)
    return assigned


def freeze(obj: T) -> T:
    """A copy of a model that gives the same answers, and whose variables are constants."""
    from firkin._values.freezing import frozen_copy

    return frozen_copy(obj)
