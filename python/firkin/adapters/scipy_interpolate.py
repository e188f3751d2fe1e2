"""Interpolators whose private state differs between releases. Nothing is fitted again on a load."""

from typing import Any

import numpy as np
from scipy import interpolate

from firkin.adapters.scipy_common import AttributeAdapter

# How one release or another remembers which array library it was given.
_NAMESPACE = "_asarray _xp _xp_internal _delegate_to"


class CoefficientsAdapter(AttributeAdapter):
    """Uses `construct_fast`, which takes the coefficients as they are stored; the audit checks."""

    derived = f"_c _t _x {_NAMESPACE}"

    def __init__(self, word: str, saved: str, *types: type) -> None:
        self.name, self.saved, self.types = f"scipy_interpolate.{word}", saved, types

    def make(self, cls: Any, **fields: Any) -> Any:
        return cls.construct_fast(**fields)


class TensorSplineAdapter(AttributeAdapter):
    name = "scipy_interpolate.tensor_spline"
    types = (interpolate.NdBSpline,)
    saved = "t c k extrapolate"
    derived = f"_c _indices_k1d _k _len_t _t {_NAMESPACE}"

    def make(self, cls: Any, **fields: Any) -> Any:
        made = object.__new__(cls)
        interpolate.NdBSpline.__init__(made, **fields)
        return made


class GridAdapter(AttributeAdapter):
    name = "scipy_interpolate.grid"
    types = (interpolate.RegularGridInterpolator,)
    saved = "grid values method bounds_error fill_value"
    derived = f"_descending_dimensions _grid _spline _values {_NAMESPACE}"

    def more(self, value: Any) -> dict[str, object]:
        return {"spline": getattr(value, "_spline", None)}

    def make(self, cls: Any, grid: Any, values: Any, spline: object, **settings: Any) -> Any:
        # Given its real method, the constructor would solve for the spline again.
        made = object.__new__(cls)
        interpolate.RegularGridInterpolator.__init__(made, grid, values, fill_value=None)
        vars(made).update(settings, _spline=spline)
        return made


class RadialBasisAdapter(AttributeAdapter):
    name = "scipy_interpolate.radial_basis"
    types = (interpolate.RBFInterpolator,)
    saved = "y d d_shape d_dtype neighbors smoothing kernel epsilon powers"
    # It has either one solution or a tree in which to find each point's neighbours.
    _solution = ("_shift", "_scale", "_coeffs", "_tree")
    derived = " ".join((*_solution, _NAMESPACE))

    def more(self, value: Any) -> dict[str, object]:
        return {name: getattr(value, name, None) for name in self._solution}

    def make(self, cls: Any, **fields: Any) -> Any:
        made = object.__new__(cls)
        interpolate.RBFInterpolator.__init__(made, [[0.0]], [0.0], neighbors=1, kernel="linear")
        vars(made).update(fields)
        for name in self._solution:
            if fields[name] is None:
                delattr(made, name)
        return made


class SmoothingSplineAdapter(AttributeAdapter):
    """Its own pickle holds FITPACK's work space, parts of which were never written."""

    name = "scipy_interpolate.smoothing_spline"
    types = (interpolate.UnivariateSpline,)
    saved, derived = "_eval_args ext", "_data"

    def more(self, value: Any) -> dict[str, object]:
        x, y, w, start, end, k, s, n, t, c, residual, residuals, counts, status = value._data
        if counts is not None:
            # This much is what `set_smoothing_factor` carries on from.
            t, c = _only(t, slice(n)), _only(c, slice(n - k - 1))
            residuals = _only(residuals, slice(n - 2, n)) if s > 0 else _only(residuals)
            can_add_knots = n < len(x) + k + 1
            parts = (slice(n - 2 * k - 1), slice(n - 1, n)) if can_add_knots else ()
            counts = _only(counts, *parts)
        return {"_data": (x, y, w, start, end, k, s, n, t, c, residual, residuals, counts, status)}

    def make(self, cls: Any, **fields: Any) -> Any:
        made = object.__new__(cls)
        vars(made).update(fields)
        return made


def _only(array: Any, *parts: slice) -> Any:
    kept = np.zeros_like(array)
    for part in parts:
        kept[part] = array[part]
    return kept


ADAPTERS = (
    CoefficientsAdapter("piecewise", "c x extrapolate axis", interpolate.PPoly, interpolate.BPoly),
    CoefficientsAdapter("spline", "t c k extrapolate axis", interpolate.BSpline),
    TensorSplineAdapter(),
    GridAdapter(),
    RadialBasisAdapter(),
    SmoothingSplineAdapter(),
)
