"""Whether an attribute of an object is what its constructor gives it."""

import functools
import types
from typing import Any

import keras
import numpy as np

from firkin.adapters.keras import backends, classes, parts
from firkin.adapters.keras.tensors import is_constant, to_numpy

_MAX_DEPTH = 12
_HAVE_IDENTITY = (*parts.PARTS, keras.Operation, keras.KerasTensor, type)


def is_same(made: Any, real: Any, swaps: parts.Swaps, depth: int = 0) -> bool:
    """In doubt it is not, and then it is saved."""
    if swaps.of(made) is real:
        return True
    if depth == _MAX_DEPTH or isinstance(made, _HAVE_IDENTITY):
        return False
    same = functools.partial(is_same, swaps=swaps, depth=depth + 1)
    made, real = backends.unwrapped(made), backends.unwrapped(real)
    if isinstance(made, list) and isinstance(real, list):
        return len(made) == len(real) and all(map(same, made, real))
    if isinstance(made, dict) and isinstance(real, dict):
        return made.keys() == real.keys() and all(same(made[key], real[key]) for key in made)
    if isinstance(made, set) and isinstance(real, set):
        return made == real
    if type(made) is not type(real):
        return False
    if isinstance(made, tuple):
        return len(made) == len(real) and all(map(same, made, real))
    if type(made) in backends.SCALARS or isinstance(made, np.generic | slice | range):
        return repr(made) == repr(real)
    if is_constant(made) and is_constant(real):
        made, real = to_numpy(made), to_numpy(real)
    if isinstance(made, np.ndarray):
        alike = made.dtype == real.dtype and made.shape == real.shape
        return bool(alike and made.tobytes() == real.tobytes())
    if isinstance(made, types.MethodType):
        return made.__func__ is real.__func__ and same(made.__self__, real.__self__)
    if isinstance(made, types.FunctionType):
        return made.__code__ is real.__code__ and same(_captured(made), _captured(real))
    if isinstance(made, functools.partial):
        return same((made.func, made.args, made.keywords), (real.func, real.args, real.keywords))
    return (
        classes.is_stock(type(made)) and hasattr(made, "__dict__") and same(vars(made), vars(real))
    )


def _captured(function: types.FunctionType) -> list[object]:
    return [function.__defaults__, *(cell.cell_contents for cell in function.__closure__ or ())]
